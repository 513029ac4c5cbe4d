"""The noise of a cx on a chip where only some qubits are coupled."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from qkcore.errors import InputError, check_count
from qkcore.noise.rule import check_probability

Coupler = tuple[int, int, float, float]
"""Two qubits, and the depolarizing strengths of a cx and of a swap between them."""

_SWAPS_PER_STEP = 1 / 3
"""Neighbouring gates share each swap or cancel part of it, and a compiler does not swap back."""
_MAX_QUBITS = 10_000


def check_couplers(couplers: Iterable[Any]) -> tuple[Coupler, ...]:
    try:
        rows = [(a, b, gate, swap) for a, b, gate, swap in couplers]
    except (TypeError, ValueError):
        raise InputError("couplers must list rows of (qubit, qubit, cx strength, swap strength).") from None
    for a, b, gate, swap in rows:
        for qubit, strength in ((a, gate), (b, swap)):
            check_count("A coupled qubit", qubit, 0, _MAX_QUBITS)
            check_probability("A coupler's strength", strength)
    return tuple((int(a), int(b), float(gate), float(swap)) for a, b, gate, swap in rows)


class Routes:
    def __init__(self, couplers: tuple[Coupler, ...]) -> None:
        self._links: dict[int, dict[int, tuple[float, float]]] = {}
        for a, b, gate, swap in couplers:
            self._links.setdefault(a, {})[b] = self._links.setdefault(b, {})[a] = (1 - gate, 1 - swap)

    def strength(self, a: int, b: int) -> float:
        """The depolarizing strength of a cx, with the swaps that bring its qubits together."""
        a, b = sorted((a, b))
        before, path = self._search(a), []
        if b not in before:
            raise InputError(
                f"The noise model has no couplers that lead from qubit {a} to qubit {b}. Build it for "
                "connected qubits, and for as many as the circuit has."
            )
        while b != a:
            path.append(self._links[b][before[b]])
            b = before[b]
        gate, swap = np.prod(path, axis=0) ** (1 / len(path))
        return float(1 - gate * swap ** (_SWAPS_PER_STEP * (len(path) - 1)))

    def _search(self, start: int) -> dict[int, int]:
        """The qubit before each one, on a shortest path from `start`."""
        before, queue = {start: start}, [start]
        for qubit in queue:
            reached = [other for other in self._links.get(qubit, ()) if other not in before]
            before.update(dict.fromkeys(reached, qubit))
            queue += reached
        return before
