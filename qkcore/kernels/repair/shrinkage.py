"""Eigenvalue shrinkage for a symmetric matrix whose entries have independent errors."""

import numpy as np

_BALANCING_STEPS = 6


def balance(table: np.ndarray) -> np.ndarray:
    """The product s_i·s_j by which a positive symmetric table is divided to give each row a mean of 1."""
    scale = np.sqrt(table.mean(axis=1))
    for _ in range(_BALANCING_STEPS):
        scale = np.sqrt(scale * (table @ (1 / scale)) / len(table))
    return np.outer(scale, scale)


def predict_entries(
    matrix: np.ndarray, variance: np.ndarray, ridge: float, definite: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each entry as all the others predict it, and the variance of that prediction.

    Rows are scaled to equal noise, after `ridge` is taken off the diagonal so that the scaling does not
    make a signal of it. An entry's own part in the shrunken matrix, its leverage, is then taken out.
    """
    scale = np.sqrt(balance(variance))
    values, vectors = np.linalg.eigh(matrix / scale - np.diag(ridge / scale.diagonal()))
    shrunk = _shrink(values)
    if definite:
        shrunk = np.maximum(shrunk, -ridge / scale.diagonal().min())
    change = (vectors * (shrunk - values)) @ vectors.T
    vectors *= vectors
    leverage = _slopes(values, shrunk) @ vectors.T
    leverage = (vectors @ leverage).clip(1e-3, 0.999)
    del vectors
    reach = scale / (1 - leverage)
    change *= reach
    reach *= scale * leverage
    return matrix + (change + change.T) / 2, (reach + reach.T) / 2


def _shrink(values: np.ndarray) -> np.ndarray:
    """Undo the repulsion between eigenvalues that noise of unit variance causes: λ − 2·Σ 1/(λ − λ')."""
    gaps = values[:, None] - values
    squares, width = gaps**2, len(values) ** (1 / 3)
    # Smoothed at two widths, combined so that the first-order bias of smoothing cancels.
    repulsion = 2 * np.vecdot(gaps, 1 / (squares + width)) - np.vecdot(gaps, 1 / (squares + 4 * width))
    return _increasing(values - 2 * repulsion)


def _increasing(values: np.ndarray) -> np.ndarray:
    """Isotonic regression. SciPy's would cost a new process more to import than most repairs take."""
    means: list[float] = []
    counts: list[int] = []
    for mean in values.tolist():
        count = 1
        while means and means[-1] > mean:
            pooled = counts.pop()
            mean = (mean * count + means.pop() * pooled) / (count + pooled)
            count += pooled
        means.append(mean)
        counts.append(count)
    return np.repeat(means, counts)


def _slopes(values: np.ndarray, shrunk: np.ndarray) -> np.ndarray:
    """The divided differences of the shrinkage, which pass smoothly into its slope between close values."""
    reach = 0.5
    moves = [np.interp(values + side, values, shrunk - values) for side in (-reach, reach)]
    local = (1 + (moves[1] - moves[0]) / (2 * reach)).clip(0, 1) * reach**2 / 2
    gaps = values[:, None] - values
    return ((shrunk[:, None] - shrunk) * gaps + local[:, None] + local) / (gaps**2 + reach**2)
