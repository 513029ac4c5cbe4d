import numpy as np
import pytest
from scipy import stats

from qkcore.execution.keys import mix
from qkcore.execution.shots import draw_means


def hits(p, shots, size=300):
    keys = mix(np.arange(1, 2 * size + 1, dtype=np.uint64))
    means = np.full((size, size), p)
    draw_means(means, 0.0, shots, keys[:size], keys[size:], False)
    return np.rint(means * shots)


@pytest.mark.parametrize(
    ("p", "shots"),
    [
        (0.3, 1),
        (0.5, 7),
        (1e-4, 1000),
        (0.0149, 1000),
        (0.0151, 1000),
        (0.5, 31),
        (0.4, 1000),
        (0.97, 10**4),
        (0.2, 10**9),
    ],
)
def test_draws_are_binomial(p, shots):
    drawn, law = hits(p, shots).ravel(), stats.binom(shots, p)
    edges = np.unique(np.minimum(law.ppf(np.linspace(1e-3, 1 - 1e-3, 60)), shots - 1))
    expected = np.diff([0, *law.cdf(edges), 1]) * len(drawn)
    assert (
        stats.chisquare(np.bincount(np.searchsorted(edges, drawn), minlength=len(expected)), expected).pvalue
        > 1e-3
    )


def test_entries_that_share_a_row_are_independent():
    errors = (hits(0.3, 1000) - 300) / np.sqrt(210)
    assert np.linalg.norm(errors, 2) < 2.1 * np.sqrt(len(errors))


@pytest.mark.parametrize(("p", "expected"), [(0.0, 0), (-1e-16, 0), (1.0, 50), (1 + 1e-15, 50)])
def test_certain_outcomes(p, expected):
    assert (hits(p, 50, 20) == expected).all()


def test_last_bits_do_not_change_a_draw():
    np.testing.assert_array_equal(hits(0.5 - 1e-16, 100, 20), hits(0.5 + 2e-16, 100, 20))
