"""A kernel as a function of the values that are trained."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qkcore.circuit import Circuit, Expr, x
from qkcore.circuit.derivatives import derivatives
from qkcore.circuit.evaluation import evaluate
from qkcore.circuit.expr import call
from qkcore.errors import InputError, check_choice
from qkcore.kernels import QuantumKernel
from qkcore.maps import as_feature_map


@dataclass(frozen=True)
class Model:
    """The trained values θ enter as further features, so a backend compiles one circuit for all steps.

    θ holds the parameters t and then the bandwidth's logarithm, where each is trained.
    """

    kernel: QuantumKernel
    circuit: Circuit
    n_features: int
    start: np.ndarray
    trains_bandwidth: bool

    @classmethod
    def of(cls, kernel: QuantumKernel, n_features: int, trained: tuple[str, ...]) -> "Model":
        for name in trained:
            check_choice("thing to train", name, ("parameters", "bandwidth"))
        feature_map, values = as_feature_map(kernel.feature_map), kernel.parameter_values(n_features)
        start = list(values) if "parameters" in trained else []
        t: list[Any] = [x[n_features + i] for i in range(len(start))] or list(values)
        scale: Any = feature_map.bandwidth
        if "bandwidth" in trained:
            scale = call("exp", x[n_features + len(start)])
            start.append(np.log(feature_map.bandwidth))
        if not start:
            raise InputError("There is nothing to train: the map has no t[i]. Train its bandwidth instead.")
        plain = feature_map.__sklearn_clone__().set_params(bandwidth=1.0).circuit(n_features)
        circuit = plain.substitute(x=[scale * x[i] for i in range(n_features)], t=t)
        return cls(kernel, circuit, n_features, np.array(start, dtype=float), "bandwidth" in trained)

    def rows(self, X: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return np.hstack([X, np.tile(theta, (len(X), 1))])

    def on(self, circuit: Circuit) -> Any:
        """The kernel, with its backend and budget, on another circuit."""
        return self.kernel.__sklearn_clone__().set_params(feature_map=circuit, parameters=None)

    def chain(self, angles: tuple[Expr, ...], rows: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """∂L/∂θ from ∂L/∂angles on each row."""
        columns, features, exprs = zip(*derivatives(angles, self.n_features), strict=True)
        terms = (slopes[:, columns] * evaluate(exprs, rows)).sum(axis=0)
        return np.bincount(np.array(features) - self.n_features, terms, len(self.start))

    def trained(self, theta: np.ndarray) -> QuantumKernel:
        kernel = self.kernel.__sklearn_clone__()
        if self.trains_bandwidth:
            kernel.feature_map = as_feature_map(kernel.feature_map).set_params(
                bandwidth=float(np.exp(theta[-1]))
            )
        if len(values := theta[: len(theta) - self.trains_bandwidth]):
            kernel.parameters = values.tolist()
        return kernel
