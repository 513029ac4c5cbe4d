"""How well a kernel suits some labels, and how far it is from a classical kernel."""

from numbers import Real
from typing import Any

import numpy as np

from qkcore.diagnostics.inputs import as_symmetric, rounding
from qkcore.diagnostics.spectral import zero_level
from qkcore.errors import InputError
from qkcore.kernels.targets import centred, encode_targets


def alignment(K: Any, target: Any, *, centre: bool = True, regression: bool | None = None) -> float:
    """⟨K, T⟩/(‖K‖‖T‖), where `target` is another matrix T or one label for each row.

    With c classes, T is 1 within a class and −1/(c − 1) between two. With numbers it is yyᵀ, standardised.
    `regression` says whether the labels are numbers; by default, only if some are fractional.
    """
    matrix = as_symmetric(K)
    if np.ndim(target) == 2 and np.shape(target)[1] > 1:
        ideal = _like(matrix, target, "K", "target")
    else:
        columns = _targets(target, len(matrix), regression)
        if columns.shape[1] > 1:
            columns = columns - columns.mean(axis=1, keepdims=True)
        ideal = columns @ columns.T
    return float(np.vdot(_direction(matrix, centre, "K"), _direction(ideal, centre, "target")))


def model_complexity(K: Any, y: Any, regularization: float = 0.0, *, regression: bool | None = None) -> float:
    """yᵀK⁻¹y with Tr K = N (Huang et al., 2021). The generalisation bound grows as its root over √N.

    Regularised, K⁻¹ is √K (K + λI)⁻² √K. Two classes are ±1, more give the mean over each against the rest,
    and numbers are standardised.
    """
    targets = _targets(y, len(as_symmetric(K)), regression)
    solved = _whiten(K, "K", targets, regularization, "the labels")
    return float(np.vdot(solved, solved)) / targets.shape[1]


def geometric_difference(*, quantum: Any, classical: Any, regularization: float = 0.0) -> float:
    """√‖√K_Q K_C⁻¹ √K_Q‖ with both traces N (Huang et al., 2021). Regularised, as in `model_complexity`.

    The arguments are named because the order matters: the classical kernel is the one inverted.
    """
    _like(as_symmetric(quantum, "quantum"), classical, "quantum", "classical")
    values, vectors = _normalised_eigen(quantum, "quantum")
    root = (vectors * np.sqrt(values))[:, values > 0]
    solved = _whiten(classical, "classical", root, regularization, "the quantum kernel")
    return float(np.sqrt(np.linalg.eigvalsh(solved.T @ solved)[-1]))


def _targets(y: Any, n_rows: int, regression: bool | None) -> np.ndarray:
    labels = np.asarray(y)
    if regression and labels.dtype.kind not in "biuf":
        raise InputError("With regression=True the labels must be numbers. Leave it out for classes.")
    return encode_targets(labels, n_rows, None if regression is None else not regression)[0]


def _like(matrix: np.ndarray, other: Any, name: str, other_name: str) -> np.ndarray:
    second = as_symmetric(other, other_name)
    if len(second) != len(matrix):
        raise InputError(
            f"{name} has {len(matrix)} rows and {other_name} has {len(second)}. Use the same rows for both."
        )
    return second


def _direction(matrix: np.ndarray, centre: bool, name: str) -> np.ndarray:
    moved = centred(matrix) if centre else matrix
    if (size := np.linalg.norm(moved)) <= 1e-14 * np.linalg.norm(matrix):
        raise InputError(
            f"{name} is constant, so it has no alignment. Raise the bandwidth, or check that the rows differ."
        )
    return moved / size


def _normalised_eigen(K: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Of K scaled to a trace of N, with the eigenvalues that are only rounding set to 0."""
    values, vectors = np.linalg.eigh(as_symmetric(K, name))
    if values[-1] <= 0 or values[0] < -rounding(K) * values[-1]:
        raise InputError(
            f"{name} must be positive semi-definite and not 0, but its eigenvalues run from {values[0]:.3g} "
            f"to {values[-1]:.3g}. Repair it with qk.repair_psd."
        )
    values[values < zero_level(K, len(values)) * values[-1]] = 0
    return values * (len(values) / values.sum()), vectors


def _whiten(K: Any, name: str, columns: np.ndarray, ridge: float, what: str) -> np.ndarray:
    """√K (K + λI)⁻¹ times the columns, in K's eigenbasis. A singular K will do if it spans them."""
    if isinstance(ridge, bool) or not isinstance(ridge, Real) or not 0 <= float(ridge) < np.inf:
        raise InputError(f"regularization must be a finite number of at least 0, not {ridge!r}.")
    values, vectors = _normalised_eigen(K, name)
    parts, kept = vectors.T @ columns, values > 0
    if not ridge and np.linalg.norm(parts[~kept]) > 1e-5 * np.linalg.norm(parts):
        raise InputError(
            f"{name} has rank {kept.sum()} of {len(kept)} and does not span {what}, so the unregularised "
            "value is infinite. Pass a regularization, such as 0.01."
        )
    return (np.sqrt(values[kept]) / (values[kept] + ridge))[:, None] * parts[kept]
