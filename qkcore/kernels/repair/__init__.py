"""Makes a measured kernel matrix positive semi-definite."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qkcore.errors import InputError, check_choice
from qkcore.kernels.data import as_rows

METHODS = ("auto", "clip", "flip", "shift")


@dataclass(frozen=True)
class RepairReport:
    method: str
    min_eigenvalue: float
    """Of the raw matrix."""
    negative_mass: float
    """The negative eigenvalues' share of the sum of all their sizes."""
    change: float
    """‖repaired − raw‖ / ‖raw‖, in the Frobenius norm."""


@dataclass(frozen=True)
class ShotNoise:
    """What is known of the error in a raw matrix."""

    variance: np.ndarray
    """Of each entry, from its counts. It is inflated near the ends of the range, and 0 where exact."""
    shots: int
    low: float | None = None
    """If set, and entries are `independent`, each is the plain mean of `shots` draws worth `low` or 1."""
    unit_diagonal: bool = False
    """Whether the true diagonal is known to be 1."""
    independent: bool = True
    """Whether each entry has shots of its own. A projected kernel's entries share their rows' errors."""


def repair_psd(K: Any, method: str = "clip", shots: int | None = None) -> np.ndarray:
    """A real, symmetric, positive semi-definite matrix near the symmetric matrix `K`."""
    matrix = as_rows(K, "K")
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"K is not square: its shape is {matrix.shape}. Only kernel(X) can be repaired.")
    if (gap := abs(matrix - matrix.T).max()) > 1e-8 * abs(matrix).max():
        raise InputError(
            f"K is not symmetric: it differs from its transpose by up to {gap:.3g}. If both triangles "
            "measure the same entries, pass (K + K.T) / 2."
        )
    return repair((matrix + matrix.T) / 2, method, None)[0]


def repair(raw: np.ndarray, method: str, noise: ShotNoise | None) -> tuple[np.ndarray, RepairReport]:
    check_choice("repair", method, METHODS)
    method = "clip" if method == "auto" else method
    values, vectors = np.linalg.eigh(raw)
    if values[0] >= -1e-13 * max(values[-1], 1):
        matrix = raw
    elif method == "shift":
        matrix = raw - values[0] * np.eye(len(raw))
    else:
        root = vectors * np.sqrt(abs(values) if method == "flip" else np.maximum(values, 0))
        matrix = root @ root.T
    mass = abs(values[values < 0].sum()) / (abs(values).sum() or 1)
    change = np.linalg.norm(matrix - raw) / (np.linalg.norm(raw) or 1)
    return matrix, RepairReport(method, float(values[0]), float(mass), float(change))
