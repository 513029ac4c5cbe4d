import numpy as np
import pytest

import qkcore as qk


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
