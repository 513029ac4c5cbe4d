"""The classical kernels that a projected kernel applies to expectation values, and their errors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qkcore.errors import InputError, check_choice, check_positive

RADIAL = ("rbf", "matern")
BUILT_IN = ("linear", *RADIAL)
_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Outer:
    """`kind` is "linear", "rbf", "matern", a name from scikit-learn's `pairwise_kernels`, or f(A, B)."""

    kind: str | Callable[..., np.ndarray]
    gamma: float
    nu: float
    options: Mapping[str, Any]

    def __post_init__(self) -> None:
        check_positive("gamma", self.gamma)
        if self.nu != np.inf:
            check_positive("nu", self.nu)
        if self.kind in BUILT_IN and self.options:
            raise InputError(f"The outer kernel {self.kind!r} takes no outer_options. Remove them.")
        if not callable(self.kind) and self.kind not in BUILT_IN:
            from sklearn.metrics.pairwise import KERNEL_PARAMS

            check_choice("outer kernel", self.kind, {"matern", *KERNEL_PARAMS} - {"chi2", "additive_chi2"})
            for option in self.options:
                check_choice(f"{self.kind} option", option, set(KERNEL_PARAMS[self.kind]) - {"gamma"})
            try:
                self(np.eye(2), np.eye(2))
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"{self.kind} cannot take the outer_options {self.options}: {error}"
                ) from None

    def __call__(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        if callable(self.kind):
            matrix = np.asarray(self.kind(A, B, **self.options), dtype=float)
            if matrix.shape != (len(A), len(B)):
                raise InputError(
                    f"The outer function gave the shape {matrix.shape} for tables of {len(A)} and {len(B)} "
                    "rows. Return one value for each pair of rows."
                )
            return matrix
        if self.kind == "linear":
            return A @ B.T
        if self.kind in RADIAL:
            return self._profile(self._squared(A, B))
        from sklearn.metrics.pairwise import pairwise_kernels

        return pairwise_kernels(A, B, self.kind, filter_params=True, gamma=self.gamma, **self.options)

    def debiased(
        self, A: np.ndarray, B: np.ndarray, excess_a: np.ndarray, excess_b: np.ndarray, same: np.ndarray
    ) -> np.ndarray:
        """The kernel without the `excess` that noise adds to each row's squared length.

        It is in every distance between two rows, and in the inner product of a row with itself.
        """
        if self.kind == "linear":
            return self(A, B) - same * excess_a[:, None]
        if self.kind not in RADIAL:
            return self(A, B)
        squared = self._squared(A, B) - np.add.outer(excess_a, excess_b)
        squared[same] = 0
        # Clamping at 0 would bring bias back, so RBF may pass 1 a little. Matérn needs the square root.
        return self._profile(
            np.maximum(squared, -0.25 / self.gamma if self.kind == "rbf" else 0, out=squared)
        )

    def pullback(self, A: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """∂L/∂A from the symmetric ∂L/∂K, for K = self(A, A) and a linear, RBF or Matérn kernel."""
        if self.kind == "linear":
            return 2 * slope @ A
        squared = self._squared(A, A)
        if self.kind == "rbf":
            weights = -self.gamma * self._profile(squared) * slope
        else:
            step = 1e-5 * squared
            weights = (
                (self._profile(squared + step) - self._profile(squared - step)) / (2 * step + 1e-300) * slope
            )
        return 4 * (weights.sum(axis=1)[:, None] * A - weights @ A)

    def _squared(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        if self.kind == "rbf":
            return squared_distances(A, B)
        from scipy.spatial.distance import cdist  # A square root would magnify a product's rounding.

        return cdist(A, B, "sqeuclidean")

    def _profile(self, squared: np.ndarray) -> np.ndarray:
        """A radial kernel from squared distances, which it overwrites. Matérn tends to RBF as ν grows."""
        if self.kind == "rbf":
            return np.exp(np.multiply(squared, -self.gamma, out=squared), out=squared)
        from sklearn.gaussian_process.kernels import Matern

        matern = Matern(length_scale=(2 * self.gamma) ** -0.5, nu=self.nu)
        for start in range(0, len(squared), _BLOCK_ROWS):
            block = squared[start : start + _BLOCK_ROWS]
            block[:] = matern(np.sqrt(block).reshape(-1, 1), [[0.0]]).reshape(block.shape)
        return squared

    def variance(
        self, A: np.ndarray, B: np.ndarray, var_a: np.ndarray, var_b: np.ndarray, same: np.ndarray
    ) -> np.ndarray:
        """Of each entry, from independent errors in the features. `same` marks a row against itself."""
        if self.kind == "linear":
            return (A**2 @ var_b.T + var_a @ (B**2).T + var_a @ var_b.T) * (1 + same)
        if self.kind in RADIAL:
            return self._radial_variance(A, B, var_a, var_b) * ~same
        total, centre = np.zeros(same.shape), self(A, B)
        for column in np.eye(A.shape[1]):
            moved_a, moved_b = A + column * np.sqrt(var_a), B + column * np.sqrt(var_b)
            apart = (self(moved_a, B) - centre) ** 2 + (self(A, moved_b) - centre) ** 2
            total += np.where(same, (self(moved_a, moved_b) - centre) ** 2, apart)
        return total

    def _radial_variance(
        self, A: np.ndarray, B: np.ndarray, var_a: np.ndarray, var_b: np.ndarray
    ) -> np.ndarray:
        # Var ‖a − b‖² = Σ 4Δ²v + 2v² with v = var_a + var_b, expanded into matrix products.
        spread = 4 * (_weighted_gaps(A, B, var_a) + _weighted_gaps(B, A, var_b).T) + 4 * var_a @ var_b.T
        spread += 2 * ((var_a**2).sum(axis=1)[:, None] + (var_b**2).sum(axis=1))
        squared, spread = squared_distances(A, B), np.sqrt(np.maximum(spread, 1e-300))
        near, far = np.maximum(squared - spread, 0), squared + spread
        slope = 1 / np.maximum(far - near, 1e-300)
        slope *= self._profile(near) - self._profile(far)
        return (slope * spread) ** 2


def _weighted_gaps(A: np.ndarray, B: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ_k weights[i, k] · (A[i, k] − B[j, k])²."""
    return (weights * A**2).sum(axis=1)[:, None] - 2 * (weights * A) @ B.T + weights @ (B**2).T


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Exactly symmetric, with a zero diagonal, when A is B."""
    squared = A @ B.T
    squared *= -2
    left, right = (np.einsum("ij,ij->i", side, side) for side in (A, B))
    for start in range(0, len(A), 64):
        squared[start : start + 64] += left[start : start + 64, None] + right
    if A is B:
        np.fill_diagonal(squared, 0)
    return np.maximum(squared, 0, out=squared)
