"""Keeps the error of a measured kernel from being magnified where its matrix is inverted."""

import numpy as np

from qkcore.kernels import KernelResult

_ROUNDING = 1e-12  # Of the largest eigenvalue.


def entry_error(result: KernelResult) -> float:
    """The typical error of a raw entry: its shot noise, or else what the repair had to change."""
    change = 0.0 if result.matrix is result.raw else np.linalg.norm(result.matrix - result.raw)
    shots = np.linalg.norm(result.stderr) if result.provenance.get("shots") else 0.0
    return float(max(change, shots)) / len(result.raw)


def trusted_power(result: KernelResult, power: float) -> np.ndarray:
    """The matrix to that power, with each eigenvalue λ weighted by λ² / (λ² + mσ²).

    Along that eigenvector, a new row's m entries carry a signal of about λ/√m and an error of σ. The weight
    is the share of signal in what is measured.
    """
    values, vectors = np.linalg.eigh(result.matrix)
    floor = max(entry_error(result) * len(values) ** 0.5, -values[0], _ROUNDING * values[-1], 1e-100)
    values = values.clip(0)
    return (vectors * (values ** (2 + power) / (values**2 + floor**2))) @ vectors.T
