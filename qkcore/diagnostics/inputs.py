"""The matrices and maps that diagnostics take, checked."""

from typing import Any

import numpy as np

from qkcore.circuit import Circuit
from qkcore.errors import InputError
from qkcore.kernels import FidelityKernel, Kernel, KernelResult, QuantumKernel
from qkcore.kernels.data import as_rows
from qkcore.maps import FeatureMap

TOLERANCE = 1e-8
"""What counts as rounding, relative to the largest entry or eigenvalue."""
_SINGLE = 1e-5

Encoding = FeatureMap | Circuit | QuantumKernel


def as_matrix(K: Any, name: str = "K") -> np.ndarray:
    if isinstance(K, Kernel):
        raise InputError(f"{name} is a kernel, not its matrix. Pass kernel(X) or kernel.evaluate(X).")
    if K is None:
        raise InputError(f"{name} is None. Pass a kernel matrix or a KernelResult.")
    return as_rows(K.matrix if isinstance(K, KernelResult) else K, name)


def as_square(K: Any, name: str = "K") -> np.ndarray:
    matrix = as_matrix(K, name)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{name} is not square: its shape is {matrix.shape}. Pass kernel(X).")
    return matrix


def as_symmetric(K: Any, name: str = "K") -> np.ndarray:
    matrix = as_square(K, name)
    if (gap := asymmetry(matrix)) > rounding(K) * abs(matrix).max():
        raise InputError(
            f"{name} is not symmetric: it differs from its transpose by up to {gap:.3g}. Pass kernel(X), or "
            "(K + K.T) / 2 if both triangles measure the same entries."
        )
    return matrix


def asymmetry(matrix: np.ndarray) -> float:
    return float(abs(matrix - matrix.T).max())


def rounding(K: Any) -> float:
    """`TOLERANCE`, or more for a matrix that was computed in single precision."""
    if isinstance(K, KernelResult):
        single = K.provenance.get("backend_details", {}).get("precision") == "single"
        return max(_SINGLE if single else TOLERANCE, K.provenance.get("tolerance", 0))
    return _SINGLE if getattr(K, "dtype", None) == np.float32 else TOLERANCE


def off_diagonal(matrix: np.ndarray) -> np.ndarray:
    """Each pair of rows once."""
    if len(matrix) < 3:
        raise InputError(f"K has {len(matrix)} row(s), too few for statistics over pairs. Use at least 3.")
    return matrix[~np.tri(len(matrix), dtype=bool)]


def check_fidelities(matrix: np.ndarray, remedy: str) -> None:
    if matrix.min() < -1e-4 or matrix.max() > 1 + 1e-4:
        raise InputError(
            f"K must hold fidelities from 0 to 1, but it runs from {matrix.min():.3g} to {matrix.max():.3g}. "
            + remedy
        )


def circuit_of(encoding: Encoding, n_features: int) -> Circuit:
    """The gate list, with the bandwidth and any trainable values put in."""
    if not isinstance(encoding, Encoding):
        raise InputError(
            f"Pass a feature map, a qk.Circuit, or a fidelity or projected kernel, not {encoding!r:.80}."
        )
    return (encoding if isinstance(encoding, QuantumKernel) else FidelityKernel(encoding)).circuit(n_features)
