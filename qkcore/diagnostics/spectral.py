"""What a matrix's eigenvalues say: whether it is a valid kernel, and how many directions it has."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qkcore.diagnostics.inputs import TOLERANCE, as_square, as_symmetric, asymmetry, rounding
from qkcore.errors import check_positive


@dataclass(frozen=True)
class Validity:
    """True if the matrix is symmetric and positive semi-definite."""

    symmetric: bool
    psd: bool
    """Of the symmetric part, (K + Kᵀ)/2."""
    asymmetry: float
    """The largest entry of |K − Kᵀ|."""
    min_eigenvalue: float
    negative_mass: float
    """The negative eigenvalues' share of the sum of all their sizes."""

    def __bool__(self) -> bool:
        return self.symmetric and self.psd


@dataclass(frozen=True, eq=False)
class Spectrum:
    eigenvalues: np.ndarray
    """In falling order."""
    rank: int
    """The number whose size is above rounding."""
    effective_rank: float
    """exp(−Σ p log p), where p are their sizes' shares (Roy and Vetterli). From 1 to the rank."""


def check_psd(K: Any, tolerance: float | None = None) -> Validity:
    """Test a square matrix. `tolerance` is relative to its largest entry and its largest eigenvalue."""
    matrix = as_square(K)
    slack = rounding(K) if tolerance is None else check_positive("tolerance", tolerance)
    values, gap = np.linalg.eigvalsh((matrix + matrix.T) / 2), asymmetry(matrix)
    return Validity(
        symmetric=bool(gap <= slack * abs(matrix).max()),
        psd=bool(values[0] >= -slack * abs(values).max()),
        asymmetry=gap,
        min_eigenvalue=float(values[0]),
        negative_mass=float(abs(values[values < 0].sum()) / (abs(values).sum() or 1)),
    )


def spectrum(K: Any, tolerance: float | None = None) -> Spectrum:
    """Eigenvalues and ranks. Eigenvalues within `tolerance` times the largest count as 0."""
    values = np.linalg.eigvalsh(as_symmetric(K))[::-1]
    slack = zero_level(K, len(values)) if tolerance is None else check_positive("tolerance", tolerance)
    sizes = abs(values)[abs(values) > slack * abs(values).max()]
    shares = sizes / sizes.sum()
    return Spectrum(values, len(sizes), float(np.exp(-shares @ np.log(shares))) if len(sizes) else 0.0)


def zero_level(K: Any, n_rows: int) -> float:
    """Eigenvalues below this share of the largest are rounding. Simulated entries err by a few ε."""
    return rounding(K) if rounding(K) > TOLERANCE else max(n_rows, 100) * float(np.finfo(float).eps)
