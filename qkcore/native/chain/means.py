"""Means of product observables in a connected group, with or without noise.

The sweep's right side is the row, and its left side is the observable, which closes each qubit. All the
observables share the environments on either side of the qubits that they act on.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from qkcore.backend import Observable, Template, Workspace
from qkcore.backend.template import PAULI_FACTORS
from qkcore.circuit.gates import PAULIS
from qkcore.native.chain.layout import cut_bits, is_ring, line_up
from qkcore.native.chain.state import line
from qkcore.native.chain.sweep import LEFT, RIGHT, Step, Sweep, packed
from qkcore.native.chain.tables import Effort, Piece, Table, effort, tabulate
from qkcore.native.device import Array, Device
from qkcore.native.noisy.network import IDENTITY, Block, network
from qkcore.native.threads import spans, team, thread_count

_TILE_BYTES = {"cpu": 2**27, "cuda": 2**31}
_THREADED_PRODUCTS = 10**8
_KET_THEN_BRA = np.array([pauli.T.ravel() for pauli in PAULIS.values()])


@dataclass(frozen=True, eq=False)
class Reader:
    tables: list[Table]
    steps: list[Step]
    closings: dict[int, tuple[int, np.ndarray]]
    """For a qubit, its closing step, and the matrix that turns a factor into that step's table."""
    observables: tuple[Observable, ...]
    pure: bool
    """If so, a row's entries are its tables and then their conjugates. If not, they are real."""
    ring: bool

    @cached_property
    def sweeps(self) -> tuple[Sweep, Sweep]:
        return Sweep(self.steps), Sweep(self.steps[::-1])

    @cached_property
    def stretches(self) -> list[tuple[int, int, int]]:
        """In rising order, each observable's first closing step, the step after its last, and its number."""
        closed = ([self.closings[qubit][0] for qubit, _ in observable] for observable in self.observables)
        return sorted((min(steps), max(steps) + 1, i) for i, steps in enumerate(closed))

    @cached_property
    def work(self) -> tuple[int, int, int]:
        """The products for each row, the steps, and the entries of the environments that it keeps."""
        done = np.cumsum([0, *self.sweeps[0].products], dtype=object)
        runs = [(0, self.stretches[-1][0]), (min(stop for _, stop, _ in self.stretches), len(self.steps))]
        runs += [(start, stop) for start, stop, _ in self.stretches]
        ends = sum(self.sweeps[0].sizes[a] + self.sweeps[0].sizes[b] for a, b in runs)
        return sum(done[b] - done[a] for a, b in runs), sum(b - a for a, b in runs), ends

    @cached_property
    def effort(self) -> Effort:
        return effort(self.tables)

    @cached_property
    def _entries(self) -> int:
        kept = sum(self.sweeps[0].sizes[stop] for stop in {stop for _, stop, _ in self.stretches})
        tables = sum(table.size for table in self.tables) * (1 + self.pure)
        return 3 * tables + kept + 4 * max(self.sweeps[0].products) + 256

    def row_bytes(self, device: Device) -> int:
        return self._entries * self._dtype(device).itemsize

    def least_bytes(self, device: Device) -> int:
        return sum(sweep.index_bytes for sweep in self.sweeps) + 32 * self.row_bytes(device)

    def compiles(self, rows: int, device: Device) -> bool:
        return device.compiles(rows * self.work[0] + 1000 * self.work[1])

    def means(self, angles: np.ndarray, device: Device, workspace: Workspace) -> np.ndarray:
        """`(rows, observables)`."""
        out, compiled = np.empty((len(angles), len(self.observables))), self.compiles(len(angles), device)
        room = (workspace.memory_bytes - sum(s.index_bytes for s in self.sweeps)) // self.row_bytes(device)
        threads = thread_count() if compiled and len(angles) * self.work[0] > _THREADED_PRODUCTS else 1
        threads = max(min(threads, room // 32), 1)
        cached = max(_TILE_BYTES[device.name] // self.row_bytes(device), 32)

        def tile(rows: slice) -> float:
            out[rows] = device.to_host(self._tile(angles[rows], device, compiled)).T
            return (rows.stop - rows.start) / len(angles)

        with team(threads) as each_of:
            for share in each_of(
                tile, spans(len(angles), min(room // threads, cached, -(-len(out) // threads)))
            ):
                workspace.advance(share)
        return out

    def _dtype(self, device: Device) -> np.dtype:
        return device.complex if self.pure else device.real

    def _tile(self, angles: np.ndarray, device: Device, compiled: bool) -> Array:
        xp, dtype, (forward, backward) = device.xp, self._dtype(device), self.sweeps
        right = tabulate(self.tables, angles, dtype, device)
        right = xp.concatenate([right, right.conj()]) if self.pure else right
        right = packed(right) if compiled else right

        def run(sweep: Sweep, start: int, stop: int, environment: Array, left: np.ndarray) -> Array:
            if start == stop:
                return environment
            operands = slice(start, stop), environment, xp.asarray(left, dtype), right
            return (sweep.run_compiled(*operands) if compiled else sweep.run_arrays(*operands, device))[:, 0]

        plain = np.zeros((4 * (max(self.closings) + 1), 1), dtype)
        plain = self._closed(plain, tuple((qubit, IDENTITY) for qubit in self.closings))
        total = at = len(self.steps)
        ahead = {total: xp.ones((1, len(angles)), dtype)}
        for stop in sorted({stop for _, stop, _ in self.stretches}, reverse=True):
            ahead[stop], at = run(backward, total - at, total - stop, ahead[at], plain), stop
        out, behind, at = xp.empty((len(self.observables), len(angles))), ahead[total], 0
        for start, stop, number in self.stretches:
            behind, at = run(forward, at, start, behind, plain), start
            through = run(forward, start, stop, behind, self._closed(plain, self.observables[number]))
            out[number] = (through * ahead[stop]).sum(axis=0).real
        return out

    def _closed(self, left: np.ndarray, observable: Observable) -> np.ndarray:
        left = left.copy()
        for qubit, factor in observable:
            table = factor @ self.closings[qubit][1]
            left[4 * qubit : 4 * qubit + len(table), 0] = table
        return left


@lru_cache(maxsize=64)
def reader(template: Template, observables: tuple[Observable, ...]) -> Reader:
    """No observable may be the identity."""
    return (_noisy_reader if template.noisy else _pure_reader)(template, observables)


def _pure_reader(template: Template, observables: tuple[Observable, ...]) -> Reader:
    state = line(template)
    ends = {variable: qubit for qubit, variable in enumerate(state.last)}
    latest = {variable: table for table in state.tables for variable in table.variables}
    steps, closings, offset, total = [], {}, 0, sum(table.size for table in state.tables)
    for table in state.tables:
        steps += [
            Step(tuple(2 * v + bra for v in table.variables), RIGHT, offset + bra * total) for bra in (0, 1)
        ]
        offset += table.size
        for variable in table.variables:
            if variable in ends and latest[variable] is table:
                closings[ends[variable]] = len(steps), _KET_THEN_BRA
                steps.append(Step((2 * variable, 2 * variable + 1), LEFT, 4 * ends[variable]))
    return Reader(state.tables, steps, closings, observables, True, state.ring)


def _noisy_reader(template: Template, observables: tuple[Observable, ...]) -> Reader:
    """Each leg of the Pauli network is two variables. That of a qubit read only by I and Z ends as one."""
    turned = {qubit for observable in observables for qubit, (_, x, y, _) in observable if x or y}
    every = IDENTITY, *PAULI_FACTORS.values()
    readouts = {q: every if q in turned else every[::3] for o in observables for q, _ in o}
    blocks = network(template, readouts)
    places, _, ring = _noisy_line(template)
    tables, steps, closings, offset = [], [], {}, 0
    for block in sorted(blocks, key=lambda block: max(places[qubit] for qubit in block.qubits)):
        legs = sorted(block.legs)
        own = [tuple(range(2 * leg.name, 2 * leg.name + leg.size // 2)) for leg in legs]
        piece = Piece(sum(own, ()), _block_values(block), len(block.waves))
        tables.append(Table(piece.variables, (piece,)))
        steps.append(Step(piece.variables, RIGHT, offset))
        offset += tables[-1].size
        for leg, variables in zip(legs, own, strict=True):
            if leg.name < 0:
                closings[~leg.name] = len(steps), np.array(readouts[~leg.name], float).T
                steps.append(Step(variables, LEFT, 4 * ~leg.name))
    return Reader(tables, steps, closings, observables, False, ring)


@lru_cache(maxsize=64)
def _noisy_line(template: Template) -> tuple[list[int], int, bool]:
    """The qubits' places, a lower bound on the variables at the widest cut, and whether it is a ring."""
    links = {op.qubits for op in template.ops if len(op.qubits) > 1}
    reach: dict[int, set[int]] = defaultdict(set)
    for link in links:
        for qubit in link:
            reach[qubit].update(link)
    crossings = [(qubit, tuple(others)) for qubit, others in reach.items()]
    places = line_up(template.n_qubits, links, crossings)
    return places, 2 * max(cut_bits(places, crossings)), is_ring(template.n_qubits, links)


def reader_bits(template: Template) -> int:
    """A quick lower bound on the variables that a `reader` holds at once."""
    return _noisy_line(template)[1] if template.noisy else 2 * max(line(template).cuts)


def _block_values(block: Block) -> Callable[[Array, Any], Array]:
    @lru_cache(maxsize=1)
    def terms() -> np.ndarray:
        terms = block.terms().transpose(0, *(1 + block.legs.index(leg) for leg in sorted(block.legs)))
        return terms.reshape(len(terms), -1).T.copy()

    return partial(_weighted, terms, block.waves)


def _weighted(
    terms: Callable[[], np.ndarray], waves: Sequence[tuple[int, float]], angles: Array, xp: Any
) -> Array:
    weights = xp.ones((1, angles.shape[1] if waves else 1))
    for column, rate in waves:
        angle = rate * angles[column]
        weights = xp.concatenate([weights, xp.cos(angle) * weights, xp.sin(angle) * weights])
    return xp.asarray(terms()) @ weights
