"""A map that entangles the features which depend on each other in the training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np

from qkcore.circuit import Circuit, Expr, Gate
from qkcore.errors import InputError, check_choice, check_count
from qkcore.maps.base import FeatureMap

MAX_FEATURES = 1024
_PAIRWISE_ROWS = 1000


@dataclass(eq=False, repr=False)
class Dependency(FeatureMap):
    """ry(x_i), then cry(d_ij·x_j) from i to j for each i < j whose dependency d_ij exceeds `threshold`.

    `measure` is a key of `MEASURES`. Fitting sets `dependency`, the matrix d, unless it is given.
    """

    measure: str = "pearson"
    threshold: float = 0.3
    dependency: Sequence[Sequence[float]] | None = None

    def fitted(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        check_choice("dependency measure", self.measure, MEASURES)
        if self.dependency is not None:
            return self
        check_count("Dependency's number of features", X.shape[1], 1, MAX_FEATURES)
        varying, d = np.ptp(X, axis=0) > 0, np.eye(X.shape[1])
        if varying.sum() > 1:
            ordered = X[np.lexsort(X.T[::-1])]  # So that the order of the rows does not matter.
            d[np.ix_(varying, varying)] = abs(MEASURES[self.measure](ordered[:, varying]))
        return self.__sklearn_clone__().set_params(dependency=np.nan_to_num(d).clip(0, 1).round(9).tolist())

    def build(self, x: Sequence[Expr]) -> Circuit:
        if self.dependency is None:
            raise InputError(
                "Dependency learns its pairs from training rows. Use it in an estimator, or call "
                "kernel = kernel.fitted(X_train) first."
            )
        d = np.array(self.dependency, dtype=float)
        if d.shape != (len(x), len(x)):
            raise InputError(f"Dependency was fitted to {len(d)} features, but the data has {len(x)}.")
        if not 0 <= self.threshold <= 1:
            raise InputError(f"threshold must be from 0 to 1, not {self.threshold!r}.")
        pairs = np.argwhere(np.triu(d > self.threshold, 1)).tolist()
        turns = [Gate("ry", [q], feature) for q, feature in enumerate(x)]
        return Circuit(len(x), [*turns, *(Gate("cry", [i, j], d[i, j] * x[j]) for i, j in pairs)])


def _pearson(X: np.ndarray) -> np.ndarray:
    return np.corrcoef(X.T)


def _spearman(X: np.ndarray) -> np.ndarray:
    from scipy.stats import rankdata

    return _pearson(rankdata(X, axis=0))


def _kendall(X: np.ndarray) -> np.ndarray:
    from scipy.stats import kendalltau

    return _pairwise(X, lambda a, b: kendalltau(a, b).statistic)


def _mutual_information(X: np.ndarray) -> np.ndarray:
    """On Linfoot's scale, √(1 − exp(−2I)), which is |ρ| for Gaussians. I is from quantile bins, debiased."""
    from scipy.stats import rankdata

    bins = max(2, round(len(X) ** (1 / 3)))

    def entropy(codes: np.ndarray) -> float:
        shares = np.unique(codes, return_counts=True)[1] / len(codes)
        return float(-shares @ np.log(shares)) + (len(shares) - 1) / (2 * len(codes))  # Miller and Madow

    def linfoot(a: np.ndarray, b: np.ndarray) -> float:
        return (-np.expm1(-2 * max(entropy(a) + entropy(b) - entropy(a * bins + b), 0))) ** 0.5

    return _pairwise(((rankdata(X, axis=0) - 0.5) * bins / len(X)).astype(int), linfoot)


def _distance_correlation(X: np.ndarray) -> np.ndarray:
    """Székely's, on at most `_PAIRWISE_ROWS` evenly spaced rows."""
    X = X[:: -(-len(X) // _PAIRWISE_ROWS)]
    means = np.array([abs(X - row).mean(axis=0) for row in X])
    shift, products = means.mean(axis=0) - means, np.zeros((X.shape[1],) * 2)
    for row, mean in zip(X, means, strict=True):
        centred = abs(X - row) - mean + shift
        products += centred.T @ centred
    scale = np.sqrt(np.maximum(products.diagonal(), 1e-300))
    return np.sqrt(np.maximum(products / np.outer(scale, scale), 0))


def _pairwise(X: np.ndarray, measure: Callable[[np.ndarray, np.ndarray], Any]) -> np.ndarray:
    d = np.eye(X.shape[1])
    for i, j in combinations(range(len(d)), 2):
        d[i, j] = d[j, i] = measure(X[:, i], X[:, j])
    return d


MEASURES = {
    "pearson": _pearson,
    "spearman": _spearman,
    "kendall": _kendall,
    "mutual_information": _mutual_information,
    "distance_correlation": _distance_correlation,
}
