"""Light cones: the few operations on which a local observable depends, at any width.

Going back from an observable, we keep the Pauli letters that it can hold on each qubit. An operation that
leaves all such strings as they are drops out, as a ZZ rotation does where they hold only Z. One that only
scales them, as the same rotation does under Pauli noise, stays but brings no qubit's past in. Amplitude
damping between two `cx` does bring it in, so such a cone is wide, and still exact.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from heapq import heappop, heappush

import numpy as np

from qkcore.backend import Channel, Observable, Op, Template
from qkcore.circuit import gate_spec
from qkcore.native.groups import Group, as_group, connected_groups
from qkcore.native.noisy.transfer import transfers

_ALL = 0b1110
"""A set of letters has bit 1, 2 or 3 for X, Y or Z. The identity is always possible."""
_ROUNDING = 1e-14
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Cone:
    """A connected piece of a light cone. The mean of each of `parts` is a factor of that of its owner."""

    group: Group
    parts: tuple[Observable, ...]
    owners: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class _Run:
    """One operation, or those on a pair of qubits from one that joins the pair to the last that does."""

    qubits: tuple[int, ...]
    ops: list[Op | Channel]
    earlier: tuple[int | None, ...]
    """The run before it on each of its qubits."""


def cones(template: Template, observables: tuple[Observable, ...]) -> Iterator[Cone]:
    """Observables on the same qubits share a cone. The order is scattered, so the first few are typical."""
    by_support = defaultdict(list)
    for number, observable in enumerate(observables):
        by_support[tuple(qubit for qubit, _ in observable)].append(number)
    entries = list(by_support.values())
    for index in sorted(range(len(entries)), key=lambda i: (i - len(entries) // 2) * _GOLDEN % 1):
        owners = tuple(entries[index])
        for group, parts in _pieces(template, tuple(observables[owner] for owner in owners)):
            yield Cone(group, parts, owners)


@lru_cache(maxsize=2**13)
def _pieces(
    template: Template, observables: tuple[Observable, ...]
) -> list[tuple[Group, tuple[Observable, ...]]]:
    """The connected pieces of the cone of observables on the same qubits, and their parts on each."""
    letters = {qubit: 0 for qubit, _ in observables[0]}
    support = list(letters)
    for qubit, factor in (term for observable in observables for term in observable):
        letters[qubit] |= sum(1 << k for k in (1, 2, 3) if factor[k])
    ops, pieces = _past(template, letters), []
    # Qubits are numbered as they appear, so cones that are built alike have equal templates.
    whole = as_group(list(dict.fromkeys([*(q for op in ops for q in op.qubits), *support])), ops)
    for piece in connected_groups.__wrapped__(whole.template):
        qubits = tuple(whole.qubits[qubit] for qubit in piece.qubits)
        place = {qubit: i for i, qubit in enumerate(qubits)}
        parts = tuple(tuple(sorted((place[q], f) for q, f in o if q in place)) for o in observables)
        if parts[0]:
            columns = tuple(whole.columns[column] for column in piece.columns)
            pieces.append((Group(qubits, columns, _interned(piece.template)), parts))
    return pieces


@lru_cache(maxsize=4096)
def _interned(template: Template) -> Template:
    """Equal templates become one object, which is quick to look up."""
    return template


def _past(template: Template, letters: dict[int, int]) -> list[Op | Channel]:
    runs, shapes, latest = _runs(template)
    heap = sorted({-latest[qubit] for qubit in letters if qubit in latest})
    seen, kept = set(heap), []
    while heap:
        index = -heappop(heap)
        run = runs[index]
        after = tuple(letters.get(qubit, 0) for qubit in run.qubits)
        before, acts, varies = _pulled_back(shapes[index], after)
        if acts:
            kept.append(run.ops if varies else [_unturned(op) for op in run.ops])
        letters.update(zip(run.qubits, before, strict=True))
        for earlier, held in zip(run.earlier, before, strict=True):
            if held and earlier is not None and -earlier not in seen:
                seen.add(-earlier)
                heappush(heap, -earlier)
    return [op for ops in reversed(kept) for op in ops]


@lru_cache(maxsize=16)
def _runs(template: Template) -> tuple[list[_Run], list[Template], dict[int, int]]:
    """The runs in time order, each as a template of its own too, and the last on each qubit."""
    runs: list[_Run] = []
    latest: dict[int, int] = {}
    waiting: dict[int, list[Op | Channel]] = defaultdict(list)

    def begin(qubits: tuple[int, ...], ops: list[Op | Channel]) -> None:
        runs.append(_Run(qubits, ops, tuple(map(latest.get, qubits))))
        latest.update(dict.fromkeys(qubits, len(runs) - 1))

    def flush(qubits: tuple[int, ...]) -> None:
        for qubit in qubits:
            for op in waiting.pop(qubit, ()):
                begin((qubit,), [op])

    for op in template.ops:
        if len(op.qubits) == 1:
            waiting[op.qubits[0]].append(op)
            continue
        first, *others = map(latest.get, op.qubits)
        if first is not None and others == [first] and len(runs[first].qubits) == 2:
            runs[first].ops.extend([*waiting.pop(op.qubits[0], ()), *waiting.pop(op.qubits[1], ()), op])
        else:
            flush(op.qubits)
            begin(op.qubits, [op])
    flush(tuple(waiting))
    shapes = [_interned(as_group(list(run.qubits), run.ops).template) for run in runs]
    return runs, shapes, latest


@lru_cache(maxsize=4096)
def _pulled_back(run: Template, letters: tuple[int, ...]) -> tuple[tuple[int, ...], bool, bool]:
    """The letters before a run, whether it changes these strings, and whether its angles then matter."""
    if run.n_qubits > 2:
        (op,) = run.ops
        pauli = gate_spec(op.name).pauli if isinstance(op, Op) else None
        if pauli is None:
            return (_ALL,) * run.n_qubits, True, True
        own = [1 << "IXYZ".index(letter) for letter in pauli]
        if all(held in (0, letter) for held, letter in zip(letters, own, strict=True)):
            return letters, False, False
        return (
            tuple(letter if held in (0, letter) else _ALL for held, letter in zip(letters, own, strict=True)),
            True,
            True,
        )
    strings = np.ones(1, bool)
    for held in letters:
        strings = np.kron(strings, [(held | 1) >> k & 1 for k in range(4)]).astype(bool)
    # An entry is a trigonometric polynomial, so it vanishes at random angles only if it always does.
    probes = np.random.default_rng(0).uniform(-np.pi, np.pi, (3, run.n_columns))
    rows = np.array([_transfer(run, angles)[strings] for angles in probes])
    reached = (abs(rows) > _ROUNDING).any(axis=(0, 1)).reshape((4,) * run.n_qubits)
    before = tuple(sum(1 << k for k in (1, 2, 3) if reached.take(k, q).any()) for q in range(run.n_qubits))
    acts = abs(rows - np.eye(len(strings))[strings]).max() > _ROUNDING
    return before, bool(acts), bool(np.ptp(rows, axis=0).max() > _ROUNDING)


def _transfer(run: Template, angles: np.ndarray) -> np.ndarray:
    total = np.eye(4**run.n_qubits).reshape(*(4,) * run.n_qubits, -1)
    for qubits, matrices, wave in (part for op in run.ops for part in transfers(op)):
        angle = angles[wave[0]] * wave[1] if wave else 0
        matrix = np.tensordot([1, np.cos(angle), np.sin(angle)][: len(matrices)], matrices, 1)
        front = range(len(qubits))
        moved = np.moveaxis(total, qubits, front)
        total = np.moveaxis((matrix @ moved.reshape(len(matrix), -1)).reshape(moved.shape), front, qubits)
    return total.reshape(4**run.n_qubits, -1)


def _unturned(op: Op | Channel) -> Op | Channel:
    return replace(op, column=None, fixed=0.0) if isinstance(op, Op) and op.column is not None else op
