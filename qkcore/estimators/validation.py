"""scikit-learn's input checks, with errors that are qkcore's and that name the cell at fault."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils import check_array, get_tags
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


def check_fit_data(estimator: BaseEstimator, X: Any, y: Any) -> tuple[np.ndarray, Any]:
    """An estimator that needs no `y` still passes it on, to a feature map that learns from labels."""
    tags, options = get_tags(estimator), {"dtype": np.float64, "ensure_all_finite": False}
    with as_input_errors():
        if tags.target_tags.required:
            X, y = validate_data(estimator, X, y, multi_output=tags.target_tags.multi_output, **options)
            y = check_array(y, dtype=np.float64, ensure_2d=False) if is_regressor(estimator) else y
        else:
            X, y = validate_data(estimator, X, **options), y if y is None else np.asarray(y)
    return _finite(estimator, X), y


def check_weights(weights: Any, n_rows: int) -> np.ndarray | None:
    if weights is None:
        return None
    weights = np.full(n_rows, weights, float) if np.isscalar(weights) else np.asarray(weights, dtype=float)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}. Give one for each of {n_rows} rows.")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise InputError("sample_weight holds a negative, missing or infinite value. Use 0 to skip a row.")
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give some rows a positive weight.")
    return weights


def check_new_rows(estimator: BaseEstimator, X: Any) -> np.ndarray:
    plain = type(X) is np.ndarray and X.dtype == np.float64 and not hasattr(estimator, "feature_names_in_")
    if plain and X.size and X.shape[1:] == (estimator.n_features_in_,):  # Spares a one-row call the rest.
        return _finite(estimator, X)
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
