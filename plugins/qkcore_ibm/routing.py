"""Adds the swaps that a region's couplers need. Folding a circuit's gates does not change them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from qiskit import QuantumCircuit
from qiskit.circuit import Gate
from qiskit.transpiler import CouplingMap, PassManager
from qiskit.transpiler.passes import SabreLayout, SabreSwap

from qkcore.backend import Op, Template
from qkcore.errors import UnsupportedError

Pairs = tuple[tuple[int, ...], ...]

_TRIALS = 16


def route(template: Template, couplers: Pairs, pinned: bool) -> Template:
    """The template on a region's positions. If `pinned`, qubit q starts at position q."""
    ops = [op for op in template.ops if isinstance(op, Op)]
    coupled = set(map(frozenset, couplers))
    if all(len(op.qubits) == 1 or frozenset(op.qubits) in coupled for op in ops):
        return template
    blocks, rest = _blocks(ops)
    pairs = tuple(tuple(sorted(block[-1].qubits)) for block in blocks)
    start, steps = _schedule(template.n_qubits, pairs, couplers, pinned)
    places, routed = list(start), list[Op]()

    def moved(ops: Iterable[Op]) -> list[Op]:
        return [replace(op, qubits=tuple(places[q] for q in op.qubits)) for op in ops]

    for name, (a, b) in steps:
        if name == "swap":
            # Turned as the last gate on this pair, the swap's first cx can cancel that one.
            last = next((op.qubits for op in reversed(routed) if a in op.qubits), ())
            pair = last if b in last else (a, b)
            routed += [Op("cx", pair), Op("cx", pair[::-1]), Op("cx", pair)]
            places = [b if place == a else a if place == b else place for place in places]
        else:
            routed += moved(blocks[int(name)])
    measured = tuple(places[q] for q in template.measured)
    return Template(template.n_qubits, (*routed, *moved(rest)), template.n_columns, measured)


def _blocks(ops: Iterable[Op]) -> tuple[list[list[Op]], list[Op]]:
    """Runs of gates on one pair of qubits, each ending in a two-qubit gate, and the gates left over."""
    blocks: list[list[Op]] = []
    waiting: dict[int, list[Op]] = defaultdict(list)
    latest: dict[int, int] = {}
    for op in ops:
        if len(op.qubits) == 1:
            waiting[op.qubits[0]].append(op)
            continue
        a, b = op.qubits
        if a not in latest or latest[a] != latest.get(b):
            latest[a] = latest[b] = len(blocks)
            blocks.append([])
        blocks[latest[a]] += [*waiting.pop(a, ()), *waiting.pop(b, ()), op]
    return blocks, [op for ops in waiting.values() for op in ops]


@lru_cache(maxsize=256)
def _schedule(
    n_qubits: int, pairs: Pairs, couplers: Pairs, pinned: bool
) -> tuple[list[int], list[tuple[str, list[int]]]]:
    """Each qubit's first position, then the steps in order: "swap" or a block's number, and its positions."""
    skeleton = QuantumCircuit(n_qubits)
    for number, pair in enumerate(pairs):
        skeleton.append(Gate(str(number), 2, []), pair)
    coupling = CouplingMap(couplers)
    coupling.make_symmetric()
    if coupling.size() < n_qubits or not coupling.is_connected():
        raise UnsupportedError("No working couplers join the qubits of layout. List connected qubits.")
    # The trials are stated, since by default their number depends on the machine.
    routed = PassManager(
        SabreSwap(coupling, "decay", seed=0, trials=_TRIALS)
        if pinned
        else SabreLayout(coupling, seed=0, swap_trials=_TRIALS, layout_trials=_TRIALS)
    ).run(skeleton)
    start = list(range(n_qubits)) if pinned else routed.layout.initial_index_layout()
    return start, [(step.name, [routed.find_bit(q).index for q in step.qubits]) for step in routed.data]
