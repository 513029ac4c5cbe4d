import numpy as np
import pytest
from backends import Exact, Sampler
from scipy import stats

import qkcore as qk
from qkcore.reconciliation.scores import Sample, _against_counts, scores

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.3)
X = np.random.default_rng(0).uniform(-1, 1, (20, 4))


def run(seed, kind=qk.FidelityKernel, fm=ZZ, rows=X, **options):
    return kind(fm, seed=seed, **{"shots": 1000} | options).evaluate(rows)


@pytest.mark.parametrize("p", [2e-4, 0.5, 0.999])
@pytest.mark.parametrize("other_shots", [0, 100, 100_000])
def test_scores_are_standard_normal(p, other_shots, rng):
    def sample(shots):
        values = rng.binomial(shots, p, (20_000, 1)) / shots if shots else np.full((20_000, 1), p)
        return Sample(values, np.full(values.shape, float(shots > 0)), shots, 0.0, 1e-9)

    z = scores(sample(other_shots), sample(1000))
    assert stats.kstest(z[~np.isnan(z)], "norm").pvalue > 1e-3


@pytest.mark.parametrize(("n", "m"), [(1, 1), (7, 3000), (1000, 1000)])
def test_scores_equal_scipys_hypergeometric_tails(n, m, rng):
    p = rng.uniform(size=200)
    hits, others = rng.binomial(n, p), rng.binomial(m, p)
    law = stats.hypergeom(n + m, hits + others, n)
    expected = stats.norm.ppf(law.cdf(hits) - law.pmf(hits) / 2)
    z = _against_counts(hits, hits + others, n, m, np.full(200, 0.5))
    np.testing.assert_allclose(z, expected, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fm": qk.maps.Angle(bandwidth=0.03)},
        {"fm": qk.maps.Angle(bandwidth=4), "shots": 20},
        {"rows": X[[0, 1, 2] * 6]},
        {"kind": qk.ProjectedKernel},
        {"rows": X[:5, :2], "noise": {"depolarizing_2q": 0.05}, "mitigation": "average"},
    ],
    ids=["plain", "near 1", "near 0", "repeated rows", "projected", "mitigated"],
)
def test_false_alarms_stay_within_the_stated_rate(options):
    pairs = (
        [run(seed, psd="none", **options), run(seed + 1, psd="none", **options)] for seed in range(0, 200, 2)
    )
    assert sum(not qk.reconcile(pair, alpha=0.1).agree for pair in pairs) <= 15


@pytest.mark.parametrize("kind", [qk.FidelityKernel, qk.ProjectedKernel])
def test_two_percent_more_noise_is_detected_and_never_averaged(kind):
    for seed in range(3):
        verdict = qk.reconcile([run(seed, kind, noise={"depolarizing_2q": rate}) for rate in (0.01, 0.03)])
        assert (verdict.agree, verdict.consensus, verdict.pooled) == (False, None, [])


def test_the_odd_one_out_is_named_and_the_rest_are_pooled():
    exact, noisy = run(0, shots=None), run(3, noise={"depolarizing_2q": 0.02})
    verdict = qk.reconcile({"a": run(1), "noisy": noisy, "b": run(2, shots=3000)})
    assert (verdict.agree, verdict.odd_ones_out, verdict.pooled) == (False, ["noisy"], ["a", "b"])
    assert verdict.figures["noisy"].bias == pytest.approx((noisy.raw - exact.raw).mean(), abs=1e-3)
    assert verdict.figures["noisy"].alignment < verdict.figures["a"].alignment
    row, column, *values = verdict.comparisons["a", "noisy"].worst[0]
    assert values == [run(1).raw[row, column], noisy.raw[row, column]]
    assert "odd one out" in repr(verdict)


def test_the_consensus_has_smaller_errors_that_cover_the_truth(tmp_path):
    rows = np.random.default_rng(1).uniform(-1, 1, (60, 3))
    parts = [run(seed, rows=rows) for seed in range(4)]
    parts[0].save(tmp_path / "monday.npz")
    verdict, upper = qk.reconcile([tmp_path / "monday.npz", *parts[1:]]), np.triu_indices(60, 1)
    consensus, exact = verdict.consensus, run(0, rows=rows, shots=None)
    assert verdict.agree
    assert consensus.stderr.mean() == pytest.approx(parts[0].stderr.mean() / 2, rel=0.02)
    assert 0.93 < (abs(consensus.raw - exact.raw) < 1.96 * consensus.stderr)[upper].mean() < 0.975
    assert np.linalg.eigvalsh(consensus.matrix)[0] > -1e-10
    consensus.save(tmp_path / "consensus.npz")
    np.testing.assert_array_equal(qk.reconcile([tmp_path / "consensus.npz", exact]).consensus.raw, exact.raw)


def test_the_same_samples_count_once(tmp_path):
    verdict = qk.reconcile([run(1), run(1)])
    assert (verdict.agree, verdict.duplicates) == (True, ["native #2"])
    np.testing.assert_array_equal(verdict.consensus.stderr, run(1).stderr)
    device = {"backend": Sampler(billed=True), "max_shots": 10**6, "rows": X[:4, :2]}
    verdict = qk.reconcile([run(1, shots=50, **device), run(2, **device), run(2, replicate=1, **device)])
    assert verdict.consensus.provenance["shots"] == 2000


def test_exact_results_agree_only_to_their_precision():
    exact = {"rows": X[:4, :2], "shots": None}
    assert qk.reconcile([run(0, **exact), run(0, backend=Exact(), test="swap", **exact)]).agree
    assert not qk.reconcile([run(0, **exact), run(0, noise={"readout": 1e-6}, **exact)]).agree


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"rows": X[::-1]}, "data"),
        ({"fm": qk.maps.ZZ()}, "circuits"),
        ({"kind": qk.ProjectedKernel}, "kinds"),
    ],
)
def test_other_data_and_circuits_are_refused(other, message):
    with pytest.raises(qk.InputError, match=f"different {message}"):
        qk.reconcile([run(0), run(1, **other)])


def test_the_consensus_gets_the_repair_that_its_members_chose():
    assert qk.reconcile([run(seed, psd="shift") for seed in (0, 1)]).consensus.repair.method == "shift"
