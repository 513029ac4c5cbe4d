"""What every kernel model shares: it predicts from Σ_i coefficient_i · k(x, x_i) + intercept."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from qkcore.errors import InputError, unknown
from qkcore.estimators.validation import as_input_errors, check_fit_data, check_new_rows
from qkcore.kernels import QuantumKernel, kernel_from_dict, kernel_to_dict
from qkcore.storage import PathLike, load_archive, save_archive

_VERSION = 1
_BLOCK_ENTRIES = 2**26  # Prediction holds at most this much of the kernel at a time: 0.5 GB.

MODELS: dict[str, type[KernelEstimator]] = {}
"""Each model by the name that configs and saved files use."""


class KernelEstimator(BaseEstimator, ABC):
    """Fits a scikit-learn solver to a kernel's matrix, and keeps only the rows that prediction needs.

    A subclass gives its name, as in `class QSVC(KernelEstimator, name="svc")`, and implements `solver`,
    `_solve` and `_outcome`. After `fit`:

    - `kernel_` is the kernel with its seed fixed, and `kernel_result_` its training `KernelResult`;
    - `support_` indexes the training rows with a non-zero coefficient, and `support_vectors_` holds them;
    - `coefficients_` is `(support rows, outputs)` and `intercept_` is `(outputs,)`.
    """

    kernel: QuantumKernel
    name: ClassVar[str]
    search: ClassVar[Mapping[str, tuple[float, ...]]] = {}
    """The values that a study tries for each parameter that its user leaves open."""
    _fitted_arrays: ClassVar[tuple[str, ...]] = (
        "support_",
        "support_vectors_",
        "coefficients_",
        "intercept_",
    )

    def __init_subclass__(cls, name: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if name is not None:
            cls.name = name
            MODELS[name] = cls

    @abstractmethod
    def solver(self) -> BaseEstimator:
        """The scikit-learn model with these settings, on `kernel="precomputed"`. Refuses bad settings."""

    @abstractmethod
    def _solve(self, matrix: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of all training rows, `(rows, outputs)`, and the intercepts."""

    @abstractmethod
    def _outcome(self, sums: np.ndarray) -> np.ndarray:
        """Predictions from the `(rows, outputs)` weighted sums."""

    def _check_labels(self, y: np.ndarray) -> None:
        """Refuse labels that the solver would refuse, before any circuit has been paid for."""

    def fit(self, X: Any, y: Any) -> Self:
        if not isinstance(self.kernel, QuantumKernel):
            raise InputError(
                f"kernel must be one such as qk.FidelityKernel(feature_map), not {self.kernel!r}."
            )
        given = X
        X, y = check_fit_data(self, X, y)
        named_rows = given if hasattr(self, "feature_names_in_") else X  # The kernel's warnings name columns.
        with as_input_errors():
            self.solver()
            self._check_labels(y)
        self.kernel_ = self.kernel.fitted(X, y)
        self.kernel_result_ = self.kernel_.evaluate(named_rows)
        self.fit_precomputed(self.kernel_result_.matrix, y, self.kernel_result_.raw)
        self.support_vectors_ = X[self.support_]
        return self

    def fit_precomputed(self, matrix: np.ndarray, y: np.ndarray, raw: np.ndarray | None = None) -> Self:
        """Fit to a training matrix alone, for `predict_precomputed`. `raw` is it before repair."""
        coefficients, self.intercept_ = self._solve(matrix, y)
        if raw is not None and raw is not matrix:
            coefficients = correct_for_repair(coefficients, matrix, raw)
        self.support_ = np.flatnonzero(coefficients.any(axis=1))
        self.coefficients_ = coefficients[self.support_]
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._outcome(self._sums(X))

    def predict_precomputed(self, block: np.ndarray) -> np.ndarray:
        """Predict from the kernel between some rows and all the training rows. Runs no circuit."""
        batches = gen_batches(len(block), self._batch_rows())
        return self._outcome(np.vstack([self._weigh(block[rows, self.support_]) for rows in batches]))

    def _sums(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "support_vectors_")
        X = check_new_rows(self, X)
        batches = gen_batches(len(X), self._batch_rows())
        return np.vstack([self._weigh(self.kernel_(X[rows], self.support_vectors_)) for rows in batches])

    def _batch_rows(self) -> int:
        return max(1, _BLOCK_ENTRIES // len(self.support_))

    def _weigh(self, block: np.ndarray) -> np.ndarray:
        # One dot product per row and output: a matrix product would round differently in different batches.
        block, weights = np.ascontiguousarray(block), np.ascontiguousarray(self.coefficients_.T)
        return np.vecdot(block[:, None, :], weights) + self.intercept_

    def save(self, path: PathLike) -> None:
        """Write the fitted model as data, for `qk.load_estimator`. The training matrix is not included."""
        save_archive(path, "estimator", _VERSION, *self.to_data())

    def to_data(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        check_is_fitted(self, "support_vectors_")
        parameters = {
            key: _plain(value) for key, value in self.get_params(deep=False).items() if key != "kernel"
        }
        header = {
            "model": self.name,
            "parameters": parameters,
            "kernel": kernel_to_dict(self.kernel),
            "fitted_kernel": kernel_to_dict(self.kernel_),
            "feature_names": list(getattr(self, "feature_names_in_", ())),
        }
        arrays = {name: getattr(self, name) for name in self._fitted_arrays}
        return header, {name: np.array(a.tolist()) if a.dtype == object else a for name, a in arrays.items()}


def correct_for_repair(coefficients: np.ndarray, matrix: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """The coefficients to apply to test rows, whose kernel entries are never repaired.

    They were solved on the repaired `matrix`, and are applied as they are. Any adjustment towards `raw`
    belongs here: tuning goes through it too, and the support rows are taken from what it returns.
    """
    return coefficients


def estimator_from_data(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> KernelEstimator:
    if header["model"] not in MODELS:
        raise unknown("model", header["model"], MODELS)
    parameters = {k: dict(v["items"]) if isinstance(v, dict) else v for k, v in header["parameters"].items()}
    estimator = MODELS[header["model"]](kernel=kernel_from_dict(header["kernel"]), **parameters)
    estimator.kernel_ = kernel_from_dict(header["fitted_kernel"])
    for name in estimator._fitted_arrays:
        setattr(estimator, name, arrays[name])
    estimator.n_features_in_ = estimator.support_vectors_.shape[1]
    if header["feature_names"]:
        estimator.feature_names_in_ = np.array(header["feature_names"], dtype=object)
    return estimator


def load_estimator(path: PathLike) -> KernelEstimator:
    """Read a model that its `save` method wrote."""
    return estimator_from_data(*load_archive(path, "estimator", _VERSION))


def _plain(value: Any) -> Any:
    """A parameter as JSON, in which a mapping's keys could only be text."""
    if isinstance(value, Mapping):
        return {"items": [[_plain(key), _plain(item)] for key, item in value.items()]}
    return value.item() if isinstance(value, np.generic) else value
