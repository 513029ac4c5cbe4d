"""Chooses a template's physical qubits, and adds the swaps that their couplers call for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from heapq import nsmallest
from typing import Any

import numpy as np
from scipy.sparse.csgraph import shortest_path

from qkcore.backend import Op, Template
from qkcore.circuit.gates import ONE_QUBIT_AND_CX
from qkcore.errors import InputError, TooLargeError
from qkcore.noise.calibration import Calibration

GATES = ONE_QUBIT_AND_CX | {"cz"}
"""What a template may hold."""

_BEAM, _FINALISTS, _LOOKAHEAD = 256, 12, 20
_LEAST_ERROR = 1e-4  # Makes swaps count on a chip without error figures.


@dataclass(frozen=True)
class Placed:
    """Gates on coupled qubits. Their qubit i is `qubits[i]`, where the template's qubit i ends up."""

    qubits: tuple[int | str, ...]
    ops: tuple[Op, ...]


def as_pinned(qubits: Any) -> tuple[int | str, ...] | None:
    """The user's option `qubits`, in a form that can key a cache."""
    if qubits is not None and np.ndim(qubits) != 1:
        raise InputError(f"qubits must list distinct qubits by number or name, not {qubits!r}.")
    return None if qubits is None else tuple(np.asarray(qubits).tolist())


class Router:
    """A device's qubits and couplers. With `pinned`, a template's qubit i starts on `pinned[i]`.

    Routing then depends on the couplers alone, so it does not change with the error figures.
    """

    def __init__(self, calibration: Calibration, pinned: Sequence[int | str] | None = None) -> None:
        self.name, self.names = calibration.name, list(calibration.qubits)
        index = {str(name): i for i, name in enumerate(self.names)}
        self.pinned = None if pinned is None else self._indices(pinned, index)
        self.size = len(self.pinned or self.names)
        self._pulse = np.array([qubit.error for qubit in calibration.qubits.values()])
        self._readout = np.array([sum(qubit.readout) / 2 for qubit in calibration.qubits.values()])
        self._errors = np.zeros((len(index), len(index)))
        for pair, coupler in calibration.couplers.items():
            ends = [index[str(name)] for name in pair]
            self._errors[ends, ends[::-1]] = max(coupler.error + self._pulse[ends].sum(), _LEAST_ERROR)
        self.place = lru_cache(maxsize=64)(self._place)

    def _indices(self, pinned: Sequence[int | str], index: dict[str, int]) -> tuple[int, ...]:
        names = [str(name) for name in pinned]
        if not names or len(set(names)) < len(names) or not set(names) <= set(index):
            raise InputError(
                f"qubits must list distinct qubits of {self.name}, such as {self.names[:3]}, "
                f"not {list(pinned)}."
            )
        return tuple(index[name] for name in names)

    def _place(self, template: Template) -> Placed:
        ops = tuple(op for op in template.ops if isinstance(op, Op))
        if template.placed_as is not None:
            return Placed(self.place(template.placed_as).qubits, ops)
        n = template.n_qubits
        starts = [self.pinned[:n]] if self.pinned else self._starts(template, ops)
        if not starts or len(starts[0]) < n:
            raise TooLargeError(f"{self.name} offers no {n} connected qubits. Use fewer features.")
        routes = [self._route(ops, start) for start in starts]
        ends, routed = min(routes, key=lambda route: self._error(route[0], route[1], template.measured))
        relabel = {site: qubit for qubit, site in enumerate(ends)}
        moved = (replace(op, qubits=tuple(relabel[site] for site in op.qubits)) for op in routed)
        return Placed(tuple(self.names[site] for site in ends), tuple(moved))

    def _starts(self, template: Template, ops: Sequence[Op]) -> list[tuple[int, ...]]:
        """Promising connected layouts, by a beam search that adds one qubit at a time."""
        n, weights = template.n_qubits, np.zeros((template.n_qubits,) * 2)
        for (a, b), count in Counter(op.qubits for op in ops if len(op.qubits) == 2).items():
            weights[[a, b], [b, a]] += count
        coupled = self._errors > 0
        costs = np.where(coupled, self._errors, 2 * np.minimum(shortest_path(self._errors), 1e3))
        order: list[int] = []
        beam: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
        for _ in range(n):
            waiting = (q for q in range(n) if q not in order)
            qubit = max(waiting, key=lambda q: (weights[q, order].sum(), weights[q].sum()))
            alone = self._pulse + self._readout * (qubit in template.measured)
            grown = []
            for cost, sites in beam:
                taken = list(sites)
                free: Any = coupled[taken].any(axis=0) if taken else np.ones(len(coupled), bool)
                free[taken] = False
                totals = cost + alone + weights[qubit, order] @ costs[taken]
                grown += [(totals[site], (*sites, site)) for site in np.flatnonzero(free).tolist()]
            beam = nsmallest(_BEAM, grown)
            order.append(qubit)
        return [tuple(sites[order.index(q)] for q in range(n)) for _, sites in beam[:_FINALISTS]]

    def _route(self, ops: Sequence[Op], start: tuple[int, ...]) -> tuple[list[int], list[Op]]:
        """Where each qubit ends, and the gates on the chip. No qubit leaves the sites of `start`."""
        hops = shortest_path(self._errors[np.ix_(start, start)] > 0, unweighted=True).tolist()
        pairs = [op.qubits for op in ops if len(op.qubits) == 2]
        at, routed, done = list(range(len(start))), [], 0
        for op in ops:
            if len(op.qubits) == 2:
                if (apart := hops[at[op.qubits[0]]][at[op.qubits[1]]]) == np.inf:
                    raise InputError(
                        f"The qubits {[self.names[site] for site in start]} of {self.name} are not "
                        "connected to each other. Choose others, or leave qubits out."
                    )
                for _ in range(int(apart) - 1):
                    p, q = _best_swap(hops, at, pairs[done : done + _LOOKAHEAD])
                    a, b = start[at[p]], start[at[q]]
                    routed += [Op("cx", (a, b), fenced=op.fenced), Op("cx", (b, a)), Op("cx", (a, b))]
                    at[p], at[q] = at[q], at[p]
                done += 1
            sites = tuple(start[at[q]] for q in op.qubits)
            routed.append(Op(op.name, sites, op.column, op.fixed, op.fenced))
        return [start[site] for site in at], routed

    def _error(self, ends: list[int], routed: list[Op], measured: tuple[int, ...]) -> float:
        gates = sum(self._errors[op.qubits] for op in routed if len(op.qubits) == 2)
        return gates + sum(self._readout[ends[q]] for q in measured)


def _best_swap(hops: list[list[float]], at: list[int], pairs: Sequence[tuple[int, ...]]) -> tuple[int, int]:
    """Of the swaps that bring the first pair nearer, the one that suits the next pairs best."""
    a, b = pairs[0]

    def distance_after(swap: tuple[int, int]) -> float:
        moved = at.copy()
        moved[swap[0]], moved[swap[1]] = at[swap[1]], at[swap[0]]
        return sum(0.9**rank * hops[moved[p]][moved[q]] for rank, (p, q) in enumerate(pairs))

    swaps = (
        (mover, other)
        for mover, goal in ((a, b), (b, a))
        for other, site in enumerate(at)
        if hops[at[mover]][site] == 1 and hops[site][at[goal]] < hops[at[a]][at[b]]
    )
    return min(swaps, key=distance_after)
