import numpy as np
import pandas as pd
import pennylane as qml
import pytest
from scipy.linalg import sqrtm
from scipy.stats import beta, entropy, unitary_group
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer

import qkcore as qk
from qkcore import diagnostics as dg


@pytest.fixture
def X(rng):
    return rng.uniform(0, 2, (12, 3))


@pytest.fixture
def K(X):
    return qk.FidelityKernel(qk.maps.ZZ(bandwidth=0.5))(X)


def cosine(A, B):
    return np.trace(A @ B) / np.sqrt(np.trace(A @ A) * np.trace(B @ B))


def test_alignment_matches_pennylane_and_scikit_learn(K):
    y = np.resize([1, -1, -1], 12)
    theirs = qml.kernels.target_alignment(np.arange(12), y, lambda i, j: K[i, j], rescale_class_labels=False)
    assert dg.alignment(K, y, centre=False) == pytest.approx(theirs)
    centre = KernelCenterer().fit_transform
    assert dg.alignment(K, y) == pytest.approx(cosine(centre(K), centre(np.outer(y, y) * 1.0)))
    assert dg.alignment(K, 3 * K + 1) == pytest.approx(1)


@pytest.mark.parametrize("centre", [True, False])
@pytest.mark.parametrize("count", [2, 3, 5])
def test_alignment_ignores_how_classes_are_spelt(K, count, centre):
    codes = np.arange(12) % count
    ideal = np.where(codes[:, None] == codes, 1, -1 / (count - 1))
    text = np.array(list("zbxdy"))[codes]
    for y in (codes, 1 - 2 * codes, 7.0 * codes, text, pd.Series(text, dtype="category"), text.tolist()):
        assert dg.alignment(K, y, centre=centre) == pytest.approx(dg.alignment(K, ideal, centre=centre))


def test_alignment_with_numbers(rng):
    y = rng.normal(size=9)
    assert dg.alignment(np.outer(y, y), 5 * y + 2) == pytest.approx(1)
    whole = np.arange(9)
    assert dg.alignment(np.outer(whole, whole), whole, regression=True) == pytest.approx(1)


@pytest.mark.parametrize("ridge", [0, 0.1])
def test_complexity_and_geometric_difference_follow_their_formulas(X, K, ridge):
    C, y = rbf_kernel(X), np.resize([1, -1], 12)

    def inverse(M):
        return sqrtm(M) @ np.linalg.matrix_power(M + ridge * np.eye(12), -2) @ sqrtm(M)

    assert dg.model_complexity(5 * K, y > 0, ridge) == pytest.approx(y @ inverse(K) @ y)
    expected = np.linalg.norm(sqrtm(K) @ inverse(C) @ sqrtm(K), 2) ** 0.5
    assert dg.geometric_difference(quantum=2 * K, classical=7 * C, regularization=ridge) == pytest.approx(
        expected
    )


def test_the_classical_kernel_is_the_one_inverted():
    uneven = np.diag([1.8, 0.2])
    assert dg.geometric_difference(quantum=np.eye(2), classical=uneven) == pytest.approx(5**0.5)
    assert dg.geometric_difference(quantum=uneven, classical=np.eye(2)) == pytest.approx(1.8**0.5)
    assert dg.model_complexity(np.eye(6), list("abcabc")) == pytest.approx(6)


def test_a_singular_matrix_serves_only_if_it_spans_the_other(X, K):
    twice, y = np.ix_(*[np.tile(np.arange(12), 2)] * 2), np.arange(12) % 2
    C = rbf_kernel(X)
    assert dg.geometric_difference(quantum=K[twice], classical=C[twice]) == pytest.approx(
        dg.geometric_difference(quantum=K, classical=C)
    )
    assert dg.model_complexity(K[twice], np.tile(y, 2)) == pytest.approx(dg.model_complexity(K, y))
    with pytest.raises(qk.InputError, match=r"rank 3 of 12.*regularization"):
        dg.geometric_difference(quantum=K, classical=X @ X.T)
    with pytest.raises(qk.InputError, match="does not span the labels"):
        dg.model_complexity(K[twice], np.append(y, 1 - y))


def test_spectrum_and_ranks(rng):
    found = dg.spectrum(0.75 * np.eye(30) + 0.25)
    values = [8.25] + [0.75] * 29
    assert found.eigenvalues == pytest.approx(values)
    assert (found.rank, found.effective_rank) == (30, pytest.approx(np.exp(entropy(values))))
    # Real product states span 3ⁿ dimensions.
    result = qk.FidelityKernel(qk.maps.Angle()).evaluate(rng.uniform(0, 6, (50, 2)))
    assert dg.spectrum(result).rank == dg.spectrum(result.matrix.astype(np.float32)).rank == 9
    single = qk.FidelityKernel(qk.maps.Angle(), backend_options={"precision": "single"})
    assert dg.spectrum(single.evaluate(rng.uniform(0, 6, (50, 2)))).rank == 9
    assert dg.spectrum(np.diag([1, 1e-3]), tolerance=0.01).rank == 1
    assert dg.spectrum(np.zeros((2, 2))).effective_rank == 0


def test_check_psd(rng):
    result = qk.FidelityKernel(qk.maps.Angle(), shots=100, seed=0).evaluate(rng.uniform(0, 3, (20, 2)))
    assert dg.check_psd(result)
    assert not dg.check_psd(result.raw)
    assert dg.check_psd([[1, 2], [2, 1]]) == dg.Validity(
        True, False, 0, pytest.approx(-1), pytest.approx(0.25)
    )
    assert dg.check_psd([[1, 2], [2, 1]], tolerance=0.5)
    lopsided = dg.check_psd([[1, 0.5], [0, 1]])
    assert (bool(lopsided), lopsided.psd, lopsided.asymmetry) == (False, True, 0.5)


def test_concentration_of_a_product_kernel(rng):
    # With uniform angles, each qubit's cos² has the mean 1/2 and the mean square 3/8.
    found = dg.concentration(qk.FidelityKernel(qk.maps.Angle())(rng.uniform(0, 2 * np.pi, (300, 3))))
    assert (found.mean, found.variance) == pytest.approx((0.5**3, 0.375**3 - 0.25**3), rel=0.03)
    assert found.signal_to_noise == np.inf


@pytest.mark.parametrize(
    ("kind", "options", "width"),
    [(qk.FidelityKernel, {}, 9), (qk.FidelityKernel, {"test": "swap"}, 2), (qk.ProjectedKernel, {}, 2)],
)
def test_shot_variance_is_the_error_that_shots_really_cause(rng, kind, options, width):
    X = rng.uniform(0, 3, (120, width))
    exact = kind(qk.maps.ZZ(), **options)(X)
    result = kind(qk.maps.ZZ(), shots=200, seed=0, psd="none", **options).evaluate(X)
    found = dg.concentration(result)
    assert found.shot_variance == pytest.approx(np.mean((result.raw - exact) ** 2), rel=0.15)
    assert found.signal_variance == pytest.approx(dg.concentration(exact).variance, rel=0.15)
    if width == 9:
        assert dg.concentration(result.raw, shots=200) == found


def test_shots_needed_in_closed_form():
    K = np.array([[1, 0.5, 0.1], [0.5, 1, 0.3], [0.1, 0.3, 1]])
    assert dg.shots_needed(K, 0.01) == 2500
    assert dg.shots_needed(K[2:, :2], 0.1) == 21
    assert dg.shots_needed(K, 0.1, relative=True) == 625  # The entries' standard deviation is 0.2.
    assert dg.shots_needed(np.eye(3), 0.01) == 1


@pytest.mark.parametrize(
    ("kind", "options", "pilot"),
    [
        (qk.FidelityKernel, {"test": "swap"}, None),
        (qk.FidelityKernel, {}, 300),
        (qk.ProjectedKernel, {"outer": "linear"}, 300),
    ],
)
def test_the_shots_needed_give_the_wanted_error(X, kind, options, pilot):
    kernel = kind(qk.maps.ZZ(bandwidth=0.2), shots=pilot, seed=0, psd="none", **options)
    kernel.set_params(shots=dg.shots_needed(kernel.evaluate(X[:4]), 0.01))
    repeats = [kernel.set_params(replicate=r)(X[:4]) for r in range(60)]
    assert np.std(repeats, axis=0).max() == pytest.approx(0.01, rel=0.3)


def test_expressibility_of_idle_and_random_states():
    assert dg.expressibility(np.ones((3, 3)), 1).divergence == pytest.approx(np.log(75))  # Sim et al.'s 4.32
    assert dg.expressibility(np.ones((3, 3)), 20).divergence == pytest.approx((2**20 - 1) * np.log(75))
    states = unitary_group.rvs(8, size=300, random_state=0)[:, 0]
    found = dg.expressibility(abs(states.conj() @ states.T) ** 2, 3)
    assert found.divergence < 0.002
    assert found.frame_ratio == pytest.approx(1, abs=0.03)
    assert found.haar_shares == pytest.approx(np.diff(beta(1, 7).cdf(np.linspace(0, 1, 76))), abs=1e-12)


def test_expressibility_of_a_circle_of_states(rng):
    result = qk.FidelityKernel(qk.maps.Angle()).evaluate(rng.uniform(0, 2 * np.pi, (400, 1)))
    arcsine = np.diff(beta(0.5, 0.5).cdf(np.linspace(0, 1, 76)))
    found = dg.expressibility(result)
    assert found.divergence == pytest.approx(entropy(arcsine, np.ones(75)), abs=0.01)
    assert found.frame_ratio == pytest.approx(9 / 8, abs=0.02)


def evaluated(kind=qk.FidelityKernel, **options):
    return kind(qk.maps.Angle(), **options).evaluate([[0.0], [1.0], [2.5]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dg.spectrum([[1, 5], [0, 1]]), "not symmetric"),
        (lambda: dg.check_psd(np.ones((2, 3))), "not square"),
        (lambda: dg.spectrum([[1, np.nan], [np.nan, 1]]), "NaN in row 0"),
        (lambda: dg.spectrum(qk.FidelityKernel(qk.maps.Z())), "not its matrix"),
        (lambda: dg.alignment(np.eye(3), [0, 1]), "one label for each of the 3 rows"),
        (lambda: dg.alignment(np.eye(3), [1, 1, 1]), "same value"),
        (lambda: dg.alignment(np.eye(3), list("abc"), regression=True), "must be numbers"),
        (lambda: dg.alignment(np.ones((3, 3)), [0, 1, 1]), "constant"),
        (lambda: dg.alignment(np.eye(3), np.eye(2)), "same rows"),
        (lambda: dg.model_complexity([[1, 2], [2, 1]], [0, 1]), "repair_psd"),
        (lambda: dg.model_complexity(np.eye(2), [0, 1], -1), "at least 0"),
        (lambda: dg.geometric_difference(quantum=np.eye(2), classical=np.eye(3)), "same rows"),
        (lambda: dg.concentration(np.eye(2)), "at least 3"),
        (lambda: dg.concentration(evaluated(), shots=10), "its own shots"),
        (lambda: dg.shots_needed(2 * np.eye(3), 0.1), "from 0 to 1"),
        (lambda: dg.shots_needed(np.eye(3), 0), "positive"),
        (lambda: dg.shots_needed(evaluated(), 1e-200), "No number of shots"),
        (lambda: dg.shots_needed(np.eye(3), 0.1, relative=True), "do not vary"),
        (lambda: dg.shots_needed(evaluated(qk.ProjectedKernel), 0.1), "trial run"),
        (lambda: dg.expressibility(np.eye(3)), "n_qubits"),
        (lambda: dg.expressibility(evaluated(), 2), "from 1 qubits"),
        (lambda: dg.expressibility(evaluated(shots=10)), "without shots"),
        (lambda: dg.expressibility(evaluated(qk.ProjectedKernel)), "fidelity kernel"),
        (lambda: dg.expressibility(evaluated(noise={"depolarizing_1q": 0.1})), "not pure"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(qk.InputError, match=message):
        call()
