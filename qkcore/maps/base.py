"""The contract of a feature map."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

import numpy as np

from qkcore.circuit import Circuit, Expr, Gate, x
from qkcore.circuit.limits import MAX_QUBITS, MAX_REPS, check_gate_count
from qkcore.errors import InputError, check_count, check_positive
from qkcore.params import Parameterized


@dataclass(eq=False, repr=False)
class FeatureMap(Parameterized, ABC):
    """Turns a row into a circuit. A subclass is a dataclass of its settings that implements `build`."""

    bandwidth: float = field(default=1.0, kw_only=True)
    """Multiplies every feature. A smaller one makes rows look more alike."""

    @abstractmethod
    def build(self, x: Sequence[Expr]) -> Circuit:
        """The circuit for the features `x`, which already hold the bandwidth."""

    def circuit(self, n_features: int) -> Circuit:
        """The circuit for rows of that width."""
        check_count("The number of features", n_features, 1, MAX_QUBITS)
        check_positive("bandwidth", self.bandwidth)
        return _build(_Settings((type(self), _frozen(self.get_params(deep=False))), self), n_features)

    def fitted(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        """A map whose settings hold whatever it learns from training rows. Most learn nothing."""
        return self

    def initial_parameters(self, count: int) -> np.ndarray | None:
        """Values for the circuit's `count` trainable parameters, if the map has defaults."""
        return None


@dataclass(frozen=True)
class _Settings:
    """A map that compares by the values of its settings, so that clones share one circuit."""

    key: Any
    feature_map: FeatureMap = field(compare=False)


@lru_cache(maxsize=32)
def _build(settings: _Settings, n_features: int) -> Circuit:
    feature_map = settings.feature_map
    return feature_map.build([feature_map.bandwidth * x[i] for i in range(n_features)])


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return tuple((key, _frozen(item)) for key, item in value.items())
    if isinstance(value, np.ndarray):
        return _frozen(value.tolist())
    if isinstance(value, list | tuple | set):
        return tuple(map(_frozen, value))
    return type(value), value


def check_layers(size: int, reps: int) -> None:
    """Refuse too many layers of `size` gates before any is built, since a million gates take seconds."""
    check_gate_count(size * check_count("reps", reps, 1, MAX_REPS))


def repeat(n_qubits: int, layer: Iterable[Gate], size: int, reps: int) -> Circuit:
    """The circuit that runs `layer`, which yields `size` gates, `reps` times."""
    check_layers(size, reps)
    return Circuit(n_qubits, tuple(layer) * reps)


def on_all(name: str, n_qubits: int) -> list[Gate]:
    return [Gate(name, [q]) for q in range(n_qubits)]


def rotation_gate(axis: str) -> str:
    if str(axis).lower() not in ("x", "y", "z"):
        raise InputError(f"rotation must be 'X', 'Y' or 'Z', not {axis!r}.")
    return f"r{axis.lower()}"


@dataclass(eq=False, repr=False)
class Custom(FeatureMap):
    """Any gate list over `x[i]` and `t[i]`, with a bandwidth."""

    gates: Circuit

    def build(self, x: Sequence[Expr]) -> Circuit:
        if not isinstance(self.gates, Circuit):
            raise InputError(
                f"A feature map is one of qk.maps or a qk.Circuit, not {type(self.gates).__name__}. "
                "Convert an SDK's circuit with qk.from_native."
            )
        if len(x) != self.gates.n_features:
            raise InputError(
                f"The circuit reads {self.gates.n_features} features, but the data has {len(x)} columns. "
                "Give it exactly the columns that it reads."
            )
        return self.gates if self.bandwidth == 1 else self.gates.substitute(x=x)


def as_feature_map(feature_map: FeatureMap | Circuit) -> FeatureMap:
    return feature_map if isinstance(feature_map, FeatureMap) else Custom(feature_map)
