"""Fits a model that was solved on a repaired matrix to test rows, whose entries are never repaired."""

import numpy as np

from qkcore.kernels.repair import distinct_rows


def correct_for_repair(
    coefficients: np.ndarray,
    intercept: np.ndarray,
    matrix: np.ndarray,
    raw: np.ndarray,
    dense_above: float = 0.5,
) -> tuple[np.ndarray, np.ndarray]:
    """The `(rows, outputs)` coefficients and the intercepts that give the same model from noisy entries.

    A repaired matrix has directions with eigenvalues near 0, where a solver leaves large coefficients that
    do nothing but multiply a test row's noise. For each output's coefficients a, the new ones b minimise

        ‖centred(matrix · (b − a))‖² + share · Σ_j noise_j · b_j²,

    where noise_j is the squared change that the repair made in column j, and share is the part of the
    output's variance that this noise would make up. Each non-zero coefficient costs a circuit for each test
    row, so zeros stay zeros unless that share is above `dense_above`.
    """
    removed = raw - matrix
    np.fill_diagonal(removed, 0)
    noise, means, group = np.vecdot(removed, removed), matrix.mean(axis=0), distinct_rows(raw)[1]
    corrected = coefficients.astype(float)
    for weights in corrected.T:
        used = weights != 0
        # Repeated rows share their samples, so their errors add up before they are squared.
        error = noise @ (weights * np.bincount(group, weights)[group])
        if error <= 0:
            continue
        share = error / (error + len(matrix) * np.var(matrix @ weights))
        used |= share > dense_above
        penalty = share * noise[used] * np.bincount(group[used])[group[used]]
        centred = matrix[used] - means[used, None]
        system = centred @ centred.T
        system.flat[:: len(system) + 1] += penalty + 1e-14 * (system.trace() + penalty.sum())
        weights[used] -= np.linalg.solve(system, penalty * weights[used])
    return corrected, intercept + means @ (coefficients - corrected)
