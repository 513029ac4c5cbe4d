"""Maps that rotate each qubit by a feature, and then perhaps each pair by a function of two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import log, pi

from qkcore.circuit import Circuit, Expr, Gate
from qkcore.circuit.expr import substitute
from qkcore.circuit.limits import MAX_QUBITS
from qkcore.circuit.parse import parse
from qkcore.errors import InputError, check_choice, check_count, check_number
from qkcore.maps.base import FeatureMap, on_all, repeat, rotation_gate
from qkcore.maps.entanglement import Entanglement, count_coupled, coupled


@dataclass(eq=False, repr=False)
class Angle(FeatureMap):
    """One rotation for each feature, after H if `hadamard`."""

    rotation: str = "Y"
    hadamard: bool = False

    def build(self, x: Sequence[Expr]) -> Circuit:
        name = rotation_gate(self.rotation)
        if name == ("rx" if self.hadamard else "rz"):
            raise InputError(
                f"With hadamard={self.hadamard}, a rotation about {self.rotation} only changes the global "
                "phase, so every entry would be 1. Change hadamard or the rotation."
            )
        start = on_all("h", len(x)) if self.hadamard else []
        return Circuit(len(x), [*start, *(Gate(name, [q], feature) for q, feature in enumerate(x))])


@dataclass(eq=False, repr=False)
class IQP(FeatureMap):
    """H on all, then `reps` times: rz(x_i), rzz(x_i·x_j) on pairs, and H on all.

    With more qubits than features, the features repeat cyclically.
    """

    n_qubits: int | None = None
    reps: int = 1
    entanglement: Entanglement = "full"

    def build(self, x: Sequence[Expr]) -> Circuit:
        n = len(x) if self.n_qubits is None else check_count("n_qubits", self.n_qubits, 1, MAX_QUBITS)
        if n < len(x):
            raise InputError(f"IQP needs a qubit for each of the {len(x)} features, not {n}. Raise n_qubits.")
        v = [x[q % len(x)] for q in range(n)]

        def layer() -> Iterator[Gate]:
            yield from (Gate("rz", [q], v[q]) for q in range(n))
            yield from (Gate("rzz", [i, j], v[i] * v[j]) for i, j in coupled(self.entanglement, n))
            yield from on_all("h", n)

        layers = repeat(n, layer(), 2 * n + count_coupled(self.entanglement, n), self.reps)
        return Circuit(n, chain(on_all("h", n), layers))


PAIR_FUNCTIONS = {
    "jha": "pi / ((1 + cos(x[0])) * (1 + cos(x[1])))",
    "product": "pi * x[0] * x[1]",
    "complement": "pi / 2 * (1 - x[0]) * (1 - x[1])",
    "gaussian": f"exp((x[0] - x[1]) ** 2 * {log(pi) / 8})",
    "secant": "pi / (3 * cos(x[0]) * cos(x[1]))",
    "cosine": "pi * cos(x[0]) * cos(x[1])",
}
"""The first is from Jha et al. (2026), and the others are from Suzuki et al. (2020)."""


@dataclass(eq=False, repr=False)
class Nonlinear(FeatureMap):
    """`reps` times: H on all, a rotation by α·x_i, and rzz(α·φ(x_i, x_j)) on pairs.

    `function` is φ: a key of `PAIR_FUNCTIONS`, or angle text over x[0] and x[1].
    """

    function: str = "jha"
    rotation: str = "Y"
    alpha: float = 2.0
    reps: int = 2
    entanglement: Entanglement = "full"

    def build(self, x: Sequence[Expr]) -> Circuit:
        check_number("alpha", self.alpha)
        if "[" not in str(self.function):
            check_choice("pair function", self.function, PAIR_FUNCTIONS)
        phi = parse(PAIR_FUNCTIONS.get(self.function, self.function))
        if phi.n_features > 2:
            raise InputError(f"The pair function {self.function!r} can read only x[0] and x[1].")

        def angle(pair: tuple[int, ...]) -> Expr:
            return substitute([phi], lambda leaf: x[pair[int(leaf.value)]] if leaf.op == "x" else leaf)[0]

        n, rotation = len(x), rotation_gate(self.rotation)

        def layer() -> Iterator[Gate]:
            yield from on_all("h", n)
            yield from (Gate(rotation, [q], self.alpha * feature) for q, feature in enumerate(x))
            yield from (Gate("rzz", pair, self.alpha * angle(pair)) for pair in coupled(self.entanglement, n))

        return repeat(n, layer(), 2 * n + count_coupled(self.entanglement, n), self.reps)
