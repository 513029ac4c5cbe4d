"""Maps with trainable parameters. Each has starting values, so it also works untrained."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from qkcore.circuit import Circuit, Expr, Gate, t
from qkcore.circuit.expr import call
from qkcore.circuit.limits import MAX_QUBITS
from qkcore.errors import InputError, check_count
from qkcore.maps.base import FeatureMap, check_layers
from qkcore.maps.entanglement import Entanglement, count_coupled, coupled


@dataclass(eq=False, repr=False)
class Covariant(FeatureMap):
    """Glick et al. (arXiv:2105.03406): ry(t) on all, cz on a graph, then rz(−2x_{2q+1}) and rx(−2x_{2q}).

    If `shared`, all qubits have one t. It starts at π/2, which gives the graph state.
    """

    entanglement: Entanglement = "linear"
    shared: bool = True

    def build(self, x: Sequence[Expr]) -> Circuit:
        n, odd = divmod(len(x), 2)
        if odd:
            raise InputError(
                f"Covariant takes two features a qubit, but the data has {len(x)}. Add or drop one."
            )
        check_layers(3 * n + count_coupled(self.entanglement, n), 1)
        gates = [Gate("ry", [q], t[0 if self.shared else q]) for q in range(n)]
        gates += [Gate("cz", edge) for edge in coupled(self.entanglement, n)]
        gates += [Gate(name, [q], -2 * x[2 * q + k]) for q in range(n) for name, k in (("rz", 1), ("rx", 0))]
        return Circuit(n, gates)

    def initial_parameters(self, count: int) -> np.ndarray:
        return np.full(count, np.pi / 2)


@dataclass(eq=False, repr=False)
class HardwareEfficient(FeatureMap):
    """`reps` layers of: ry(t) and rz(t) on each qubit, every feature as a rotation, and cz on pairs.

    Features go round the qubits, about X, then Y, then Z. The t start at random, from `seed`.
    """

    n_qubits: int | None = None
    reps: int = 2
    entanglement: Entanglement = "linear"
    seed: int = 0

    def build(self, x: Sequence[Expr]) -> Circuit:
        return _reuploading(self, x, ("ry", "rz"), lambda feature, _: feature)

    def initial_parameters(self, count: int) -> np.ndarray:
        # RandomState's stream is frozen, so a saved model keeps its parameters.
        return np.random.RandomState(check_count("seed", self.seed, 0, 2**32 - 1)).uniform(
            -np.pi, np.pi, count
        )


@dataclass(eq=False, repr=False)
class Chebyshev(FeatureMap):
    """`reps` layers of: ry(t) on each qubit, every feature as a rotation by t·arccos(x), and cz on pairs.

    Features must lie in [−1, 1], unless `clip` moves them there. Every t starts at 1.
    """

    n_qubits: int | None = None
    reps: int = 2
    entanglement: Entanglement = "linear"
    clip: bool = False

    def build(self, x: Sequence[Expr]) -> Circuit:
        def arccos(v: Expr) -> Expr:
            room = 1 - v**2
            return (
                call("arctan2", call("sqrt", (room + abs(room)) / 2), v) if self.clip else call("arccos", v)
            )

        return _reuploading(self, [arccos(v) for v in x], ("ry",), lambda angle, fresh: next(fresh) * angle)

    def initial_parameters(self, count: int) -> np.ndarray:
        return np.ones(count)


def _reuploading(
    settings: HardwareEfficient | Chebyshev,
    x: Sequence[Expr],
    trained: Sequence[str],
    encode: Callable[[Expr, Iterator[Expr]], Expr],
) -> Circuit:
    n = len(x) if settings.n_qubits is None else check_count("n_qubits", settings.n_qubits, 1, MAX_QUBITS)
    check_layers(n * len(trained) + max(n, len(x)) + count_coupled(settings.entanglement, n), settings.reps)
    fresh = (t[i] for i in count())

    def gates() -> Iterator[Gate]:
        for _ in range(settings.reps):
            yield from (Gate(name, [q], next(fresh)) for q in range(n) for name in trained)
            for k in range(max(n, len(x))):
                yield Gate(("rx", "ry", "rz")[k // n % 3], [k % n], encode(x[k % len(x)], fresh))
            yield from (Gate("cz", edge) for edge in coupled(settings.entanglement, n))

    return Circuit(n, gates())
