import numpy as np
import pandas as pd
import pytest
from reference import states

import qkcore as qk
from qkcore.kernels import kernel_from_dict, kernel_to_dict
from qkcore.maps.dependency import MEASURES


@pytest.mark.parametrize("width", [1, 2, 3, 8, 11])
def test_amplitude_prepares_the_normalised_row(width, rng):
    X = rng.normal(size=(4, width)) * (rng.random((4, width)) < 0.7)
    X[:, -1] += 0.1
    found = states(qk.maps.Amplitude().circuit(width), X)
    np.testing.assert_allclose(found[:, :width], X / np.linalg.norm(X, axis=1, keepdims=True), atol=1e-12)


def test_amplitude_refuses_a_row_of_zeros():
    with pytest.raises(qk.InputError, match="on row 1"):
        qk.FidelityKernel(qk.maps.Amplitude())([[1, 2, 3], [0, 0, 0]])


@pytest.mark.parametrize("measure", ["pearson", "spearman", "kendall"])
def test_correlations_are_pandas(measure, rng):
    X = (rng.normal(size=(50, 3)) @ rng.normal(size=(3, 3))).round()
    found = qk.maps.Dependency(measure).fitted(X).dependency
    np.testing.assert_allclose(found, abs(pd.DataFrame(X).corr(measure)), atol=1e-8)


def test_the_other_measures_have_their_gaussian_closed_forms(rng):
    r = 0.6
    X = rng.multivariate_normal([0, 0], [[1, r], [r, 1]], 20_000)
    assert qk.maps.Dependency("mutual_information").fitted(X).dependency[0][1] == pytest.approx(r, abs=0.02)
    top = r * np.arcsin(r) + np.sqrt(1 - r**2) - r * np.arcsin(r / 2) - np.sqrt(4 - r**2) + 1
    expected = np.sqrt(top / (1 + np.pi / 3 - np.sqrt(3)))
    assert qk.maps.Dependency("distance_correlation").fitted(X).dependency[0][1] == pytest.approx(
        expected, abs=0.04
    )


@pytest.mark.parametrize("measure", MEASURES)
def test_dependency_couples_what_depends_in_the_training_rows(measure, rng):
    a, b, c = rng.normal(size=(3, 400))
    X, kernel = (
        np.column_stack([a, b, np.ones(400), c / 4 - a]),
        qk.FidelityKernel(qk.maps.Dependency(measure)),
    )
    with pytest.raises(qk.InputError, match="fitted"):
        kernel(X)
    fitted = kernel_from_dict(kernel_to_dict(kernel.fitted(X)))
    assert [gate.qubits for gate in fitted.circuit(4) if gate.name == "cry"] == [(0, 3)]
    assert kernel.fitted(X[::-1]).circuit(4) == fitted.circuit(4)


def test_covariant_starts_at_the_graph_state_whose_stabilisers_it_cannot_see():
    kernel = qk.FidelityKernel(qk.maps.Covariant([[0, 1], [1, 2]]))
    z_x_z, z_alone = np.pi / 2 * np.array([[0, 1, 1, 0, 0, 1], [0, 1, 0, 0, 0, 0]])
    np.testing.assert_allclose(kernel([z_x_z, z_alone], np.zeros((1, 6)))[:, 0], [1, 0], atol=1e-12)


def test_chebyshev_gives_chebyshev_polynomials():
    X = np.array([[-1.0], [0.3], [1.0]])
    kernel = qk.ProjectedKernel(qk.maps.Chebyshev(reps=1), ["Z"], parameters=[0, 3])
    np.testing.assert_allclose(kernel.features(X), 4 * X**3 - 3 * X, atol=1e-12)
    with pytest.raises(qk.InputError, match="arccos"):
        kernel.features(3.3 * X)
    np.testing.assert_allclose(
        kernel.set_params(feature_map__clip=True).features([[-3.3], [0.3]]), kernel.features(X[:2])
    )


@pytest.mark.parametrize("kind", [qk.maps.HardwareEfficient, qk.maps.Chebyshev])
@pytest.mark.parametrize(("width", "qubits"), [(7, 2), (2, 5)])
def test_every_feature_counts_on_any_number_of_qubits(kind, width, qubits):
    kernel = qk.FidelityKernel(kind(n_qubits=qubits))
    assert kernel.circuit(width).n_qubits == qubits
    assert (kernel(0.5 * np.eye(width), np.zeros((1, width))) < 0.999).all()
