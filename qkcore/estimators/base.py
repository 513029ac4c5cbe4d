"""What every kernel model shares: it predicts from Σ_i coefficient_i · k(x, x_i) + intercept."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import gen_batches

from qkcore.estimators import cache
from qkcore.estimators.common import KernelBased
from qkcore.estimators.correction import correct_for_repair
from qkcore.estimators.validation import as_input_errors, check_weights
from qkcore.execution.plan import total
from qkcore.kernels import Kernel, Plan

Task = Literal["classification", "regression", "outliers", "embedding"]

_BLOCK_ENTRIES = 2**25  # Prediction holds at most this much of the kernel at a time: 0.27 GB.


class KernelEstimator(KernelBased, ABC):
    """Fits a scikit-learn solver to a kernel's matrix, and keeps only the rows that prediction needs.

    A subclass implements `solver`, `_solve` and `_outcome`. After `fit`:

    - `kernel_result_` is the training `KernelResult`;
    - `support_` indexes the training rows that are kept as `support_vectors_`;
    - `coefficients_` is `(support rows, outputs)` and `intercept_` is `(outputs,)`.
    """

    task: ClassVar[Task]
    search: ClassVar[Mapping[str, tuple[float, ...]]] = {}
    """The values that a study tries for each parameter that its user leaves open, most regularised first."""
    study_defaults: ClassVar[Mapping[str, Any]] = {}
    """The defaults that differ in a study, whose target can be in any unit."""
    pairwise: ClassVar[bool] = True
    """Whether the solver takes the matrix between training rows, and not a table of features."""
    sparse: ClassVar[bool] = False
    """Whether the solver leaves many coefficients at 0, and their rows are dropped."""
    _solver_matrices: ClassVar[int] = 0
    """How many more arrays of the matrix's size a fit takes."""
    support_: np.ndarray
    _fitted_arrays: ClassVar[tuple[str, ...]] = ("support_", "coefficients_", "intercept_")

    @abstractmethod
    def solver(self) -> BaseEstimator:
        """The scikit-learn model with these settings, on `kernel="precomputed"`. Refuses bad settings."""

    @abstractmethod
    def _solve(self, matrix: np.ndarray, y: Any, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """A coefficient for each column of the matrix, `(columns, outputs)`, and the intercepts."""

    @abstractmethod
    def _outcome(self, sums: np.ndarray) -> np.ndarray:
        """Predictions from the `(rows, outputs)` weighted sums."""

    def _check_labels(self, y: np.ndarray) -> None:
        """Refuse labels that the solver would refuse, before any circuit has been paid for."""

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._fit(X, y, None)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        X, y = self._start_fit(X, y)
        with as_input_errors():
            self.solver()
            weights = check_weights(sample_weight, len(X))
            if y is not None:
                self._check_labels(y if weights is None else y[weights > 0])
        self.support_vectors_ = self._learn(X, y, weights)
        return self

    def _learn(self, X: np.ndarray, y: Any, weights: np.ndarray | None) -> np.ndarray:
        """Run the kernel and the solver on checked data, and return the rows to keep."""
        self.kernel_result_ = cache.evaluate(self.kernel_, self._named(X))
        self.fit_precomputed(self.kernel_result_.matrix, y, self.kernel_result_.raw, weights)
        return X[self.support_]

    def precompute(self, X: np.ndarray, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """What `fit_precomputed` takes for these rows: the repaired matrix, and the raw one."""
        result = self.kernel.fitted(X, y).evaluate(X)
        return result.matrix, result.raw

    def fit_precomputed(
        self, matrix: np.ndarray, y: Any, raw: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> Self:
        """Fit to a training matrix alone, for `predict_precomputed`. `raw` is it before repair."""
        if weights is not None and not weights.all():
            # libsvm drops rows of no weight, but not their columns of a precomputed matrix.
            used = np.flatnonzero(weights)
            square = np.ix_(used, used) if self.pairwise else used
            raw = None if raw is None or raw is matrix else raw[square]
            self.fit_precomputed(matrix[square], y if y is None else y[used], raw, weights[used])
            self.support_ = used[self.support_] if self.pairwise else self.support_
            return self
        with as_input_errors():
            coefficients, self.intercept_ = self._solve(matrix, y, weights)
        if raw is not None and raw is not matrix:
            coefficients, self.intercept_ = correct_for_repair(coefficients, self.intercept_, matrix, raw)
        kept = coefficients.any(axis=1) | (not self.sparse)
        self.support_ = np.flatnonzero(kept) if kept.any() else np.arange(1)
        self.coefficients_ = coefficients[self.support_]
        return self

    def predict_precomputed(self, block: np.ndarray) -> np.ndarray:
        """Predict from the kernel between some rows and all the training rows. Runs no circuit."""
        batches = self._batches(block, len(self.support_))
        return self._outcome(np.vstack([self._weigh(rows[:, self.support_]) for rows in batches]))

    def training_predictions(self) -> np.ndarray:
        """The predictions for the rows given to `fit`, from their repaired matrix. Runs no circuit."""
        return self.predict_precomputed(self.kernel_result_.matrix)

    def plan(self, X: np.ndarray, y: Any, X_test: np.ndarray) -> tuple[Plan, Plan]:
        """What `fit(X, y)` would run, and then predicting `X_test` if every training row were kept."""
        kernel = self.kernel.fitted(X, y)
        training = kernel.plan(X)
        memory = training.memory_bytes + self._solver_matrices * 8 * len(X) ** 2
        test = self._plan_prediction(kernel, X_test, X)
        return replace(training, memory_bytes=memory), replace(test, upper_bound=True)

    def _plan_prediction(self, kernel: Kernel, X: np.ndarray, support: np.ndarray) -> Plan:
        return total(kernel.plan(rows, support) for rows in self._batches(X, len(support)))

    def _sums(self, X: Any) -> np.ndarray:
        batches = self._batches(self._new_rows(X), len(self.coefficients_))
        return np.vstack([self._weigh(self._block(rows)) for rows in batches])

    def _block(self, X: np.ndarray) -> np.ndarray:
        return cache.block(self.kernel_, X, self.support_vectors_)

    def _batches(self, X: np.ndarray, columns: int) -> Iterator[np.ndarray]:
        return (X[rows] for rows in gen_batches(len(X), max(1, _BLOCK_ENTRIES // columns)))

    def _weigh(self, block: np.ndarray) -> np.ndarray:
        # One dot product per row and output: a matrix product would round differently in different batches.
        block, weights = np.ascontiguousarray(block), np.ascontiguousarray(self.coefficients_.T)
        return np.vecdot(block[:, None, :], weights) + self.intercept_


class Predictor(KernelEstimator):
    def predict(self, X: Any) -> np.ndarray:
        return self._outcome(self._sums(X))


class Weighted(KernelEstimator):
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight)
