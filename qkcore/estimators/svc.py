"""The support vector classifier."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.svm import SVC

from qkcore.errors import check_count, check_positive
from qkcore.estimators.base import Weighted
from qkcore.estimators.classification import Classifier, class_weights


@dataclass(eq=False, repr=False, kw_only=True)
class SupportVectors(Weighted):
    """What the models that libsvm solves share."""

    tol: float = 1e-3
    max_iter: int = -1

    sparse = True

    def _libsvm_options(self) -> dict[str, Any]:
        return {
            "kernel": "precomputed",
            "tol": check_positive("tol", self.tol),
            "max_iter": check_count("max_iter", self.max_iter, -1, 2**31 - 1),
        }

    def _one_output(self, matrix: np.ndarray, y: Any, weights: Any) -> tuple[np.ndarray, np.ndarray]:
        solver = self.solver().fit(matrix, y, weights)
        self.n_iter_ = solver.n_iter_
        coefficients = np.zeros((len(matrix), 1))
        coefficients[solver.support_] = solver.dual_coef_.T
        return coefficients, solver.intercept_


@dataclass(eq=False, repr=False)
class QSVC(Classifier, SupportVectors, name="svc"):
    """scikit-learn's `SVC` on a quantum kernel, for two or more classes.

    The other parameters are `SVC`'s. With more than two classes there is one output for each pair of
    classes, in `SVC`'s order, and a tie in their votes goes to the larger decision value.
    """

    C: float = 1.0
    _: KW_ONLY
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None

    search: ClassVar = {"C": (0.1, 1.0, 10.0, 100.0)}

    def solver(self) -> SVC:
        return SVC(C=check_positive("C", self.C), class_weight=self.class_weight, **self._libsvm_options())

    def _solve(self, matrix: np.ndarray, y: Any, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        svc = self.solver()
        svc.class_weight = class_weights(self, y)
        svc.fit(matrix, y, weights)
        self.classes_, self.n_iter_ = svc.classes_, svc.n_iter_
        # libsvm packs each support vector's coefficients against the other classes into one column.
        own = np.repeat(np.arange(len(self.classes_)), svc.n_support_)
        coefficients = np.zeros((len(y), len(svc.intercept_)))
        for output, (first, second) in enumerate(self._pairs()):
            for label, packed in ((first, second - 1), (second, first)):
                coefficients[svc.support_[own == label], output] = svc.dual_coef_[packed, own == label]
        return coefficients, svc.intercept_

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
