"""The Pauli-evolution maps of Havlíček et al. (2019), with Qiskit's arguments and defaults."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from math import pi
from operator import mul

import numpy as np

from qkcore.circuit import Circuit, Expr, Gate
from qkcore.errors import InputError, check_number
from qkcore.maps.base import FeatureMap, on_all, repeat
from qkcore.maps.entanglement import Entanglement, count_coupled, coupled


@dataclass(eq=False, repr=False)
class Pauli(FeatureMap):
    """H on all, then exp(−iαφ_S P_S/2) for each string P and group S of qubits, `reps` times.

    φ is x_i on one qubit and Π(π − x_i) on several. As in Qiskit, `paulis` are read right to left.
    """

    reps: int = 2
    entanglement: Entanglement = "full"
    paulis: Sequence[str] = ("Z", "ZZ")
    alpha: float = 2.0

    def build(self, x: Sequence[Expr]) -> Circuit:
        strings = [self.paulis] if isinstance(self.paulis, str) else self.paulis
        if not (np.iterable(strings) and all(re.fullmatch("[IXYZ]+", str(p).upper()) for p in strings)):
            raise InputError(f"paulis must be strings of I, X, Y and Z, such as 'ZZ', not {self.paulis!r}.")
        return _evolution(x, strings, self.entanglement, self.alpha, self.reps)


@dataclass(eq=False, repr=False)
class ZZ(FeatureMap):
    """`Pauli` with the strings Z and ZZ."""

    reps: int = 2
    entanglement: Entanglement = "full"
    alpha: float = 2.0

    def build(self, x: Sequence[Expr]) -> Circuit:
        return _evolution(x, ["Z", "ZZ"], self.entanglement, self.alpha, self.reps)


@dataclass(eq=False, repr=False)
class Z(FeatureMap):
    """`Pauli` with the string Z alone, so nothing is entangled."""

    reps: int = 2
    alpha: float = 2.0

    def build(self, x: Sequence[Expr]) -> Circuit:
        return _evolution(x, ["Z"], "full", self.alpha, self.reps)


def _evolution(
    x: Sequence[Expr], paulis: Sequence[str], edges: Entanglement, alpha: float, reps: int
) -> Circuit:
    check_number("alpha", alpha)
    size = len(x) + sum(count_coupled(edges, len(x), len(p)) for p in paulis if p.strip("Ii"))
    return repeat(len(x), _layer(x, paulis, edges, alpha), size, reps)


def _layer(x: Sequence[Expr], paulis: Sequence[str], edges: Entanglement, alpha: float) -> Iterator[Gate]:
    yield from on_all("h", len(x))
    shifted = [pi - feature for feature in x]
    for string in paulis:
        for group in coupled(edges, len(x), len(string)):
            acting = {q: p for q, p in zip(group, string.lower()[::-1], strict=True) if p != "i"}
            if acting:
                phi = x[group[0]] if len(group) == 1 else reduce(mul, (shifted[q] for q in group))
                yield Gate("r" + "".join(acting.values()), acting, alpha * phi)
