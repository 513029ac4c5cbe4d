"""An observable taken back through a narrow cone as a sum of Pauli strings, with or without noise.

In a shallow circuit few strings end with a mean in 0…0. Only the paths to those are kept, as a short
program of products of cosines and sines.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qkcore.backend import Observable, Template, Workspace
from qkcore.native.device import Array, Device
from qkcore.native.noisy.transfer import transfers
from qkcore.native.program import Wave
from qkcore.native.threads import spans, team, thread_count

MOST_STRINGS = 600
"""Past so many strings at once, simulating the cone is quicker."""
_ROUNDING = 1e-15
_TILE_BYTES = {"cpu": 2**22, "cuda": 2**30}
_THREADED_PRODUCTS, _PRODUCTS_A_WAVE = 10**7, 60

Way = tuple[int, int, float]
"""A value's number, a factor's, and a weight. Value 0 and factor 0 are 1."""


@dataclass(frozen=True, eq=False)
class Paths:
    """Each line adds `weight * value[source] * factor` to `value[target]`. The means are values 1, 2, …

    Factors 2k + 1 and 2k + 2 are the cosine and the sine of wave k.
    """

    lines: np.ndarray
    """`(lines, 3)`: target, source and factor."""
    weights: np.ndarray
    waves: tuple[Wave, ...]
    n_values: int
    n_means: int


@lru_cache(maxsize=4096)
def paths(template: Template, observables: tuple[Observable, ...]) -> Paths | None:
    """None if the strings are too many. A string has two bits for each qubit, from the lowest."""
    lines: list[tuple[int, int, int, float]] = []
    waves: dict[Wave, int] = {}
    count = 1 + len(observables)
    parts = [part for op in template.ops for part in transfers(op)][::-1]
    for number, observable in enumerate(observables, 1):
        strings = {0: (0, 1.0)}
        for qubit, factor in observable:
            strings = {
                s | k << 2 * qubit: (0, w * c)
                for s, (_, w) in strings.items()
                for k, c in enumerate(factor)
                if c
            }
            if len(strings) > MOST_STRINGS:
                return None
        for qubits, matrices, wave in parts:
            first = 2 * waves.setdefault(wave, len(waves)) if wave else 0
            mask, moves = _moves(matrices.tobytes(), qubits)
            reached: dict[int, list[Way]] = defaultdict(list)
            for string, (value, weight) in strings.items():
                for letters, term, entry in moves[string & mask]:
                    reached[string & ~mask | letters].append((value, term and first + term, weight * entry))
            if len(reached) > MOST_STRINGS:
                return None
            strings = {}
            for string, ways in reached.items():
                if len(ways) == 1 and not ways[0][1]:
                    strings[string] = ways[0][0], ways[0][2]
                else:
                    lines += [(count, *way) for way in ways]
                    strings[string], count = (count, 1.0), count + 1
        low = (4**template.n_qubits - 1) // 3
        lines += [(number, v, 0, w) for s, (v, w) in strings.items() if not (s ^ s >> 1) & low]  # I and Z.
    return _pruned(lines, list(waves), len(observables))


@lru_cache(maxsize=4096)
def _moves(matrices: bytes, qubits: tuple[int, ...]) -> tuple[int, dict[int, list[Way]]]:
    """The qubits' bits, and for their letters after a transfer: letters before it, its term and entry."""
    size = 4 ** len(qubits)
    terms = np.frombuffer(matrices).reshape(-1, size, size)
    letters = [sum((i >> 2 * k & 3) << 2 * q for k, q in enumerate(reversed(qubits))) for i in range(size)]
    moves: dict[int, list[Way]] = {after: [] for after in letters}
    for term, after, before in np.argwhere(abs(terms) > _ROUNDING).tolist():
        moves[letters[after]].append((letters[before], term, float(terms[term, after, before])))
    return letters[-1], moves


def _pruned(lines: list[tuple[int, int, int, float]], waves: list[Wave], n_means: int) -> Paths:
    """Keep only the lines, values and waves that lead to a mean."""
    values, used, kept = {value: value for value in range(n_means + 1)}, dict[Wave, int](), []
    for target, source, factor, weight in reversed(lines):
        if target in values:
            wave, sine = divmod(factor - 1, 2)
            own = factor and 2 * used.setdefault(waves[wave], len(used)) + 1 + sine
            kept.append((values[target], values.setdefault(source, len(values)), own, weight))
    table = np.array(kept[::-1]).reshape(-1, 4)
    return Paths(table[:, :3].astype(np.uint32), table[:, 3].copy(), tuple(used), len(values), n_means)


@dataclass(frozen=True, eq=False)
class PathSet:
    """The paths of many cones, which share the cosines and sines of one template's columns."""

    programs: list[tuple[Paths, np.ndarray, np.ndarray]]
    """Paths and, for each cone that has them, the shared factor for each of its own, and its observables."""
    columns: np.ndarray
    rates: np.ndarray

    @classmethod
    def of(cls, cones: Sequence[tuple[Paths, Sequence[int], Sequence[int]]]) -> "PathSet":
        """From each cone's paths, columns and observables."""
        waves: dict[Wave, int] = {}
        alike: dict[Paths, tuple[list, list]] = defaultdict(lambda: ([], []))
        for own, columns, owners in cones:
            numbers = [waves.setdefault((columns[column], rate), len(waves)) for column, rate in own.waves]
            alike[own][0].append([0, *(2 * number + term for number in numbers for term in (1, 2))])
            alike[own][1].append(owners)
        programs = [(own, np.array(factors), np.array(owners)) for own, (factors, owners) in alike.items()]
        return cls(programs, np.array([c for c, _ in waves], np.intp), np.array([r for _, r in waves], float))

    @property
    def products(self) -> int:
        return sum(len(own.lines) * len(factors) for own, factors, _ in self.programs)

    @property
    def row_bytes(self) -> int:
        held = ((own.n_values + own.n_means + 3) * len(factors) for own, factors, _ in self.programs)
        return 8 * (5 * len(self.columns) + 1 + max(held, default=0))

    def compiles(self, rows: int, device: Device) -> bool:
        return device.compiles(rows * self.products)

    def multiply(self, out: np.ndarray, angles: np.ndarray, device: Device, workspace: Workspace) -> None:
        """Multiply `out`, `(observables, rows)`, by the means. Always in double precision."""
        xp, compiled = device.xp, self.compiles(len(angles), device)
        work = len(angles) * (self.products + _PRODUCTS_A_WAVE * len(self.columns))
        threads = thread_count() if compiled and work > _THREADED_PRODUCTS else 1
        room = workspace.memory_bytes // (threads * self.row_bytes)
        most = 128 if compiled else max(_TILE_BYTES[device.name] // self.row_bytes, 32)
        apart = [len(np.unique(owners)) == owners.size for _, _, owners in self.programs]

        def tile(rows: slice) -> float:
            phases = xp.asarray(angles[rows].T[self.columns] * self.rates[:, None])
            factors = xp.ones((2 * len(phases) + 1, phases.shape[1]))
            factors[1::2], factors[2::2] = xp.cos(phases), xp.sin(phases)
            for (own, shared, owners), distinct in zip(self.programs, apart, strict=True):
                means = (_compiled_means if compiled else _array_means)(own, shared, factors, device)
                if distinct:
                    out[owners, rows] *= means
                else:  # Two pieces of one cone.
                    np.multiply.at(out[:, rows], owners, means)
            return phases.shape[1] / len(angles)

        with team(threads) as each_of:
            for share in each_of(tile, spans(len(angles), min(room, most))):
                workspace.advance(share)


def _array_means(own: Paths, shared: np.ndarray, factors: Array, device: Device) -> np.ndarray:
    values, places = (
        device.xp.zeros((own.n_values, len(shared), factors.shape[1])),
        device.xp.asarray(shared.T),
    )
    values[0] = 1
    for (target, source, factor), weight in zip(own.lines.tolist(), own.weights.tolist(), strict=True):
        values[target] += weight * values[source] * factors[places[factor]]
    return device.to_host(values[1 : own.n_means + 1]).transpose(1, 0, 2)


def _compiled_means(own: Paths, shared: np.ndarray, factors: np.ndarray, device: Device) -> np.ndarray:
    from qkcore.native import loops

    means, values = (
        np.empty((len(shared), own.n_means, factors.shape[1])),
        np.empty((own.n_values, factors.shape[1])),
    )
    loops.path_sums(own.lines, own.weights, shared, factors, values, means)
    return means
