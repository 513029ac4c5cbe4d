"""Transformers that hand a kernel to other scikit-learn estimators, as a matrix or as features."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from qkcore.errors import InputError, check_count
from qkcore.estimators import cache
from qkcore.estimators.common import KernelBased
from qkcore.estimators.sampling import trusted_power
from qkcore.execution.memory import check_fits
from qkcore.execution.plan import total
from qkcore.kernels import Kernel, Plan, ProjectedKernel

_BATCH_ROWS = 2048  # Their states take 0.5 GB at 14 qubits. Past that, the kernel's own budget applies.


def row_batches(n_rows: int) -> Iterator[slice]:
    return gen_batches(n_rows, _BATCH_ROWS) if n_rows else iter(())


class KernelMatrix(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelBased, name="kernel_matrix"):
    """Goes before any estimator with `kernel="precomputed"`.

    `fit_transform` gives the repaired training matrix, and `transform` raw entries against the training rows.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self.support_vectors_ = self._start_fit(X, y)[0].copy()
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        self.fit(X, y)
        self.kernel_result_ = cache.evaluate(self.kernel_, self._named(self.support_vectors_))
        return self.kernel_result_.matrix.copy()  # Some estimators overwrite it.

    def transform(self, X: Any) -> np.ndarray:
        X = self._new_rows(X)
        return cache.block(self.kernel_, X, self.support_vectors_)

    @property
    def _n_features_out(self) -> int:
        return len(self.support_vectors_)


class Features(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelBased, ABC):
    """Turns each row into features, in batches, so that memory grows only with the output."""

    @abstractmethod
    def plan(self, X: np.ndarray, y: Any, X_test: np.ndarray) -> tuple[Plan, Plan]:
        """What `fit_transform(X, y)` would run, and then `transform(X_test)`."""

    @abstractmethod
    def _features(self, X: np.ndarray) -> np.ndarray: ...

    def transform(self, X: Any) -> np.ndarray:
        X = self._new_rows(X)
        return self._fill(self._room(len(X)), X, np.arange(len(X)))

    def _room(self, n_rows: int) -> np.ndarray:
        shape = n_rows, self._n_features_out
        what = f"A table of {shape[0]:,} by {shape[1]:,} features"
        check_fits(8 * shape[0] * shape[1], what, "Use fewer rows or features.")
        return np.empty(shape)

    def _fill(self, features: np.ndarray, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        for batch in row_batches(len(rows)):
            features[rows[batch]] = self._features(X[rows[batch]])
        return features


def _holding(plan: Plan, entries: int) -> Plan:
    """The plan of several calls that fill a table. A ledger runs once what two of them share."""
    return replace(plan, memory_bytes=plan.memory_bytes + 8 * entries, upper_bound=plan.ledger is not None)


@dataclass(eq=False, repr=False)
class Nystroem(Features, name="nystroem_transformer"):
    """Features k(x, L) · k(L, L)^(−1/2) for landmarks L drawn from the training rows.

    Their inner products approximate the kernel, from N·m entries. Directions that a measured k(L, L) cannot
    tell from noise are damped. `support_` indexes the landmarks, and `kernel_result_` is their matrix.
    """

    n_components: int = 500
    """The number of landmarks, at most the number of rows."""
    _: KW_ONLY
    random_state: int = 0

    _fitted_arrays = ("support_", "normalization_")

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._fit_landmarks(self._start_fit(X, y)[0])

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        X = self._start_fit(X, y)[0]
        self.kernel_.check_budget(self._plan_training(self.kernel_, X))
        features = self._fit_landmarks(X)._room(len(X))
        features[self.support_] = self.kernel_result_.raw @ self.normalization_
        return self._fill(features, X, np.delete(np.arange(len(X)), self.support_))

    def plan(self, X: np.ndarray, y: Any, X_test: np.ndarray) -> tuple[Plan, Plan]:
        kernel, landmarks = self.kernel.fitted(X, y), X[self._landmarks(len(X))]
        test = total(kernel.plan(X_test[rows], landmarks) for rows in row_batches(len(X_test)))
        return self._plan_training(kernel, X), _holding(test, 0)

    def _plan_training(self, kernel: Kernel, X: np.ndarray) -> Plan:
        chosen = self._landmarks(len(X))
        landmarks, rest = X[chosen], np.delete(X, chosen, axis=0)
        blocks = (kernel.plan(rest[rows], landmarks) for rows in row_batches(len(rest)))
        return _holding(total([kernel.plan(landmarks), *blocks]), len(X) * len(chosen))

    def _landmarks(self, n_rows: int) -> np.ndarray:
        order = np.random.default_rng(check_count("random_state", self.random_state, 0)).permutation(n_rows)
        return np.sort(order[: check_count("n_components", self.n_components)])

    def _fit_landmarks(self, X: np.ndarray) -> Self:
        self.support_ = self._landmarks(len(X))
        self.kernel_result_ = cache.evaluate(self.kernel_, self._named(X[self.support_]))
        self.normalization_ = trusted_power(self.kernel_result_, -0.5)
        self.support_vectors_ = X[self.support_]
        return self

    def _features(self, X: np.ndarray) -> np.ndarray:
        return cache.block(self.kernel_, X, self.support_vectors_) @ self.normalization_

    @property
    def _n_features_out(self) -> int:
        return len(self.support_)


class ProjectedFeatures(Features, name="projected_transformer"):
    """A `ProjectedKernel`'s expectation values, named by their Pauli strings. The outer kernel is unused."""

    kernel_: ProjectedKernel

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_kernel()
        X = self._start_fit(X, y)[0]
        cache.warn_if_aliased(self.kernel_, self._named(X[:: -(-len(X) // _BATCH_ROWS)]))
        self.support_vectors_ = X[:0].copy()
        return self

    def transform(self, X: Any) -> np.ndarray:
        X = self._new_rows(X)
        if len(X) > _BATCH_ROWS:
            self.kernel_.check_budget(_plan_rows(self.kernel_, X, 0))
        return self._fill(self._room(len(X)), X, np.arange(len(X)))

    def plan(self, X: np.ndarray, y: Any, X_test: np.ndarray) -> tuple[Plan, Plan]:
        kernel = self._check_kernel().fitted(X, y)
        return _plan_rows(kernel, X, len(_strings(kernel, X.shape[1]))), _plan_rows(kernel, X_test, 0)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        super().get_feature_names_out(input_features)
        return np.array(_strings(self.kernel_, self.n_features_in_), dtype=object)

    def _check_kernel(self) -> ProjectedKernel:
        if not isinstance(self.kernel, ProjectedKernel):
            raise InputError(
                f"Only a projected kernel has features, and {type(self.kernel).__name__} is not one. "
                "Use that type of kernel, or Nyström features."
            )
        return self.kernel

    def _features(self, X: np.ndarray) -> np.ndarray:
        return self.kernel_.features(X)

    @property
    def _n_features_out(self) -> int:
        return len(_strings(self.kernel_, self.n_features_in_))


def _strings(kernel: ProjectedKernel, n_features: int) -> tuple[str, ...]:
    return kernel.pauli_strings(kernel.circuit(n_features).n_qubits)


def _plan_rows(kernel: Kernel, X: np.ndarray, columns: int) -> Plan:
    return _holding(total(kernel.plan(X[rows]) for rows in row_batches(len(X))), len(X) * columns)
