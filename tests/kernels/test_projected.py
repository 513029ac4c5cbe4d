import numpy as np
import pennylane as qml
import pytest
from backends import Exact, Sampler
from reference import random_circuit, states
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Matern, RationalQuadratic
from sklearn.metrics import pairwise
from sklearn.svm import SVC

import qkcore as qk

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.4)


@pytest.mark.parametrize("execution", [{}, {"route": "statevectors"}, {"backend": Exact()}], ids=str)
@pytest.mark.parametrize(
    ("observables", "options", "count"),
    [
        ("bloch", {}, 9),
        ("pairs", {}, 36),
        ("neighbours", {}, 27),
        ("basis", {"n_observables": 7}, 7),
        ("random", {"n_observables": 20, "max_weight": 2}, 20),
        (["XZI", "IIY", "yyx", "XZI"], {}, 4),
    ],
)
def test_features_equal_pennylanes(observables, options, count, execution, rng):
    circuit, X = random_circuit(rng, 3, 20), rng.normal(size=(3, 3))[[0, 1, 0, 2]]
    kernel = qk.ProjectedKernel(circuit, observables, **options, **execution)
    words = [qml.expval(qml.pauli.string_to_pauli_word(string)) for string in kernel.pauli_strings(3)]
    tape = qml.tape.QuantumScript([qml.StatePrep(states(circuit, X), range(3))], words)
    assert len(words) == count
    theirs = np.transpose(qml.device("default.qubit", wires=3).execute(tape))
    np.testing.assert_allclose(kernel.features(X), theirs, atol=1e-10, rtol=0)


def test_named_sets():
    def strings(*args, **options):
        return qk.ProjectedKernel(ZZ, *args, **options).pauli_strings(3)

    assert strings("bloch")[:4] == ("XII", "YII", "ZII", "IXI")
    assert strings("basis", n_observables=5) == ("ZII", "IZI", "IIZ", "ZZI", "ZIZ")
    assert len(set(strings("random", n_observables=63)) - {"III"}) == 63
    assert all(s.count("I") == 2 for s in strings("random", max_weight=1))
    assert strings("random") != strings("random", observable_seed=1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"outer": "linear"}, pairwise.linear_kernel),
        ({"gamma": 0.3}, lambda A, B: pairwise.rbf_kernel(A, B, 0.3)),
        ({"outer": "matern", "gamma": 2, "nu": 0.5}, Matern(0.5, nu=0.5)),
        ({"outer": "matern", "gamma": 2, "nu": 0.8}, Matern(0.5, nu=0.8)),
        ({"outer": "poly", "outer_options": {"degree": 2}}, lambda A, B: (A @ B.T + 1) ** 2),
        ({"outer": RationalQuadratic()}, RationalQuadratic()),
    ],
)
def test_outer_kernels(options, expected, rng):
    X, kernel = rng.normal(size=(6, 2)), qk.ProjectedKernel(ZZ, **options)
    P = kernel.features(X)
    np.testing.assert_allclose(kernel(X), expected(P, P), atol=1e-10)
    np.testing.assert_allclose(kernel(X[:2], X), expected(P[:2], P), atol=1e-10)


@pytest.mark.parametrize("backend", ["native", Sampler()], ids=["core", "sampler"])
def test_sampled_features_depend_on_their_row_only(backend, rng):
    X, kernel = rng.normal(size=(6, 3)), qk.ProjectedKernel(ZZ, backend=backend, shots=4000, seed=0)
    features = kernel.features(X)
    np.testing.assert_array_equal(kernel.features(X[[4, 4, 1]]), features[[4, 4, 1]])
    assert 0 < abs(features - qk.ProjectedKernel(ZZ).features(X)).max() < 0.07


def test_commuting_observables_share_a_setting(rng):
    X, backend = rng.normal(size=(5, 4)), Sampler()
    kernel = qk.ProjectedKernel(ZZ, backend=backend, shots=10)
    assert kernel.plan(X).circuits == kernel.evaluate(X).circuits_run == sum(backend.batches) == 3 * 5
    assert kernel.set_params(observables="basis", n_observables=15).plan(X).circuits == 5


@pytest.mark.parametrize("outer", ["linear", "rbf", "matern", "poly"])
def test_standard_errors_match_the_scatter_of_repeats(outer, rng):
    X, kernel = rng.normal(size=(5, 2)), qk.ProjectedKernel(ZZ, outer=outer, shots=2000, psd="none", seed=0)
    scatter = np.std([clone(kernel).set_params(seed=seed)(X) for seed in range(200)], axis=0)
    np.testing.assert_allclose(kernel.evaluate(X).stderr, scatter, rtol=0.3, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observables": "blok"}, "Did you mean 'bloch'"),
        ({"observables": ["XYZ"]}, "each of the 2 qubits"),
        ({"observables": "basis", "n_observables": 4}, "only 3"),
        ({"max_weight": 2}, "go with the sets"),
        ({"outer": "rfb"}, "Did you mean 'rbf'"),
        ({"gamma": -1}, "gamma"),
        ({"outer": "poly", "outer_options": {"degre": 2}}, "Did you mean 'degree'"),
    ],
)
def test_bad_settings_name_their_fault(options, message):
    with pytest.raises(qk.InputError, match=message):
        qk.ProjectedKernel(ZZ, **options)([[0.0, 1.0]])


def test_a_concentrated_kernel_is_reported_also_through_svc(rng):
    X, kernel = rng.uniform(size=(12, 3)), qk.ProjectedKernel(qk.maps.ZZ(), gamma=1e4)
    with pytest.warns(qk.QkcoreWarning, match="Lower gamma"):
        SVC(kernel=kernel).fit(X, [0, 1] * 6)


def test_bad_outer_options_are_refused_by_the_plan():
    kernel = qk.ProjectedKernel(qk.maps.ZZ(), outer="poly", outer_options={"degree": "3"})
    with pytest.raises(qk.InputError, match="outer_options"):
        kernel.plan([[0.1, 0.2]])


def test_repeated_rows_do_not_hide_a_concentrated_kernel(rng):
    with pytest.warns(qk.QkcoreWarning, match="Lower gamma"):
        qk.ProjectedKernel(qk.maps.ZZ(), gamma=1e4)(rng.uniform(size=(8, 3)).repeat(2, axis=0))
