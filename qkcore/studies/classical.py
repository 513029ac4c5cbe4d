"""The RBF kernel in qkcore's form, so that every model has a classical twin."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from qkcore.estimators import KernelEstimator, NystroemClassifier, NystroemRegressor
from qkcore.estimators.linear import OnProjections
from qkcore.kernels import Kernel, KernelResult, Plan
from qkcore.kernels.outer import Outer


@dataclass(eq=False, repr=False)
class RBF(Kernel):
    """exp(−‖bandwidth · (x − y)‖² / features)."""

    bandwidth: float = 1.0

    def __call__(self, X: Any, Y: Any = None) -> np.ndarray:
        outer = Outer("rbf", self.bandwidth**2 / X.shape[1], 1.5, {})
        return outer(X, X if Y is None else Y)

    def evaluate(self, X: Any, Y: Any = None) -> KernelResult:
        matrix = self(X, Y)
        return KernelResult(matrix, matrix, np.broadcast_to(0.0, matrix.shape), None, {}, 0, np.empty(0))

    def plan(self, X: Any, Y: Any = None) -> Plan:
        return Plan(0, 0, 0, 8 * len(X) * len(X if Y is None else Y), "classical")

    def check_budget(self, plan: Plan) -> None:
        """It spends nothing."""

    def fitted(self, X: Any, y: Any = None) -> Self:
        return self.__sklearn_clone__()

    def rehearsal(self, X: Any = None) -> Self:
        return self.__sklearn_clone__()


def on_rbf(estimator: KernelEstimator, bandwidth: float = 1.0, **settings: Any) -> KernelEstimator:
    """The same model on the RBF kernel. That has no projected features, so landmarks take their place."""
    cls: Any = type(estimator)
    if isinstance(estimator, OnProjections):
        cls = NystroemClassifier if estimator.task == "classification" else NystroemRegressor
    return cls(**estimator.get_params(deep=False) | settings | {"kernel": RBF(bandwidth)})
