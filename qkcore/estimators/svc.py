"""The support vector classifier."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from qkcore.errors import InputError, check_count, check_positive
from qkcore.estimators.base import KernelEstimator
from qkcore.kernels import QuantumKernel


class QSVC(ClassifierMixin, KernelEstimator, name="svc"):
    """scikit-learn's `SVC` on a quantum kernel, for two or more classes.

    The other parameters are `SVC`'s. With more than two classes there is one output for each pair of
    classes, in `SVC`'s order, and a tie in their votes goes to the larger decision value.
    """

    search: ClassVar = {"C": (0.1, 1.0, 10.0, 100.0)}
    _fitted_arrays = (*KernelEstimator._fitted_arrays, "classes_")

    def __init__(
        self,
        kernel: QuantumKernel,
        C: float = 1.0,
        *,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        tol: float = 1e-3,
        max_iter: int = -1,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter

    def solver(self) -> SVC:
        return SVC(
            kernel="precomputed",
            C=check_positive("C", self.C),
            class_weight=self.class_weight,
            tol=check_positive("tol", self.tol),
            max_iter=check_count("max_iter", self.max_iter, -1),
        )

    def decision_function(self, X: Any) -> np.ndarray:
        """For two classes, one value a row that is positive for `classes_[1]`. For more, one per class."""
        return self._decisions(self._sums(X))

    def _check_labels(self, y: np.ndarray) -> None:
        check_classification_targets(y)
        classes = np.unique(y)
        if len(classes) < 2:
            raise InputError(f"y has one class, {classes.tolist()[0]!r}. Give rows of at least two classes.")
        compute_class_weight(self.class_weight, classes=classes, y=y)

    def _solve(self, matrix: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        svc = self.solver().fit(matrix, y)
        self.classes_, self.n_iter_ = svc.classes_, svc.n_iter_
        # libsvm packs each support vector's coefficients against the other classes into one column.
        own = np.repeat(np.arange(len(self.classes_)), svc.n_support_)
        coefficients = np.zeros((len(y), len(svc.intercept_)))
        for output, (first, second) in enumerate(self._pairs()):
            for label, packed in ((first, second - 1), (second, first)):
                coefficients[svc.support_[own == label], output] = svc.dual_coef_[packed, own == label]
        return coefficients, svc.intercept_

    def _outcome(self, sums: np.ndarray) -> np.ndarray:
        decisions = self._decisions(sums)
        return self.classes_[(decisions > 0).astype(int) if decisions.ndim == 1 else decisions.argmax(axis=1)]

    def _decisions(self, sums: np.ndarray) -> np.ndarray:
        if len(self.classes_) == 2:
            return sums[:, 0]
        votes, margins = np.zeros((2, len(sums), len(self.classes_)))
        for margin, (first, second) in zip(sums.T, self._pairs(), strict=True):
            votes[:, first] += margin >= 0
            votes[:, second] += margin < 0
            margins[:, first] += margin
            margins[:, second] -= margin
        return votes + margins / (3 * (np.abs(margins) + 1))  # Margins only break ties.

    def _pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.classes_)), 2))
