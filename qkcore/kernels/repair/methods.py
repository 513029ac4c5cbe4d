"""Chooses a repair, runs it on the distinct rows and reports what changed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qkcore.errors import InputError, check_choice, check_count
from qkcore.kernels.data import as_rows
from qkcore.kernels.repair.denoise import denoise
from qkcore.kernels.repair.projection import gram, nearest, with_diagonal
from qkcore.kernels.repair.repeats import distinct_rows
from qkcore.kernels.repair.shot_noise import ShotNoise

METHODS = ("auto", "clip", "flip", "shift", "nearest", "denoise")
MOST_AUTO_DENOISED_ROWS = 5000
"""Denoising more takes minutes and over 4 GB."""


@dataclass(frozen=True)
class RepairReport:
    method: str
    min_eigenvalue: float
    """Of the raw matrix."""
    negative_mass: float
    """The negative eigenvalues' share of the sum of all their sizes."""
    change: float
    """‖repaired − raw‖ / ‖raw‖, in the Frobenius norm."""


def repair_psd(K: Any, method: str = "clip", shots: int | None = None, diagonal: Any = None) -> np.ndarray:
    """A real, symmetric, positive semi-definite matrix near the symmetric matrix `K`.

    `shots` says that K holds the inversion test's frequencies from that many shots, which "denoise" needs
    and "auto" uses. `diagonal`, one number or one for each row, is for "nearest"; by default it is K's own.
    """
    check_choice("repair", method, METHODS)
    matrix = as_rows(K, "K")
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"K is not square: its shape is {matrix.shape}. Only kernel(X) can be repaired.")
    if (gap := abs(matrix - matrix.T).max()) > 1e-8 * abs(matrix).max():
        raise InputError(
            f"K is not symmetric: it differs from its transpose by up to {gap:.3g}. If both triangles "
            "measure the same entries, pass (K + K.T) / 2."
        )
    matrix = (matrix + matrix.T) / 2
    shots = None if shots is None else check_count("shots", shots)
    noise = _frequencies(matrix, shots) if shots and method in ("auto", "denoise") else None
    if diagonal is not None:
        if method != "nearest":
            raise InputError(f"The repair {method!r} cannot keep a given diagonal. Use method='nearest'.")
        diagonal = _as_diagonal(diagonal, len(matrix))
    return repair(matrix, method, noise, diagonal)[0]


def repair(
    raw: np.ndarray, method: str, noise: ShotNoise | None, diagonal: np.ndarray | None = None
) -> tuple[np.ndarray, RepairReport]:
    """Repair an exactly symmetric matrix. `noise` is None if it was not sampled."""
    check_choice("repair", method, METHODS)
    if method == "denoise" and noise is None:
        raise InputError("The repair 'denoise' needs to know the shot noise. Give shots, or use 'auto'.")
    # A projected kernel's errors are those of its features, and look like signal to any shrinkage.
    noise = noise if noise and noise.independent else None
    if method in ("auto", "denoise"):
        method = "denoise" if noise and _denoises(method, len(raw)) else "clip"
    diagonal = raw.diagonal() if diagonal is None else diagonal
    # Rows that agree by chance have a variance between them, where true repeats have the diagonal's.
    first, group = distinct_rows(raw, diagonal[:, None], *([noise.variance] if noise else []))
    repeats, counts = len(first) < len(raw), np.bincount(group)
    block = np.ix_(first, first) if repeats else np.s_[:, :]
    # Weighted so, the distinct rows have the whole matrix's non-zero eigenvalues and its distances.
    weights = np.sqrt(np.outer(counts, counts)) if repeats else 1.0

    if noise and method == "denoise":
        values = np.linalg.eigvalsh(raw[block] * weights)
        ridge = max(float(np.median(values)), 0) / float(np.median(counts))
        estimate = denoise(raw[block], replace(noise, variance=noise.variance[block]), ridge)
        spectrum = np.linalg.eigh(estimate * weights)
        matrix = with_diagonal(*spectrum, counts) if noise.unit_diagonal else gram(*spectrum)
    else:
        values, vectors = np.linalg.eigh(weighted := raw[block] * weights)
        if values[0] >= -1e-13 * abs(values).max() and np.array_equal(diagonal, raw.diagonal()):
            return raw, _report(method, raw, raw, values)
        if method == "nearest":
            matrix = nearest(weighted, diagonal[first] * counts)
        elif method == "shift":
            matrix = weighted - values[0] * np.eye(len(weighted))
        else:
            matrix = gram(abs(values) if method == "flip" else values, vectors)
    if repeats:
        matrix = (matrix / weights)[np.ix_(group, group)]
    return matrix, _report(method, raw, matrix, values)


def _denoises(method: str, rows: int) -> bool:
    return method == "denoise" or (method == "auto" and rows <= MOST_AUTO_DENOISED_ROWS)


def working_copies(method: str, rows: int, sampled: bool) -> int:
    """At most how many more matrices of that size a repair holds at once."""
    return 19 if sampled and _denoises(method, rows) else 9 if method == "nearest" else 5


def _report(method: str, raw: np.ndarray, matrix: np.ndarray, values: np.ndarray) -> RepairReport:
    """`values` lacks the eigenvalue 0 of each repeated row."""
    smallest = values[0] if len(values) == len(raw) else min(values[0], 0)
    mass = abs(values[values < 0].sum()) / (abs(values).sum() or 1)
    change = np.linalg.norm(matrix - raw) / (np.linalg.norm(raw) or 1)
    return RepairReport(method, float(smallest), float(mass), float(change))


def _frequencies(matrix: np.ndarray, shots: int) -> ShotNoise:
    if matrix.min() < -1e-9 or matrix.max() > 1 + 1e-9:
        raise InputError(
            f"With shots, K must hold frequencies from 0 to 1, but it runs from {matrix.min():.3g} to "
            f"{matrix.max():.3g}. Divide counts by the shots. For any other matrix, use method='nearest'."
        )
    unit = bool(np.all(abs(matrix.diagonal() - 1) <= 1e-9))
    return ShotNoise(abs(matrix * (1 - matrix)) / shots, shots, 0.0, unit)


def _as_diagonal(diagonal: Any, n: int) -> np.ndarray:
    values = as_rows([diagonal] if np.iterable(diagonal) else [[diagonal]], "diagonal")[0]
    if len(values) not in (1, n):
        raise InputError(f"diagonal has {len(values)} values and K has {n} rows. Give one, or one a row.")
    if values.min() < 0:
        raise InputError(
            f"diagonal holds {values.min():.3g}, but a kernel's is never negative. Raise it to 0."
        )
    return np.broadcast_to(values, n)
