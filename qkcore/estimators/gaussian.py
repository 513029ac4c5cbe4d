"""Gaussian-process regression and classification. The kernel is used as given, and is not optimised."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.linalg import LinAlgError, cholesky
from scipy.linalg.lapack import dtrtri
from scipy.special import log_ndtr, logsumexp
from scipy.stats import kstwobign
from sklearn.gaussian_process import GaussianProcessClassifier, kernels

from qkcore.errors import InputError, check_count, check_positive
from qkcore.estimators.base import KernelEstimator
from qkcore.estimators.classification import Classifier, decided
from qkcore.estimators.regression import RidgeRegressor
from qkcore.estimators.sampling import entry_error, trusted_power
from qkcore.execution.plan import total
from qkcore.kernels import Kernel, Plan

# A logistic variable is a normal one whose standard deviation is twice a Kolmogorov variable.
_WIDTHS = np.linspace(0.5, 8, 60)


class _Posterior(KernelEstimator):
    """The latent variance at x is amplitude · (k(x, x) − kᵀ(K + P⁻¹)⁻¹k), for observations of precision P.

    `_solve` sets `amplitude_`, and `_precisions`, which is `(rows, outputs)` or has one column for all.
    """

    amplitude_: np.ndarray
    _precisions: np.ndarray
    _solver_matrices = 5
    _fitted_arrays: ClassVar[tuple[str, ...]] = ("amplitude_", "whiteners_")

    def _learn(self, X: np.ndarray, y: Any, weights: np.ndarray | None) -> np.ndarray:
        support, result = super()._learn(X, y, weights), self.kernel_result_
        # Shot noise in k would add to kᵀ(K + P⁻¹)⁻¹k, and so pass for certainty.
        trust = trusted_power(result, 0) if entry_error(result) else None
        self.whiteners_ = np.empty((self._precisions.shape[1], len(X), len(X)))
        for whitener, root in zip(self.whiteners_, np.sqrt(self._precisions.T), strict=True):
            scaled = result.matrix * np.outer(root, root)
            scaled.flat[:: len(X) + 1] += 1
            try:
                factor = cholesky(scaled.T, lower=True, overwrite_a=True)
            except LinAlgError:
                raise InputError(
                    'A Gaussian process needs a positive semi-definite kernel. Set psd="auto" in the kernel.'
                ) from None
            np.multiply(dtrtri(factor, lower=True, overwrite_c=True)[0], root, out=whitener)
            if trust is not None:
                whitener[:] = whitener @ trust
        return support

    def _moments(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The latent means and variances, each `(rows, outputs)`."""
        means, variances = [], []
        for rows in self._batches(self._new_rows(X), len(self.support_)):
            block, prior = self._block(rows), self.kernel_.diagonal(rows)
            explained = np.column_stack([np.square(block @ w.T).sum(axis=1) for w in self.whiteners_])
            means.append(self._weigh(block))
            variances.append(self.amplitude_ * (prior[:, None] - explained).clip(0))
        return np.vstack(means), np.vstack(variances)

    def _plan_prediction(self, kernel: Kernel, X: np.ndarray, support: np.ndarray) -> Plan:
        priors = total(kernel.plan_diagonal(rows) for rows in self._batches(X, len(support)))
        return super()._plan_prediction(kernel, X, support) + priors


@dataclass(eq=False, repr=False)
class QGPR(RidgeRegressor, _Posterior, name="gpr"):
    """Gaussian-process regression, in which the targets have the covariance amplitude · (K + alpha·I)."""

    alpha: float = 0.1
    _: KW_ONLY
    amplitude: float | Literal["fit"] = 1.0
    """"fit" takes the likeliest one. It scales the standard deviations, and leaves the means as they are."""

    study_defaults: ClassVar = {"normalize_y": True, "amplitude": "fit"}
    _solver_matrices = _Posterior._solver_matrices

    def solver(self) -> Any:
        if self.amplitude != "fit":
            check_positive('amplitude, unless it is "fit",', self.amplitude)
        return super().solver()

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """With `return_std`, also the standard deviation of the function, without an observation's noise."""
        if not return_std:
            return super().predict(X)
        mean, variance = self._moments(X)
        return self._outcome(mean), self._outcome(np.sqrt(variance) * self.y_scale_)

    def _regress(self, matrix: np.ndarray, Y: np.ndarray, weights: Any) -> tuple[np.ndarray, Any]:
        coefficients, intercept = super()._regress(matrix, Y, weights)
        likeliest = (Y * coefficients).mean(axis=0)
        self.amplitude_ = likeliest if self.amplitude == "fit" else np.array([self.amplitude])
        self._precisions = np.full((len(Y), 1), 1 / self.alpha)
        return coefficients, intercept


class _Precomputed(kernels.Kernel):
    """Hands scikit-learn the matrix that it was given in place of rows."""

    def __init__(self) -> None:
        """It has no parameters."""

    def __call__(self, X: np.ndarray, Y: Any = None, eval_gradient: bool = False) -> np.ndarray:
        return X

    def diag(self, X: np.ndarray) -> np.ndarray:
        return X.diagonal()

    def is_stationary(self) -> bool:
        return False


@dataclass(eq=False, repr=False)
class QGPC(Classifier, _Posterior, name="gpc"):
    """scikit-learn's `GaussianProcessClassifier` on amplitude · K: Laplace's approximation, one against rest.

    With more than two classes, `predict_precomputed` lacks k(x, x), and picks the largest latent mean.
    """

    amplitude: float = 1.0
    _: KW_ONLY
    max_iter_predict: int = 100

    search: ClassVar = {"amplitude": (3.0, 30.0, 300.0)}

    def solver(self) -> GaussianProcessClassifier:
        check_positive("amplitude", self.amplitude)
        return GaussianProcessClassifier(
            _Precomputed(),
            optimizer=None,
            max_iter_predict=check_count("max_iter_predict", self.max_iter_predict),
            copy_X_train=False,
        )

    def _solve(self, matrix: np.ndarray, y: Any, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        self.classes_, self.amplitude_ = np.unique(y), np.array([self.amplitude])
        positive, covariance = (
            self.classes_[1:] if len(self.classes_) == 2 else self.classes_,
            self.amplitude * matrix,
        )
        binary = [self.solver().fit(covariance, y == label).base_estimator_ for label in positive]
        self._precisions = self.amplitude * np.column_stack([one.W_sr_**2 for one in binary])
        coefficients = self.amplitude * np.column_stack([one.y_train_ - one.pi_ for one in binary])
        return coefficients, np.zeros(len(binary))

    def predict(self, X: Any) -> np.ndarray:
        if len(getattr(self, "classes_", ())) <= 2:  # The sign of the mean decides, whatever the variance.
            return super().predict(X)
        return decided(self.classes_, self.decision_function(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of `classes_[1]` or, for more than two classes, each one's log-probability."""
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        mean, variance = self._moments(X)
        if len(self.classes_) == 2:
            mean = np.hstack([-mean, mean])
        logs = np.full(mean.shape, -np.inf)
        for width, density in zip(_WIDTHS, kstwobign.pdf(_WIDTHS / 2), strict=True):
            logs = np.logaddexp(logs, np.log(density) + log_ndtr(mean / np.sqrt(variance + width**2)))
        return logs - logsumexp(logs, axis=1, keepdims=True)
