"""Positive semi-definite matrices near a symmetric one. Each is built as R·Rᵀ, so it is exactly symmetric."""

import numpy as np

_NEWTON_STEPS = 200
_TOLERANCE = 1e-11


def gram(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The matrix with these eigenvectors and the positive ones among these eigenvalues."""
    root = vectors[:, values > 0] * np.sqrt(values[values > 0])
    return root @ root.T


def with_diagonal(values: np.ndarray, vectors: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """A matrix near `gram(values, vectors)` with that positive diagonal, at no further decomposition.

    Rescaling a row that is too long would put an error into all its entries. Instead it gives up its
    weakest components first, by the factors λ/(λ + μ), which changes its entries least.
    """
    kept = values > 1e-14 * values.max(initial=0)
    values, root = values[kept], vectors[:, kept] * np.sqrt(values[kept])
    energy, damping = (root * values) ** 2, np.zeros(len(root))
    long = np.flatnonzero(np.vecdot(root, root) > diagonal)
    for _ in range(_NEWTON_STEPS):  # On 1/length, which is nearly linear in μ.
        inverse = 1 / (values + damping[long, None])
        parts = energy[long] * inverse**2
        square = parts.sum(axis=1)
        excess = np.sqrt(square / diagonal[long]) - 1
        damping[long] += excess * square / np.vecdot(parts, inverse)
        if not len(long := long[excess > 1e-14]):
            break
    root *= values / (values + damping[:, None])
    matrix = root @ root.T
    np.fill_diagonal(matrix, diagonal)  # This adds to the rows that are too short.
    return matrix


def nearest(matrix: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """The nearest in the Frobenius norm with that diagonal. A row whose diagonal is not positive is 0."""
    result, live = np.zeros_like(matrix), diagonal > 0
    if live.any():
        scale, block = diagonal.max(), np.ix_(live, live)
        values, vectors = _solve_dual(matrix[block] / scale, diagonal[live] / scale)
        result[block] = with_diagonal(values * scale, vectors, diagonal[live])
    return result


def _solve_dual(matrix: np.ndarray, diagonal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spectrum of matrix + diag(y) whose positive part has the diagonal, by Newton's method."""

    def at(shifts: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        values, vectors = np.linalg.eigh(matrix + np.diag(shifts))
        positive = np.maximum(values, 0)
        return positive @ positive / 2 - diagonal @ shifts, vectors**2 @ positive - diagonal, values, vectors

    shifts = diagonal - matrix.diagonal()
    dual, gap, values, vectors = at(shifts)
    for _ in range(_NEWTON_STEPS):
        if abs(gap).max() <= max(_TOLERANCE, 1e-14 * abs(values).max()):
            break
        step, slack = _newton_step(values, vectors, gap), 1e-14 * (values @ values)
        while (trial := at(shifts + step))[0] > dual + 1e-4 * (gap @ step) + slack:
            step /= 2
        shifts += step
        dual, gap, values, vectors = trial
    return values, vectors


def _newton_step(values: np.ndarray, vectors: np.ndarray, gap: np.ndarray) -> np.ndarray:
    from scipy.sparse.linalg import LinearOperator, cg

    # Divided differences of max(λ, 0), from each positive eigenvalue. Mixed pairs count for both orders.
    positive = values > 0
    top, top_values = vectors[:, positive], values[positive, None]
    slopes = top_values / (top_values - np.minimum(values, 0)) * np.where(positive, 1, 2)
    size, shape = float(np.linalg.norm(gap)), (len(gap), len(gap))
    ridge = 1e-6 * min(size, 1)

    def curvature(step: np.ndarray) -> np.ndarray:
        return np.vecdot(top, vectors @ (slopes * ((top.T * step) @ vectors)).T) + ridge * step

    own = np.vecdot(top**2, vectors**2 @ slopes.T) + ridge
    hessian, scaling = (LinearOperator(shape, f, dtype=float) for f in (curvature, lambda step: step / own))
    return cg(hessian, -gap, rtol=min(0.01, size), maxiter=200, M=scaling)[0]
