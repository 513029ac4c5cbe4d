"""Turn a template into a short program, by looking at its gates alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, reduce
from operator import or_

import numpy as np

from qkcore.backend import Op, Template
from qkcore.circuit import gate_spec
from qkcore.native.program import (
    FIXED,
    STILL,
    Mix,
    Phases,
    Program,
    Step,
    Term,
    Turn,
    as_mix,
    as_terms,
    bits,
    constant,
    diagonal_weights,
    mix_form,
)

Item = Mix | Term

_Z_TURN = np.array([np.zeros((2, 2)), np.eye(2), np.diag([1j, -1j])])
_TO_Z = {"x": ("h", "h"), "y": ("sx", "sxdg")}


@lru_cache(maxsize=64)
def without_fixed_tail(template: Template) -> Template:
    """Drop the gates that read no angle and can be moved to the end. They cancel in an overlap."""
    kept = []
    used: set[int] = set()
    mixed: set[int] = set()
    for op in reversed(template.ops):
        assert isinstance(op, Op)
        diagonal = diagonal_weights(op.name) is not None
        if op.column is not None or not (mixed if diagonal else used).isdisjoint(op.qubits):
            kept.append(op)
            used.update(op.qubits)
            if not diagonal:
                mixed.update(op.qubits)
    return replace(template, ops=tuple(reversed(kept)))


@lru_cache(maxsize=1024)
def fuse(template: Template) -> Program:
    ops = [op for op in template.ops if isinstance(op, Op)]
    real = all((form := mix_form(name)) and form.real for name in {op.name for op in ops})
    items = [item for op in ops for item in _items(op, template.n_qubits, real)]
    steps = _layered(_merged_runs(_cancel_cx_pairs(items)))
    size = sum(len(step.turns if isinstance(step, Mix) else step.terms) for step in steps)
    return Program(template.n_qubits, steps, real, size)


def fuse_to_diagonals(template: Template) -> tuple[Step, ...]:
    """Steps in which every mix is on one qubit, so that only diagonals join qubits."""
    n = template.n_qubits
    ops = (part for op in template.ops if isinstance(op, Op) for part in _diagonalised(op))
    items: list[Item] = []
    for item in _cancel_cx_pairs([item for op in ops for item in _items(op, n, False)]):
        if isinstance(item, Mix) and item.support != item.flip:
            pair = n - item.value.bit_length(), n - item.flip.bit_length()
            cx = Op("h", pair[1:]), Op("cz", pair), Op("h", pair[1:])
            items += [part for op in cx for part in _items(op, n, False)]
        else:
            items.append(item)
    return _layered(_merged_runs(items))


def _diagonalised(op: Op) -> Iterator[Op]:
    """The gate as one-qubit gates, diagonal gates and cx."""
    spec = gate_spec(op.name)
    if spec.n_qubits == 1 or op.name == "cx" or diagonal_weights(op.name) is not None:
        yield op
    elif spec.has_angle:  # A rotation, which may be controlled.
        turns = [
            (q, _TO_Z[axis]) for q, axis in zip(op.qubits[::-1], op.name[::-1], strict=False) if axis in _TO_Z
        ]
        yield from (Op(there, (qubit,)) for qubit, (there, _) in turns)
        yield replace(op, name=op.name.replace("x", "z").replace("y", "z"))
        yield from (Op(back, (qubit,)) for qubit, (_, back) in turns)
    else:
        for step in spec.lowering:
            yield from _diagonalised(
                Op(step.name, tuple(op.qubits[i] for i in step.positions), fixed=step.fixed)
            )


def _items(op: Op, n_qubits: int, real: bool) -> Iterator[Item]:
    places = [1 << n_qubits - 1 - qubit for qubit in reversed(op.qubits)]
    if not real and (terms := as_terms(op, places)) is not None:
        yield from terms
    elif mix := as_mix(op, places):
        yield mix
    else:
        for step in gate_spec(op.name).lowering:
            assert step.turn is None
            qubits = tuple(op.qubits[position] for position in step.positions)
            yield from _items(Op(step.name, qubits, fixed=step.fixed), n_qubits, real)


def is_exchange(mix: Mix) -> bool:
    """Whether the step only swaps amplitudes, as x, cx, swap and ccx do."""
    (wave, matrices), *rest = mix.turns
    return not rest and not mix.signs and wave == STILL and matrices[0].tolist() == [[0, 1], [1, 0]]


def _cancel_cx_pairs(items: list[Item]) -> list[Item]:
    """Rewrite cx · diagonal · cx as a diagonal. Nested ladders collapse from the inside out."""
    kept: dict[int, Item] = dict(enumerate(items))
    # For each qubit, a stack of its mixes, each with the terms that have followed it there.
    stacks: dict[int, list[tuple[int, set[int]]]] = defaultdict(lambda: [(-1, set())])
    for index, item in enumerate(items):
        if not isinstance(item, Mix):
            for bit in bits(item[0]):
                stacks[bit][-1][1].add(index)
            continue
        control, target = item.value, item.flip
        if _is_cx(item) and (opening := stacks[target][-1][0]) == stacks[control][-1][0] != -1:
            other = items[opening]
            if isinstance(other, Mix) and other.flip == target and _is_cx(other):
                on_control, on_target = stacks[control].pop()[1], stacks[target].pop()[1]
                for between in on_target:
                    term = kept[between]
                    assert not isinstance(term, Mix)
                    kept[between] = term[0] ^ control, term[1]
                stacks[control][-1][1].update(on_control ^ on_target)
                stacks[target][-1][1].update(on_target)
                del kept[opening], kept[index]
                continue
        for bit in bits(item.support):
            stacks[bit].append((index, set()))
    return list(kept.values())


def _is_cx(mix: Mix) -> bool:
    return mix.select.bit_count() == 2 and mix.flip.bit_count() == 1 and is_exchange(mix)


def _merged_runs(items: list[Item]) -> list[Item]:
    """Make one step of each run of one-qubit gates, which also takes in the lone Z terms beside it."""
    merged: list[Item | tuple[list[Turn], int]] = []
    runs: dict[int, list[Turn]] = {}  # The latest mix on a qubit, if it is a run.
    extendable: set[int] = set()  # Qubits with no wider term since that run.
    waiting: dict[int, list[Term]] = defaultdict(list)
    for item in items:
        support = item.support if isinstance(item, Mix) else item[0]
        if support.bit_count() > 1:
            for bit in bits(support):
                extendable.discard(bit)
                if isinstance(item, Mix):
                    merged.extend(waiting.pop(bit, ()))
                    runs.pop(bit, None)
            merged.append(item)
        elif isinstance(item, Mix):
            if support not in extendable:
                runs[support] = [(wave, _Z_TURN) for _, wave in waiting.pop(support, ())]
                merged.append((runs[support], support))
                extendable.add(support)
            runs[support].extend(item.turns)
        elif support in runs:
            runs[support].append((item[1], _Z_TURN))
        else:
            waiting[support].append(item)
    merged.extend(term for terms in waiting.values() for term in terms)
    result: list[Item] = []
    for entry in merged:
        if isinstance(entry, Mix) or isinstance(entry[0], int):
            result.append(entry)
        elif turns := _folded(entry[0]):
            result.append(Mix(entry[1], 0, entry[1], 0, turns))
    return result


def _folded(turns: list[Turn]) -> tuple[Turn, ...]:
    """Multiply the fixed matrices into their neighbours. Nothing is left of an identity."""
    folded: list[Turn] = []
    pending = np.eye(2)
    for (column, rate), matrices in turns:
        if column == FIXED:
            pending = (matrices[0] + np.cos(rate) * matrices[1] + np.sin(rate) * matrices[2]) @ pending
        else:
            folded.append(((column, rate), matrices @ pending))
            pending = np.eye(2)
    if folded:
        return (*folded[:-1], (folded[-1][0], pending @ folded[-1][1]))
    return () if abs(pending - np.eye(2)).max() < 1e-15 else (constant(pending),)


def _layered(items: list[Item]) -> tuple[Step, ...]:
    """Move every item as early as it can go, so that terms gather into the fewest diagonals."""
    layers: dict[int, tuple[list[Mix], list[Term]]] = defaultdict(lambda: ([], []))
    mix_from: dict[int, int] = defaultdict(int)
    term_from: dict[int, int] = defaultdict(int)
    for item in items:
        if isinstance(item, Mix):
            places = bits(item.support)
            level = max(mix_from[bit] for bit in places)
            layers[level][0].append(item)
            for bit in places:
                mix_from[bit] = term_from[bit] = level
        else:
            places = bits(item[0])
            level = max(term_from[bit] for bit in places)
            layers[level][1].append(item)
            for bit in places:
                mix_from[bit] = max(mix_from[bit], level + 1)
    steps: list[Step] = []
    for _, (mixes, terms) in sorted(layers.items()):
        steps += mixes
        if summed := _summed(terms):
            steps.append(Phases(summed, reduce(or_, (mask for mask, _ in summed))))
    return tuple(steps)


def _summed(terms: Iterable[Term]) -> tuple[Term, ...]:
    rates: dict[tuple[int, int], float] = defaultdict(float)
    for mask, (column, rate) in terms:
        rates[mask, column] += rate
    return tuple((mask, (column, rate)) for (mask, column), rate in rates.items() if rate)
