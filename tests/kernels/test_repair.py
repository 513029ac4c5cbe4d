import numpy as np
import pytest

import qkcore as qk
from qkcore.estimators.correction import correct_for_repair
from qkcore.kernels.repair import METHODS, ShotNoise, repair

NOISE = qk.NoiseModel(depolarizing_2q=0.02, amplitude_damping=0.005, readout=(0.01, 0.03))
CASES = {
    "noiseless": (qk.FidelityKernel, {}),
    "gate noise": (qk.FidelityKernel, {"noise": NOISE}),
    "swap": (qk.FidelityKernel, {"test": "swap"}),
    "split": (qk.FidelityKernel, {"noise": NOISE, "mitigation": "split"}),
    "zne": (qk.FidelityKernel, {"noise": NOISE, "mitigation": "readout+zne"}),
    "projected": (qk.ProjectedKernel, {}),
    "linear": (qk.ProjectedKernel, {"outer": "linear"}),
}


def kernel_for(case, **options):
    kind, settings = CASES[case]
    return kind(qk.maps.ZZ(bandwidth=0.3), **{"shots": 100, "seed": 0, **settings, **options})


def squared(a, b):
    return np.sum((a - b) ** 2)


def assert_valid(matrix):
    assert matrix.dtype == float
    np.testing.assert_array_equal(matrix, matrix.T)
    assert np.linalg.eigvalsh(matrix)[0] > -1e-12 * max(matrix.max(), 1)


def sampled(truth, shots, rng):
    upper = np.triu(rng.binomial(shots, truth.clip(0, 1)) / shots, 1)
    return upper + upper.T + np.eye(len(truth))


@pytest.mark.parametrize(
    ("method", "spectrum"), [("clip", [0, 1, 3]), ("flip", [0.5, 1, 3]), ("shift", [0, 1.5, 3.5])]
)
def test_each_method_moves_the_spectrum_as_defined(method, spectrum, rng):
    basis = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    repaired = qk.repair_psd((basis * [-0.5, 1, 3]) @ basis.T, method)
    np.testing.assert_allclose(repaired, (basis * spectrum) @ basis.T, atol=1e-12)


def test_the_default_is_real_symmetric_psd_and_nearer_the_truth(rng):
    X, fm = rng.uniform(size=(20, 2)), qk.maps.ZZ(bandwidth=0.5)
    exact, result = qk.FidelityKernel(fm)(X), qk.FidelityKernel(fm, shots=100, seed=0).evaluate(X)
    assert result.matrix.dtype == float
    np.testing.assert_array_equal(result.matrix, result.matrix.T)
    assert np.linalg.eigvalsh(result.matrix)[0] > -1e-12
    assert result.repair.min_eigenvalue == pytest.approx(np.linalg.eigvalsh(result.raw)[0])
    assert np.linalg.norm(result.matrix - exact) < np.linalg.norm(result.raw - exact)


def test_repeated_eigenvalues_are_left_alone():
    K = np.full((30, 30), 0.25) + 0.75 * np.eye(30)
    np.testing.assert_array_equal(qk.repair_psd(K), K)


@pytest.mark.parametrize(
    ("K", "message"), [([[1, 5], [0, 1]], "not symmetric"), ([[1, 0]], "not square"), ([[np.nan]], "NaN")]
)
def test_what_is_no_kernel_matrix_is_refused(K, message):
    with pytest.raises(qk.InputError, match=message):
        qk.repair_psd(K)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "denoise"}, "Give shots"),
        ({"method": "denoise", "shots": 0}, "whole number"),
        ({"method": "denoise", "shots": 10}, "frequencies from 0 to 1"),
        ({"method": "clip", "diagonal": 1}, "nearest"),
        ({"method": "nearest", "diagonal": [1, 1, 1]}, "3 values"),
        ({"method": "nearest", "diagonal": [1, -1]}, "negative"),
        ({"method": "nearest", "diagonal": np.nan}, "NaN"),
        ({"method": "neerest"}, "Did you mean"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(options, message):
    with pytest.raises(qk.InputError, match=message):
        qk.repair_psd([[10, 4], [4, 10]], **options)


def test_nearest_gives_highams_example():
    near = qk.repair_psd([[1, 1, 0], [1, 1, 1], [0, 1, 1]], "nearest")
    np.testing.assert_allclose(near[0], [1, 0.7607, 0.1573], atol=5e-5)


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_nearest_agrees_with_alternating_projections(scale, repeats, rng):
    K, diagonal = sampled(np.full((9, 9), 0.7), 3, rng), rng.uniform(0.3, 1, 9)
    rows = [*range(9), 0, 0, 4] if repeats else range(9)
    K, diagonal = K[np.ix_(rows, rows)], diagonal[rows]
    expected, carried = K.copy(), np.zeros_like(K)
    for _ in range(1500):
        values, vectors = np.linalg.eigh(start := expected - carried)
        expected = (vectors * values.clip(0)) @ vectors.T
        carried = expected - start
        np.fill_diagonal(expected, diagonal)
    near = qk.repair_psd(K * scale, "nearest", diagonal=diagonal * scale)
    assert_valid(near)
    np.testing.assert_allclose(near / scale, expected, atol=1e-8)


def test_nearest_empties_a_row_whose_diagonal_is_zero():
    np.testing.assert_allclose(qk.repair_psd([[0, 1], [1, 2]], "nearest"), [[0, 0], [0, 2]])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", CASES)
def test_repairs_are_valid_equal_on_repeated_rows_and_free_of_row_order(case, method, rng):
    X = rng.uniform(size=(20, 2))[[*range(20), 3, 3, 7]]
    kernel, order = kernel_for(case, psd=method), rng.permutation(23)
    result = kernel.evaluate(X)
    assert_valid(K := result.matrix)
    np.testing.assert_allclose(K[20:], K[[3, 3, 7]], atol=1e-13)
    np.testing.assert_allclose(kernel(X[order]), K[np.ix_(order, order)], atol=1e-9)
    values = np.linalg.eigvalsh(result.raw)
    assert result.repair.min_eigenvalue == pytest.approx(values[0])
    assert result.repair.negative_mass == pytest.approx(-values.clip(max=0).sum() / abs(values).sum())
    assert result.repair.change == pytest.approx(np.linalg.norm(K - result.raw) / np.linalg.norm(result.raw))


@pytest.mark.parametrize("case", CASES)
def test_any_number_of_rows_and_shots_works(case, rng):
    for rows, shots in [(1, 100), (2, 100), (5, 100), (12, 10**9), (12, 20 if case == "split" else 1)]:
        assert_valid(kernel_for(case, shots=shots)(rng.uniform(size=(rows, 2))))


@pytest.mark.parametrize(
    ("case", "gain"),
    [("noiseless", 4), ("gate noise", 3), ("swap", 4), ("split", 2), ("zne", 3)],
)
def test_the_default_beats_clipping(case, gain, rng):
    X = rng.uniform(size=(100, 2))
    truth, result = kernel_for(case, shots=None, psd="none")(X), kernel_for(case).evaluate(X)
    assert result.repair.method == "denoise"
    assert gain * squared(result.matrix, truth) < squared(qk.repair_psd(result.raw), truth)
    if case == "gate noise":
        assert result.matrix.diagonal().mean() == pytest.approx(truth.diagonal().mean(), abs=0.03)
    elif case != "zne":
        np.testing.assert_array_equal(result.matrix.diagonal(), 1)


def test_denoising_beats_the_nearest_matrix_and_counts_repeated_samples_once(rng):
    truth = qk.FidelityKernel(qk.maps.ZZ(bandwidth=0.2))(rng.uniform(size=(100, 2)))
    raw, thrice = sampled(truth, 100, rng), np.ix_(*[np.arange(300) % 100] * 2)
    once = qk.repair_psd(raw, "denoise", shots=100)
    assert 1.5 * squared(once, truth) < squared(qk.repair_psd(raw, "nearest"), truth)
    np.testing.assert_allclose(qk.repair_psd(raw[thrice], "denoise", shots=100), once[thrice], atol=1e-9)


@pytest.mark.parametrize("shots", [10, 1000])
@pytest.mark.parametrize("bandwidth", [0.05, 1, 4])
@pytest.mark.parametrize("rows", [5, 20])
def test_few_rows_are_no_worse_than_raw_on_average(rows, bandwidth, shots, rng):
    truth = qk.FidelityKernel(qk.maps.IQP(bandwidth=bandwidth))(rng.uniform(size=(rows, 6)))
    draws, noise = (
        [sampled(truth, shots, rng) for _ in range(30)],
        ShotNoise(1 - np.eye(rows), shots, 0, True),
    )
    ours = np.array([repair(raw, "auto", noise)[0] for raw in draws])
    assert squared(ours, truth) <= 1.01 * squared(np.array(draws), truth)


@pytest.mark.parametrize("K", [np.eye(12), np.ones((12, 12)), np.zeros((3, 3))])
def test_a_matrix_without_scatter_is_kept(K):
    np.testing.assert_allclose(qk.repair_psd(K, "denoise", shots=10), K, atol=1e-12)


def test_a_projected_kernel_is_clipped(rng):
    result = kernel_for("projected").evaluate(rng.uniform(size=(30, 2)))
    assert result.repair.method == "clip"
    assert result.repair.change > 0


def test_without_shots_the_default_changes_as_little_as_it_can(rng):
    result = kernel_for("gate noise", shots=None).evaluate(rng.uniform(size=(40, 2)))
    values = np.linalg.eigvalsh(result.raw)
    assert values[0] < -1e-6
    assert squared(result.matrix, result.raw) == pytest.approx(np.sum(values.clip(max=0) ** 2))


def test_the_correction_keeps_the_model_and_its_support_and_drops_the_noise(rng):
    X = rng.uniform(size=(300, 2))
    y, kernel = np.sin(4 * X[:, 0]) + 0.3 * rng.normal(size=300), kernel_for("noiseless")
    result, block = kernel.evaluate(X[:100]), kernel(X[100:], X[:100])
    solved = np.zeros((100, 2))  # The second output has no support at all.
    solved[:70, 0] = np.linalg.solve(result.matrix[:70, :70] + 0.01 * np.eye(70), y[:70])
    intercept = np.array([0.0, 2.0])
    assert correct_for_repair(solved, intercept, result.matrix, result.raw)[0][:, 0].all()
    a, b = correct_for_repair(solved, intercept, result.matrix, result.raw, dense_above=1)
    np.testing.assert_array_equal(a != 0, solved != 0)
    np.testing.assert_allclose((result.matrix @ a + b).mean(0), (result.matrix @ solved).mean(0) + intercept)
    assert np.mean(((block @ a + b)[:, 0] - y[100:]) ** 2) < 0.3 < np.var(block @ solved[:, 0] - y[100:]) / 10
    unchanged = correct_for_repair(solved, b, result.raw, result.raw.copy())
    np.testing.assert_array_equal(unchanged[0], solved)


def test_a_weakly_regularised_classifier_survives_raw_test_rows(rng):
    X = rng.uniform(size=(400, 2))
    y = X[:, 0] + 0.1 * rng.normal(size=400) > 0.5
    assert len(qk.QSVC(kernel_for("noiseless"), C=0.5).fit(X[:100], y[:100]).support_) < 90
    assert qk.QSVC(kernel_for("noiseless"), C=1000).fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.8
