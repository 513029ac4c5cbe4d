"""Losses of a kernel matrix on its rows' targets. Each gives its value and its derivative by the matrix."""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from sklearn.svm import SVC

from qkcore.errors import InputError
from qkcore.kernels.targets import centred


def alignment(K: np.ndarray, targets: np.ndarray, regularization: float) -> tuple[float, np.ndarray]:
    """1 − the centred alignment with the targets' own Gram matrix."""
    K, T = centred(K), centred(targets @ targets.T)
    size, T = max(float(np.linalg.norm(K)), 1e-12), T / max(float(np.linalg.norm(T)), 1e-12)
    value = float(np.vdot(K, T)) / size
    return 1 - value, (value * K / size - T) / size


def margin(K: np.ndarray, targets: np.ndarray, regularization: float) -> tuple[float, np.ndarray]:
    """The SVM's optimal objective a row, with C = 1/regularization, for each class against the rest."""
    value, slope = 0.0, np.zeros_like(K)
    for signs in targets.T:
        svc, dual = SVC(kernel="precomputed", C=1 / regularization, tol=1e-8).fit(K, signs), np.zeros(len(K))
        dual[svc.support_] = svc.dual_coef_[0]
        value += abs(dual).sum() - dual @ K @ dual / 2
        slope -= np.outer(dual, dual) / 2
    return value / len(K), slope / len(K)


def likelihood(K: np.ndarray, targets: np.ndarray, regularization: float) -> tuple[float, np.ndarray]:
    """A Gaussian process's negative log marginal likelihood for each target, with that noise variance."""
    try:
        factor = cho_factor(K + regularization * np.eye(len(K)))
    except LinAlgError:
        raise InputError(
            'The likelihood needs a positive definite matrix. Raise regularization, or set psd="auto".'
        ) from None
    weights, inverse, outputs = (
        cho_solve(factor, targets),
        cho_solve(factor, np.eye(len(K))),
        targets.shape[1],
    )
    value = np.vdot(targets, weights) / 2 + outputs * np.log(factor[0].diagonal()).sum()
    slope = (outputs * inverse - weights @ weights.T) / 2
    return float(value) / targets.size + np.log(2 * np.pi) / 2, slope / targets.size


LOSSES = {"alignment": alignment, "margin": margin, "likelihood": likelihood}
