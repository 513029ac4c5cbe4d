"""The one-class SVM and kernel PCA."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OutlierMixin, TransformerMixin
from sklearn.decomposition import KernelPCA
from sklearn.svm import OneClassSVM

from qkcore.errors import InputError, check_count, check_positive
from qkcore.estimators.base import KernelEstimator, Predictor
from qkcore.estimators.svc import SupportVectors


@dataclass(eq=False, repr=False)
class QOneClassSVM(OutlierMixin, Predictor, SupportVectors, name="one_class_svm"):
    """scikit-learn's `OneClassSVM` on a quantum kernel. It predicts −1 for an outlier and 1 otherwise."""

    nu: float = 0.5
    """About the share of training rows that end up as outliers."""

    task = "outliers"
    study_defaults = {"nu": 0.1}  # noqa: RUF012

    def solver(self) -> OneClassSVM:
        if check_positive("nu", self.nu) >= 1:
            raise InputError(f"nu is a share of the rows, between 0 and 1, not {self.nu:g}.")
        return OneClassSVM(nu=self.nu, **self._libsvm_options())

    def decision_function(self, X: Any) -> np.ndarray:
        """Negative for an outlier."""
        return self._sums(X)[:, 0]

    def score_samples(self, X: Any) -> np.ndarray:
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> float:
        return -float(self.intercept_[0])

    def _solve(self, matrix: np.ndarray, y: Any, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        return self._one_output(matrix, None, weights)

    def _outcome(self, sums: np.ndarray) -> np.ndarray:
        return np.where(sums[:, 0] < 0, -1, 1)


@dataclass(eq=False, repr=False)
class QKernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator, name="kernel_pca"):
    """scikit-learn's `KernelPCA` on a quantum kernel."""

    n_components: int = 2

    task = "embedding"
    _solver_matrices = 2
    _fitted_arrays = ("eigenvalues_",)

    def solver(self) -> KernelPCA:
        count = check_count("n_components", self.n_components)
        return KernelPCA(count, kernel="precomputed", random_state=0)

    def transform(self, X: Any) -> np.ndarray:
        return self._sums(X)

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """From the repaired training matrix, so that it is not run again."""
        return self.fit(X, y).training_predictions()

    @property
    def _n_features_out(self) -> int:
        return len(self.intercept_)

    def _solve(self, matrix: np.ndarray, y: Any, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        pca = self.solver().fit(matrix.copy())  # It centres the very matrix that it is given.
        self.eigenvalues_ = pca.eigenvalues_
        axes = pca.eigenvectors_ / np.sqrt(np.where(self.eigenvalues_ > 0, self.eigenvalues_, np.inf))
        # Centring is linear in a row's entries, so it folds into the coefficients and the intercept.
        coefficients = axes - axes.mean(axis=0)
        return coefficients, -matrix.mean(axis=0) @ coefficients

    def _outcome(self, sums: np.ndarray) -> np.ndarray:
        return sums
