"""Differences between two measurements as scores that are standard normal if only shots differ.

For counts this holds exactly, even with no hits at all: a count's tail probability, with ties broken at
random, is uniform. The random numbers are fixed, so the same results always get the same verdict.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, ndtri
from scipy.stats import binom


@dataclass(frozen=True)
class Sample:
    """Distinct measured values, `(items, observables)`. One whose `stderr` is 0 is exact."""

    values: np.ndarray
    stderr: np.ndarray
    shots: int
    low: float | None
    """If set, each sampled value is the plain mean of `shots` draws worth `low` or 1."""
    tolerance: float

    def share(self, low: float) -> np.ndarray:
        return np.clip((self.values - low) / (1 - low), 0, 1)


def counted(a: Sample, b: Sample) -> float | None:
    """The `low` that both count in, if whatever was sampled is plain counts of one kind."""
    lows = {sample.low for sample in (a, b) if sample.shots}
    return lows.pop() if len(lows) == 1 else None


def scores(a: Sample, b: Sample) -> np.ndarray:
    """Positive where a is above b, and NaN where the values say nothing, as when neither had a hit."""
    gap, spread = a.values - b.values, np.hypot(a.stderr, b.stderr)
    z = np.where(abs(gap) > a.tolerance + b.tolerance, np.copysign(np.inf, gap), np.nan)
    if (low := counted(a, b)) is None:
        return np.divide(gap, spread, out=z, where=spread > 0)
    ties = np.random.default_rng(0).random(gap.shape)
    hits_a, hits_b = (np.rint(sample.share(low) * sample.shots).astype(int) for sample in (a, b))
    total = hits_a + hits_b
    both = (a.stderr > 0) & (b.stderr > 0)
    z[both] = np.nan
    both &= (total > 0) & (total < a.shots + b.shots)
    z[both] = _against_counts(hits_a[both], total[both], a.shots, b.shots, ties[both])
    for sign, sampled, hits, exact in ((1, a, hits_a, b), (-1, b, hits_b, a)):
        p = exact.share(low)
        alone = (sampled.stderr > 0) & (exact.stderr == 0) & ~(np.isnan(z) & (p * (1 - p) < 1e-12))
        k, law = hits[alone], binom(sampled.shots, p[alone])
        z[alone] = sign * _score(law.cdf(k - 1), law.pmf(k), law.sf(k), ties[alone])
    return z


def _against_counts(hits: np.ndarray, totals: np.ndarray, n: int, m: int, ties: np.ndarray) -> np.ndarray:
    """Given the total of both, the hits among the first `n` of the n + m shots are hypergeometric."""
    z, order = np.empty(len(hits)), np.argsort(totals)
    distinct, starts = np.unique(totals[order], return_index=True)
    for total, group in zip(distinct, np.split(order, starts[1:]), strict=False):
        centre, reach = total * n / (n + m), 12 * np.sqrt(min(total, n, m)) + 50
        k = np.arange(max(0, total - m, int(centre - reach)), min(n, total, int(centre + reach)) + 1)
        logs = -(gammaln(k + 1) + gammaln(n - k + 1) + gammaln(total - k + 1) + gammaln(m - total + k + 1))
        mass = np.exp(logs - logs.max())
        mass /= mass.sum()
        at = np.clip(hits[group] - k[0], 0, len(k) - 1)
        below, above = np.cumsum(mass) - mass, np.cumsum(mass[::-1])[::-1] - mass
        z[group] = _score(below[at], mass[at], above[at], ties[group])
    return z


def _score(below: np.ndarray, at: np.ndarray, above: np.ndarray, ties: np.ndarray) -> np.ndarray:
    lower, upper = below + ties * at, above + (1 - ties) * at
    return np.where(lower < upper, 1, -1) * ndtri(np.clip(np.minimum(lower, upper), 1e-300, 0.5))
