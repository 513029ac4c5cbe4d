"""scikit-learn's input checks, with errors that are qkcore's and that name the cell at fault."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from qkcore.errors import InputError, QkcoreError


@contextmanager
def as_input_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if isinstance(error, QkcoreError):
            raise
        raise InputError(str(error)) from error


def check_fit_data(estimator: BaseEstimator, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    with as_input_errors():
        X, y = validate_data(estimator, X, y, dtype=np.float64, ensure_all_finite=False)
    return _finite(estimator, X), y


def check_new_rows(estimator: BaseEstimator, X: Any) -> np.ndarray:
    with as_input_errors():
        X = validate_data(estimator, X, reset=False, dtype=np.float64, ensure_all_finite=False)
    return _finite(estimator, X)


def _finite(estimator: BaseEstimator, X: np.ndarray) -> np.ndarray:
    if not np.isfinite(X).all():
        row, column = np.argwhere(~np.isfinite(X))[0].tolist()
        name = getattr(estimator, "feature_names_in_", range(X.shape[1]))[column]
        value = "NaN" if np.isnan(X[row, column]) else "infinity"
        raise InputError(f"X has {value} at row {row}, column {name!r}. Impute the value or remove the row.")
    return X
