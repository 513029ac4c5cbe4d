"""Matrix product states with a limit on the bond dimension, and a bound on what that limit costs.

Each cut moves the state by an angle that its discarded weight gives, and gates keep angles. So a row's
state is within the sum θ of those angles of the true one. A squared overlap is then off by at most
the sum of two such θ, and the mean of an observable O by at most 2θ‖O‖.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import hypot, isqrt, prod

import numpy as np

from qkcore.backend import Observable, Workspace
from qkcore.circuit.gates import PAULIS
from qkcore.native.chain.state import Line, phase
from qkcore.native.dense import Source
from qkcore.native.dense_arrays import turned
from qkcore.native.device import Array, Device
from qkcore.native.gram import Emit, entries, tiles
from qkcore.native.program import Mix, with_ones
from qkcore.native.threads import spans, team, thread_count

_TILE_BYTES = {"cpu": 2**23, "cuda": 2**31}
_NEGLIGIBLE = {8: 1e-18, 16: 1e-140}


Drifts = list[list[float]]
"""For each truncated group, the largest θ in each batch of its rows."""


def error_bound(drifts: Drifts, observables: Sequence[Observable] | None = None) -> float:
    """For any squared overlap, or for any mean of these observables. The angles of the groups add up."""
    if not (bound := 2 * sum(map(max, drifts))) or observables is None:
        return min(bound, 1.0)
    norm = max(prod(abs(f[0]) + hypot(*f[1:]) for _, f in observable) for observable in observables)
    return min(bound, 2.0) * norm


@dataclass(frozen=True, eq=False)
class Truncated:
    state: Line
    max_bond: int

    @cached_property
    def bonds(self) -> list[int]:
        n = len(self.state.places)
        return [min(self.max_bond, 1 << min(cut, n - cut)) for cut in range(n + 1)]

    @cached_property
    def entries(self) -> int:
        return sum(2 * a * b for a, b in pairwise(self.bonds))

    def row_bytes(self, n_columns: int, device: Device) -> int:
        return self.entries * device.complex.itemsize + 8 * n_columns

    def building_bytes(self, n_columns: int) -> int:
        return 16 * (8 * self.entries + 64 * max(self.bonds) ** 2 + n_columns)

    def source(self, n_columns: int, device: Device, thetas: list[float]) -> Source:
        """Loads each row's tensors one after the other, `(entries, rows)`, and adds to `thetas`."""
        building = self.building_bytes(n_columns)

        def load(angles: np.ndarray, scratch: int) -> Array:
            out = device.xp.zeros((len(angles), self.entries), device.complex)
            threads = max(min(thread_count() if device.on_host else 1, scratch // building), 1)

            def build(rows: slice) -> float:
                tensors, angle = self._evolve(angles[rows], device)
                for into, tensor in zip(self._tensors(out[rows].T), tensors, strict=True):
                    into[:, : tensor.shape[1], :, : tensor.shape[3]] = tensor
                return angle

            with team(threads) as each_of:
                most = min(scratch // (threads * building), -(-len(angles) // threads))
                thetas.extend(each_of(build, spans(len(angles), most)))
            return out.T

        return Source(load, self.row_bytes(n_columns, device), building)

    def gram(
        self, left: Array, right: Array | None, device: Device, scratch: int, emit: Emit
    ) -> Iterator[int]:
        other, threads = left if right is None else right, thread_count() if device.on_host else 1
        pair = 10 * max(self.bonds) ** 2 * left.itemsize
        side = max(isqrt(min(scratch // threads, _TILE_BYTES[device.name]) // pair), 1)

        def whole(tile: tuple[slice, slice]) -> int:
            kets, bras = self._tensors(left[:, tile[0]]), self._tensors(other[:, tile[1]])
            rows, columns = len(kets[0]), len(bras[0])
            held = device.xp.ones((rows, columns, 1), left.dtype)  # (row, column and its bond, row's bond)
            for ket, bra in zip(kets, bras, strict=True):
                _, before, _, after = ket.shape
                held = (held @ ket.reshape(rows, before, -1)).reshape(rows, columns, 2 * before, after)
                held = held.transpose(1, 0, 3, 2).reshape(columns, -1, 2 * before)
                held = (held @ bra.reshape(columns, -1, after).conj()).reshape(columns, rows, after, after)
                held = held.transpose(1, 0, 3, 2).reshape(rows, -1, after)
                held *= abs(held) > _NEGLIGIBLE[left.itemsize]
            emit(*tile, abs(held[..., 0]) ** 2)
            return entries(*tile, right is None)

        with team(threads) as each_of:
            yield from each_of(whole, tiles(left.shape[1], None if right is None else other.shape[1], side))

    def means(
        self,
        angles: np.ndarray,
        observables: Sequence[Observable],
        device: Device,
        workspace: Workspace,
        thetas: list[float],
    ) -> np.ndarray:
        """`(rows, observables)`. The states are right-canonical, so qubits past an observable drop out."""
        xp, out = device.xp, np.empty((len(angles), len(observables)))
        matrices = [
            {self.state.places[q]: np.tensordot(factor, list(PAULIS.values()), 1) for q, factor in observable}
            for observable in observables
        ]

        def through(held: Array, tensor: Array, matrix: np.ndarray | None) -> Array:
            rows, before, _, after = tensor.shape
            ket = tensor if matrix is None else xp.asarray(matrix, tensor.dtype) @ tensor
            ket = (held @ ket.reshape(rows, before, -1)).reshape(rows, -1, after)
            return tensor.reshape(rows, -1, after).conj().transpose(0, 2, 1) @ ket

        for rows, states in self.source(angles.shape[1], device, thetas).batches(
            angles, workspace.memory_bytes, 2
        ):
            tensors = self._tensors(states)
            behind = [xp.ones((states.shape[1], 1, 1), states.dtype)]
            for tensor in tensors:
                behind.append(through(behind[-1], tensor, None))
            for number, own in enumerate(matrices):
                held = behind[min(own)]
                for place in range(min(own), max(own) + 1):
                    held = through(held, tensors[place], own.get(place))
                out[rows, number] = device.to_host(held.trace(axis1=1, axis2=2).real)
            workspace.advance(states.shape[1] / len(angles))
        return out

    def _tensors(self, states: Array) -> list[Array]:
        """Views `(rows, bond, 2, bond)` of loaded states."""
        tensors, start = [], 0
        for a, b in pairwise(self.bonds):
            tensors.append(states[start : start + 2 * a * b].T.reshape(-1, a, 2, b))
            start += 2 * a * b
        return tensors

    def _evolve(self, angles: np.ndarray, device: Device) -> tuple[list[Array], float]:
        """Right-canonical tensors, always in double precision, and the largest θ of a row."""
        xp, places, rows = device.xp, self.state.places, len(angles)
        padded = xp.asarray(with_ones(angles, "F").T)
        zero, signs = xp.eye(2, 1, dtype=complex), xp.asarray([[1.0], [-1.0]])
        chain = _Chain([xp.tile(zero, (rows, 1, 1, 1)) for _ in places], device)
        theta = xp.zeros(rows)
        for qubits, action in self._in_sweeps():
            sites = sorted(places[qubit] for qubit in qubits)
            if isinstance(action, Mix):
                matrices = turned(action.turns, padded, xp).transpose(2, 0, 1)[:, None]
                chain.tensors[sites[0]] = matrices @ chain.tensors[sites[0]]
                continue
            even = phase(action, padded, xp)[:, None, None, None]
            if len(sites) == 1:
                chain.tensors[sites[0]] = chain.tensors[sites[0]] * (even.real + 1j * even.imag * signs)
                continue
            chain.centre_on(sites[0])
            for site in range(sites[0], sites[-1] + 1):  # cos φ + i sin φ Z…Z doubles the bonds on its way.
                plain = chain.tensors[site]
                signed = plain * signs if site in sites else plain
                if site == sites[0]:
                    doubled = xp.concatenate([even.real * plain, 1j * even.imag * signed], axis=3)
                elif site == sites[-1]:
                    doubled = xp.concatenate([plain, signed], axis=1)
                else:
                    halves = [plain, 0 * plain], [0 * plain, signed]
                    doubled = xp.concatenate([xp.concatenate(half, axis=3) for half in halves], axis=1)
                chain.tensors[site] = doubled
            chain.centre_on(sites[-1])
            kept = xp.ones(rows)
            lost = xp.zeros(rows)
            for site in range(sites[-1], sites[0], -1):
                share = chain.cut(self.bonds[site])
                lost, kept = lost + kept * share, kept * (1 - share)
            theta += xp.arcsin(xp.sqrt(xp.minimum(lost, 1)))
        chain.centre_on(0)
        return chain.tensors, float(theta.max())

    def _in_sweeps(self) -> list:
        """The steps, with each run of commuting phases in order along the line."""
        keyed, run = [], 0
        for qubits, action in self.state.steps:
            run += isinstance(action, Mix)
            place = -1 if isinstance(action, Mix) else min(self.state.places[qubit] for qubit in qubits)
            keyed.append(((run, place), (qubits, action)))
        return [step for _, step in sorted(keyed, key=lambda entry: entry[0])]


class _Chain:
    """Tensors `(rows, bond, 2, bond)`, which are isometries on either side of the centre."""

    def __init__(self, tensors: list[Array], device: Device) -> None:
        self.tensors, self.centre, self.xp = tensors, 0, device.xp

    def centre_on(self, site: int) -> None:
        while self.centre < site:
            rows, before, _, after = self.tensors[self.centre].shape
            q, r = self.xp.linalg.qr(self.tensors[self.centre].reshape(rows, -1, after))
            self.tensors[self.centre] = q.reshape(rows, before, 2, -1)
            self.centre += 1
            following = r @ self.tensors[self.centre].reshape(rows, after, -1)
            self.tensors[self.centre] = following.reshape(rows, r.shape[1], 2, -1)
        while self.centre > site:
            q, r = self.xp.linalg.qr(self._flat().transpose(0, 2, 1))
            self._step_back(r.transpose(0, 2, 1), q.transpose(0, 2, 1))

    def cut(self, bond: int) -> Array:
        """Move the centre back across a bond, keep its largest values, and return the share that is lost."""
        u, values, v = self.xp.linalg.svd(self._flat(), full_matrices=False)
        weights = values**2
        kept = values[:, :bond] / self.xp.sqrt(weights[:, :bond].sum(axis=1, keepdims=True))
        self._step_back(u[:, :, :bond] * kept[:, None], v[:, :bond])
        return weights[:, bond:].sum(axis=1) / weights.sum(axis=1)

    def _flat(self) -> Array:
        return self.tensors[self.centre].reshape(*self.tensors[self.centre].shape[:2], -1)

    def _step_back(self, carried: Array, isometry: Array) -> None:
        self.tensors[self.centre] = isometry.reshape(*isometry.shape[:2], 2, -1)
        self.centre -= 1
        rows, before, _, after = self.tensors[self.centre].shape
        previous = self.tensors[self.centre].reshape(rows, -1, after) @ carried
        self.tensors[self.centre] = previous.reshape(rows, before, 2, -1)
