"""Support vector regression and kernel ridge regression."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVR

from qkcore.errors import check_positive
from qkcore.estimators.base import Predictor, Weighted
from qkcore.estimators.svc import SupportVectors


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, Predictor):
    normalize_y: bool = False
    """Whether the solver sees y with mean 0 and variance 1. Predictions are in y's own unit."""

    task = "regression"
    study_defaults: ClassVar = {"normalize_y": True}
    _fitted_arrays: ClassVar[tuple[str, ...]] = ("y_shape_", "y_scale_")

    @abstractmethod
    def _regress(self, matrix: np.ndarray, Y: np.ndarray, weights: Any) -> tuple[np.ndarray, Any]:
        """As `_solve`, for targets of the shape `(rows, outputs)`."""

    def _solve(self, matrix: np.ndarray, y: Any, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        Y, self.y_shape_ = y.reshape(len(y), -1), np.array(y.shape[1:], dtype=int)
        mean, self.y_scale_ = np.zeros(Y.shape[1]), np.ones(Y.shape[1])
        if self.normalize_y:
            mean = np.average(Y, axis=0, weights=weights)
            spread = np.sqrt(np.average((Y - mean) ** 2, axis=0, weights=weights))
            self.y_scale_ = np.where(np.ptp(Y, axis=0) > 0, spread, 1)
        coefficients, intercept = self._regress(matrix, (Y - mean) / self.y_scale_, weights)
        return coefficients * self.y_scale_, intercept * self.y_scale_ + mean

    def _outcome(self, sums: np.ndarray) -> np.ndarray:
        return sums.reshape(len(sums), *self.y_shape_)


@dataclass(eq=False, repr=False)
class QSVR(Regressor, SupportVectors, name="svr"):
    """scikit-learn's `SVR` on a quantum kernel."""

    C: float = 1.0
    _: KW_ONLY
    epsilon: float = 0.1

    search: ClassVar = {"C": (0.1, 1.0, 10.0, 100.0)}

    def solver(self) -> SVR:
        epsilon = 0.0 if self.epsilon == 0 else check_positive("epsilon", self.epsilon)
        return SVR(C=check_positive("C", self.C), epsilon=epsilon, **self._libsvm_options())

    def _regress(self, matrix: np.ndarray, Y: np.ndarray, weights: Any) -> tuple[np.ndarray, Any]:
        return self._one_output(matrix, Y[:, 0], weights)


@dataclass(eq=False, repr=False)
class RidgeRegressor(MultiOutputMixin, Regressor):
    """The coefficients are (K + alpha·I)⁻¹y."""

    alpha: float = 1.0

    search: ClassVar = {"alpha": (1.0, 0.1, 0.01, 0.001)}
    _solver_matrices = 2

    def solver(self) -> KernelRidge:
        return KernelRidge(check_positive("alpha", self.alpha), kernel="precomputed")

    def _regress(self, matrix: np.ndarray, Y: np.ndarray, weights: Any) -> tuple[np.ndarray, Any]:
        # It adds alpha and the weights to the very matrix that it is given.
        return self.solver().fit(matrix.copy(), Y, weights).dual_coef_, 0.0


class QKernelRidge(RidgeRegressor, Weighted, name="kernel_ridge"):
    """scikit-learn's `KernelRidge` on a quantum kernel, for one target or several."""
