"""Differences between two measurements as scores that are standard normal if only shots differ.

For counts this holds exactly, even with no hits at all: a count's tail probability, with ties broken at
random, is uniform. The random numbers are fixed, so the same results always get the same verdict.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

_TABLE_ENTRIES = 2**15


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
        if alone.any():
            z[alone] = sign * _against_exact(hits[alone], sampled.shots, p[alone], ties[alone])
    return z


def _against_exact(hits: np.ndarray, n: int, p: np.ndarray, ties: np.ndarray) -> np.ndarray:
    from scipy.stats import binom  # It takes a second to import.

    return _score(binom.cdf(hits - 1, n, p), binom.pmf(hits, n, p), binom.sf(hits, n, p), ties)


def _against_counts(hits: np.ndarray, totals: np.ndarray, n: int, m: int, ties: np.ndarray) -> np.ndarray:
    """Given the total of both, the hits among the first `n` of the n + m shots are hypergeometric."""
    z, order = np.empty(len(hits)), np.argsort(totals)
    distinct, rows = np.unique(totals[order], return_inverse=True)
    # By Hoeffding's bound, less than 1e-30 of each law lies further than this from its centre.
    centre = distinct * (n / (n + m))
    reach = 6 * np.sqrt(np.minimum(np.minimum(distinct, n + m - distinct), min(n, m))) + 2
    first = np.maximum(np.maximum(distinct - m, 0), centre - reach).astype(int)
    last = np.minimum(np.minimum(distinct, n), centre + reach).astype(int)
    step = 1 + _TABLE_ENTRIES // (1 + (last - first).max(initial=0))
    for start in range(0, len(distinct), step):
        some, within = slice(start, start + step), slice(*np.searchsorted(rows, [start, start + step]))
        mass = _hypergeometric(distinct[some, None], first[some, None], last[some, None], n, m)
        below, above = mass.cumsum(axis=1) - mass, mass[:, ::-1].cumsum(axis=1)[:, ::-1] - mass
        group, row = order[within], rows[within]
        at = row - start, np.clip(hits[group], first[row], last[row]) - first[row]
        z[group] = _score(below[at], mass[at], above[at], ties[group])
    return z


def _hypergeometric(total: np.ndarray, first: np.ndarray, last: np.ndarray, n: int, m: int) -> np.ndarray:
    """For each total, the probabilities of `first` to `last` hits, then zeros. Each follows from the last."""
    k = first + np.arange((last - first).max() + 1.0)
    rises = k > first
    ratios = np.divide((n - k + 1) * (total - k + 1), k * (m - total + k), out=np.ones_like(k), where=rises)
    logs = np.log(ratios, out=np.full_like(k, -np.inf), where=k <= last).cumsum(axis=1)
    mass = np.exp(logs - logs.max(axis=1, keepdims=True))
    return mass / mass.sum(axis=1, keepdims=True)


def _score(below: np.ndarray, at: np.ndarray, above: np.ndarray, ties: np.ndarray) -> np.ndarray:
    lower, upper = below + ties * at, above + (1 - ties) * at
    return np.where(lower < upper, 1, -1) * ndtri(np.clip(np.minimum(lower, upper), 1e-300, 0.5))
