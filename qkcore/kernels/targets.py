"""Labels as numbers that do not depend on how they are spelt."""

from typing import Any

import numpy as np

from qkcore.errors import InputError


def centred(matrix: np.ndarray) -> np.ndarray:
    return matrix - matrix.mean(axis=0) - matrix.mean(axis=1, keepdims=True) + matrix.mean()


def encode_targets(y: Any, n_rows: int, classes: bool | None = None) -> tuple[np.ndarray, bool]:
    """A `(rows, outputs)` table, and whether y holds classes: by default, unless it is fractional numbers.

    Two classes give one column of ±1, more give one such column each, and numbers are standardised.
    """
    y = np.asarray(y)
    if y.shape != (n_rows,):
        raise InputError(
            f"y must hold one label for each of the {n_rows} rows, not have the shape {y.shape}."
        )
    if any(label is None or label != label or label in (np.inf, -np.inf) for label in y.tolist()):
        raise InputError("y has a missing or infinite label. Drop its row.")
    names, codes = np.unique(y.astype(str) if y.dtype == object else y, return_inverse=True)
    if len(names) < 2:
        raise InputError("y has the same value in every row. Give at least two.")
    if classes is None:
        classes = len(names) == 2 or y.dtype.kind != "f" or bool((y == np.rint(y)).all())
    if not classes:
        return ((y - y.mean()) / y.std())[:, None], False
    signs = np.where(codes[:, None] == np.arange(len(names)), 1.0, -1.0)
    return signs[:, 1:] if len(names) == 2 else signs, True
