"""Chooses well-calibrated, connected qubits of a device."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from heapq import nsmallest
from itertools import combinations
from statistics import median

from qkcore.errors import TooLargeError
from qkcore.noise.calibration import Calibration

Qubit = int | str

_BROKEN = 0.5
_PULSES, _GATES = 20, 10
"""A typical kernel circuit's pulses on each qubit, and gates on each coupler."""
_BEAM = 200
_WELL_CALIBRATED = 1.5
"""How many times a typical region's error a packed one may have."""


class Chip:
    """A device's working qubits and couplers, each with the error that it adds to a typical circuit."""

    def __init__(self, calibration: Calibration) -> None:
        self.name = calibration.name
        self.costs = {
            name: _PULSES * qubit.error + sum(qubit.readout) / 2
            for name, qubit in calibration.qubits.items()
            if qubit.error < _BROKEN
        }
        self.links: dict[Qubit, dict[Qubit, float]] = {name: {} for name in self.costs}
        for (a, b), coupler in calibration.couplers.items():
            if coupler.error < _BROKEN and a in self.costs and b in self.costs:
                self.links[a][b] = self.links[b][a] = _GATES * coupler.error
        self._typical_link = median([cost for row in self.links.values() for cost in row.values()] or [0])

    def couplers(self, qubits: Sequence[Qubit]) -> list[tuple[int, int]]:
        """The coupled pairs among some qubits, by position."""
        return [(i, j) for (i, a), (j, b) in combinations(enumerate(qubits), 2) if b in self.links.get(a, ())]

    def best(self, n_qubits: int) -> tuple[Qubit, ...]:
        """The connected qubits of least error, in a line as far as there is one."""
        if found := self._search(n_qubits, ()):
            return found[1]
        raise TooLargeError(
            f"{self.name} does not have {n_qubits} connected, working qubits. Use fewer, or a larger device."
        )

    def regions(self, n_qubits: int, count: int | None = None) -> list[tuple[Qubit, ...]]:
        """Up to `count` regions that no coupler joins, best first. By default, all well-calibrated ones."""
        typical = n_qubits * median(self.costs.values()) + (n_qubits - 1) * self._typical_link
        regions = [self.best(n_qubits)]
        while len(regions) != count:
            taken = {near for region in regions for q in region for near in (q, *self.links[q])}
            found = self._search(n_qubits, taken)
            if not found or (count is None and found[0] > _WELL_CALIBRATED * typical):
                break
            regions.append(found[1])
        return regions

    def _search(self, n_qubits: int, taken: Collection[Qubit]) -> tuple[float, tuple[Qubit, ...]] | None:
        """A beam search over lines. A state is (cost, qubits in order, the set of them and `taken`)."""
        bits = {name: 1 << i for i, name in enumerate(self.costs)}
        barred = sum(bits[name] for name in taken)
        beam: list[tuple[float, tuple[Qubit, ...], int]]
        beam = [(cost, (q,), barred | bits[q]) for q, cost in self.costs.items() if q not in taken]
        while beam and len(beam[0][1]) < n_qubits:
            grown: dict[tuple[int, Qubit], tuple[float, tuple[Qubit, ...], int]] = {}
            for cost, line, used in beam:
                for q, more in self._next(line, used, bits):
                    key = (used | bits[q], q)
                    if key not in grown or cost + more < grown[key][0]:
                        grown[key] = (cost + more, (*line, q), key[0])
            beam = nsmallest(_BEAM, grown.values(), key=lambda state: round(state[0], 12))
        return min(beam, key=lambda state: round(state[0], 12))[:2] if beam else None

    def _next(
        self, line: tuple[Qubit, ...], used: int, bits: Mapping[Qubit, int]
    ) -> Iterator[tuple[Qubit, float]]:
        """The free neighbours of the last qubit that has any. Each step back will cost a swap."""
        for back, last in enumerate(reversed(line)):
            if free := [q for q in self.links[last] if not used & bits[q]]:
                detour = 3 * back * self._typical_link
                yield from ((q, self.costs[q] + self.links[last][q] + detour) for q in free)
                return
