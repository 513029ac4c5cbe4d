"""Checks on the rows that a user passes."""

from typing import Any

import numpy as np

from qkcore.errors import InputError


def as_rows(data: Any, name: str = "X") -> np.ndarray:
    """A finite two-dimensional float array, or an error that names the row and column at fault."""
    if hasattr(data, "toarray"):
        raise InputError(f"{name} is sparse, which kernels do not support. Pass {name}.toarray().")
    try:
        rows = np.asarray(data).astype(complex if np.iscomplexobj(data) else float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be a table of numbers ({error}). Encode text and fill gaps first."
        ) from None
    if rows.dtype == complex:
        raise InputError(f"{name} is complex. Give its real and imaginary parts as separate columns.")
    if rows.size == 0:
        raise InputError(f"{name} has no rows or no columns (shape {rows.shape}). Pass at least one of each.")
    if rows.ndim != 2:
        raise InputError(
            f"{name} must have the shape (rows, features), not {rows.shape}. For one row, use reshape(1, -1)."
        )
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        kind = "NaN" if np.isnan(rows[row, column]) else "infinity"
        label = column_names(data, rows.shape[1])[column]
        raise InputError(f"{name} has {kind} in row {row}, column {label}. Impute the value or drop the row.")
    return rows


def column_names(data: Any, width: int) -> list[str]:
    return [repr(name) for name in getattr(data, "columns", range(width))]


def stack(X: Any, Y: Any) -> tuple[np.ndarray, int]:
    """The rows of X and then, unless it is None or X itself, of Y; and the number in X."""
    left = as_rows(X)
    if Y is None or Y is X:
        return left, len(left)
    right = as_rows(Y, "Y")
    if left.shape[1] != right.shape[1]:
        raise InputError(
            f"X has {left.shape[1]} features and Y has {right.shape[1]}. Give both the same columns."
        )
    if hasattr(X, "columns") and hasattr(Y, "columns") and list(X.columns) != list(Y.columns):
        raise InputError("X and Y differ in their feature names or order. Select the same columns in both.")
    return np.vstack([left, right]), len(left)
