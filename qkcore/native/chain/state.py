"""A noiseless state as tables along a line of qubits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from math import inf
from typing import Any

import numpy as np

from qkcore.backend import Template
from qkcore.native.chain.layout import cut_bits, is_ring, line_up
from qkcore.native.chain.tables import Piece, Table
from qkcore.native.dense_arrays import turned
from qkcore.native.device import Array
from qkcore.native.fusion import fuse_to_diagonals
from qkcore.native.program import FIXED, Mix, Turn, Wave, bits

MOST_BITS = 60
"""Past so many variables at once, no more exact count is needed to refuse a job."""
_MOST_PIECES, _MOST_VARIABLES = 10, 6
_STEP_PRODUCTS, _ENTRY_PRODUCTS = 2, 0.125
"""What one more step, and one more entry of a table, cost in products."""


@dataclass(frozen=True, eq=False)
class Line:
    """A template's state, as one-qubit matrices and parity phases on qubits that stand in a line."""

    steps: list[tuple[tuple[int, ...], Mix | list[Wave]]]
    """In time order: a qubit and its matrix, or qubits and the waves of exp(iφ Z…Z) on them."""
    variables: list[tuple[int, ...]]
    """Those of each step. Qubit q starts as variable q."""
    last: list[int]
    """Each qubit's final variable."""
    places: list[int]
    cuts: list[int]
    """The bits of the bond after each place."""
    ring: bool
    shared: bool
    """Whether it is to meet another state at its final variables, and not an observable."""

    @property
    def bond(self) -> int:
        """The largest bond dimension that the exact state can need."""
        n = len(self.cuts)
        return 1 << max(min(bits, place + 1, n - 1 - place) for place, bits in enumerate(self.cuts))

    @cached_property
    def tables(self) -> list[Table]:
        """In the order of the sweep. Their product, summed over all but the last variables, is the state."""
        n = len(self.places)
        first = {qubit: action for qubits, action in reversed(self.steps) for qubit in qubits}
        placed = [(self.places[q], Piece((q,), _zero)) for q in range(n) if not isinstance(first.get(q), Mix)]
        for (qubits, action), variables in zip(self.steps, self.variables, strict=True):
            if isinstance(action, Mix):
                waves = sum(bool(wave[1]) for wave, _ in action.turns)
                starts = action is first[qubits[0]]
                piece = Piece(variables[starts:], partial(_mixing, action.turns, starts), waves)
            else:
                waves = any(column != FIXED for column, _ in action)
                piece = Piece(variables, partial(_phasing, len(qubits), action), waves)
            placed.append((max(self.places[qubit] for qubit in qubits), piece))
        pieces = [piece for _, piece in sorted(placed, key=lambda entry: entry[0])]
        return _merged(pieces, set(self.last), set(self.last if self.shared else ()))


@lru_cache(maxsize=256)
def line(template: Template, fixed_tail: bool = True) -> Line:
    """Without `fixed_tail`, it drops the last matrices that read no angle. They cancel in an overlap."""
    n = template.n_qubits
    steps: list[tuple[tuple[int, ...], Mix | list[Wave]]] = []
    for step in fuse_to_diagonals(template):
        if isinstance(step, Mix):
            steps.append(((n - step.flip.bit_length(),), step))
            continue
        by_mask = defaultdict(list)
        for mask, wave in step.terms:
            by_mask[mask].append(wave)
        steps += [(tuple(n - bit.bit_length() for bit in bits(m)), waves) for m, waves in by_mask.items()]
    if not fixed_tail:
        final = {qubit: index for index, (qubits, _) in enumerate(steps) for qubit in qubits}
        steps = [
            (qubits, action)
            for index, (qubits, action) in enumerate(steps)
            if not isinstance(action, Mix) or final[qubits[0]] != index or action.turns[0][0][1]
        ]
    last, variables = list(range(n)), []
    reach: dict[tuple[int, int], set[int]] = defaultdict(set)
    for index, (qubits, action) in enumerate(steps):
        variables.append(tuple(sorted(last[qubit] for qubit in qubits)))
        if isinstance(action, Mix):
            last[qubits[0]] = n + index
            variables[-1] += (n + index,)
        elif len(qubits) > 1:
            for qubit in qubits:
                reach[qubit, last[qubit]].update(qubits)
    links = {qubits for qubits, _ in steps if len(qubits) > 1}
    crossings = [(qubit, tuple(others)) for (qubit, _), others in reach.items()]
    places = line_up(n, links, crossings)
    return Line(
        steps, variables, last, places, cut_bits(places, crossings), is_ring(n, links), not fixed_tail
    )


def phase(waves: Sequence[Wave], angles: Array, xp: Any) -> Array:
    """exp(iφ) for the sum of the waves, `(rows or 1,)`."""
    return xp.exp(1j * sum(rate * angles[column, : 1 if column == FIXED else None] for column, rate in waves))


def _zero(angles: Array, xp: Any) -> Array:
    return xp.eye(2, 1)


def _mixing(turns: Sequence[Turn], from_zero: bool, angles: Array, xp: Any) -> Array:
    matrix = turned(turns, angles, xp)
    return matrix[:, 0] if from_zero else matrix.transpose(1, 0, 2).reshape(4, -1)


def _phasing(width: int, waves: Sequence[Wave], angles: Array, xp: Any) -> Array:
    even = phase(waves, angles, xp)
    return xp.stack([even, even.conj()])[xp.asarray(np.bitwise_count(np.arange(1 << width)) & 1)]


def _merged(pieces: list[Piece], final: set[int], shared: set[int]) -> list[Table]:
    """Multiply runs of pieces once a row, so as to leave the fewest products for each pair of rows."""
    closes = {variable: index for index, piece in enumerate(pieces) for variable in piece.variables}
    held: list[frozenset[int]] = [frozenset()]
    for index, piece in enumerate(pieces):
        held.append(frozenset(v for v in held[-1].union(piece.variables) if closes[v] > index))
    inner = [len(variables - shared) for variables in held]
    best: list[tuple[float, int, set[int]]] = [(0, 0, set())]
    for stop in range(1, len(pieces) + 1):
        touched: set[int] = set()
        choice: tuple[float, int, set[int]] = inf, 0, touched
        for start in reversed(range(max(stop - _MOST_PIECES, 0), stop)):
            touched.update(pieces[start].variables)
            if len(touched) > _MOST_VARIABLES and start < stop - 1:
                break
            own = {v for v in touched if v in final or v in held[start] or v in held[stop]}
            width = min(len(own | held[start]), MOST_BITS)
            products = sum(2.0 ** (width + min(inner[end], MOST_BITS)) for end in (start, stop))
            if own <= shared:  # The table and its twin can be multiplied first.
                joined = len(held[start] | held[stop]) + inner[start]
                products = min(products, 2.0 ** min(len(own), width) + 2.0 ** min(joined, MOST_BITS))
            cost = best[start][0] + products + _STEP_PRODUCTS + _ENTRY_PRODUCTS * 2 ** min(len(own), width)
            if cost < choice[0] or start == stop - 1:
                choice = cost, start, own
        best.append(choice)
    tables, stop = [], len(pieces)
    while stop:
        _, start, own = best[stop]
        tables.append(Table(tuple(sorted(own)), tuple(pieces[start:stop])))
        stop = start
    return tables[::-1]
