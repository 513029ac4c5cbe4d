"""Estimates a kernel matrix from entries with independent shot noise.

Each entry is known twice: from its own shots, and from what all the other entries predict. The result
weighs the two by their precisions. The prediction also gives an entry a variance that does not depend on
its own luck, so later passes can lean on the precise entries.
"""

from dataclasses import dataclass

import numpy as np

from qkcore.kernels.repair.shot_noise import ShotNoise, variance_law
from qkcore.kernels.repair.shrinkage import balance, predict_entries

_OFFSET = 0.15  # Keeps the logarithm from magnifying entries near 0.
_CAUTION = 2.0  # Overstates a prediction's doubt in the weights, so that no entry gets an extreme one.
_MANY_ROWS = 1000  # Past this, the plain pass is not worth a quarter of the time.
# Denoising fades in between these limits. Below them it loses about as often as it gains.
_NOISY_PAIRS = (4, 10)
_ERROR_SAVED = (0.07, 0.14)


@dataclass(frozen=True)
class _Belief:
    """What the other entries say of each entry."""

    mean: np.ndarray
    doubt: np.ndarray
    """The variance of `mean`."""


def denoise(raw: np.ndarray, noise: ShotNoise, ridge: float) -> np.ndarray:
    """The estimate, which is not yet positive semi-definite. `ridge` is a typical eigenvalue of `raw`."""
    if len(raw) * (len(raw) - 1) / 2 <= _NOISY_PAIRS[0]:
        return raw
    law = variance_law(raw, noise)
    noisy_pairs = law.observed.sum() ** 2 / (2 * np.vdot(law.observed, law.observed) or 1)
    if noisy_pairs <= _NOISY_PAIRS[0]:
        return raw

    def variance(belief: _Belief) -> np.ndarray:
        result = law(belief.mean, margin=np.sqrt(belief.doubt))
        if noise.unit_diagonal:
            np.fill_diagonal(result, 0)
        return result

    belief = _Belief(*predict_entries(raw, law.observed + law.observed.mean() / 100, ridge, definite=True))
    for logarithm in (False, True) if len(raw) <= _MANY_ROWS else (True,):
        belief = _refine(raw, variance(belief), belief, ridge, logarithm)
    pull = variance(belief)
    pull /= pull + belief.doubt
    move = pull * (belief.mean - raw)
    trust = _trust(move, pull, law.observed) * np.interp(noisy_pairs, _NOISY_PAIRS, (0, 1))
    estimate = raw + trust * move
    if noise.low is None:
        return estimate
    return estimate.clip(0 if noise.unit_diagonal else noise.low, 1)


def _refine(raw: np.ndarray, variance: np.ndarray, belief: _Belief, ridge: float, logarithm: bool) -> _Belief:
    """Predict again, from residuals weighted by their precision, and keep as much of the change as helps.

    A fidelity falls off like exp(−distance²), so its `logarithm` often has the lower rank.
    """
    residual, centre = raw - belief.mean, belief.mean
    slope: np.ndarray | float = 1.0
    if logarithm:
        slope = 1 / (np.maximum(centre, 0) + _OFFSET)
        centre, ridge = -np.log(slope) + np.minimum(centre, 0) / _OFFSET, ridge * np.log1p(1 / _OFFSET)
    step = 1 / ((_CAUTION * belief.doubt + variance) * slope**2)
    step /= balance(step)
    spread = (step**2 * variance + (1 - step) ** 2 * belief.doubt) * slope**2
    centre = centre + step * slope * residual
    del step, slope
    mean, doubt = predict_entries(centre, spread, ridge, definite=not logarithm)
    del centre, spread
    if logarithm:
        inside = mean.clip(np.log(_OFFSET), np.log1p(_OFFSET))
        shifted = np.exp(inside)
        mean, doubt = shifted * (1 + mean - inside) - _OFFSET, doubt * shifted**2
    # Neither prediction has seen the entry itself, so the residuals are a fair judge between them.
    change = mean - belief.mean
    weighted = change / np.sqrt(belief.doubt + variance)
    np.fill_diagonal(weighted, 0)
    share = np.clip(np.vdot(weighted, residual) / (np.vdot(weighted, change) or 1), 0, 1)
    return _Belief(belief.mean + share * change, belief.doubt + share * (doubt - belief.doubt))


def _trust(move: np.ndarray, pull: np.ndarray, variance: np.ndarray) -> float:
    """The share of the move with the least error by Stein's unbiased estimate, whatever the truth is like.

    As in the James-Stein estimator, a few entries' worth of gain is given up for fitting the share.
    """
    squares, removed = move**2, pull * variance
    size = squares.sum() or 1
    share = np.clip((removed.sum() - 6 * np.vdot(removed, squares) / size) / size, 0, 1)
    return float(share * np.interp(share * removed.sum() / variance.sum(), _ERROR_SAVED, (0, 1)))
