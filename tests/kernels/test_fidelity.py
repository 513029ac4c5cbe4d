import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from backends import Exact, Sampler
from reference import fidelities, random_circuit
from sklearn.base import clone
from sklearn.svm import SVC

import qkcore as qk

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.3)


@pytest.mark.parametrize("test", ["inversion", "swap"])
@pytest.mark.parametrize("route", ["overlaps", "statevectors", "expectations", "probabilities", "plugin"])
def test_every_route_equals_the_dense_reference(test, route, rng):
    circuit, X = random_circuit(rng, 3, 25), rng.normal(size=(5, 3))
    X, Y = X[[0, 1, 2, 0, 3]], X[[4, 2, 1]]
    kernel = qk.FidelityKernel(
        circuit, test=test, **{"backend": Exact()} if route == "plugin" else {"route": route}
    )
    np.testing.assert_allclose(kernel(X), fidelities(circuit, X), atol=1e-10, rtol=0)
    np.testing.assert_allclose(kernel(X, Y), fidelities(circuit, X, Y), atol=1e-10, rtol=0)


def test_trainable_parameters_must_be_given(rng):
    circuit, X = qk.Circuit(1, [qk.Gate("ry", [0], "t[0] * x[0]")]), rng.normal(size=(3, 1))
    np.testing.assert_allclose(
        qk.FidelityKernel(circuit, parameters=[0.5])(X), fidelities(circuit, X, None, [0.5])
    )
    with pytest.raises(qk.InputError, match="1 trainable parameters"):
        qk.FidelityKernel(circuit)(X)


@pytest.mark.parametrize(
    "options", [{}, {"test": "swap"}, {"sampling": "backend"}, {"backend": Sampler()}], ids=str
)
def test_a_sampled_entry_depends_on_its_two_rows_only(options, rng):
    X, kernel = rng.normal(size=(12, 2)), qk.FidelityKernel(ZZ, shots=200, seed=1, **options)
    raw, order = kernel.evaluate(X).raw, rng.permutation(12)
    np.testing.assert_array_equal(kernel.evaluate(X[order]).raw, raw[np.ix_(order, order)])
    np.testing.assert_array_equal(kernel(X[:6], X[6:]), raw[:6, 6:])
    np.testing.assert_array_equal(kernel(X[[7, 7, 2]] * (1 + 2e-16), X), raw[[7, 7, 2]])
    np.testing.assert_array_equal(kernel(X, X), raw)


def test_routes_draw_the_same_shots(rng):
    X, kernel = rng.normal(size=(8, 3)), qk.FidelityKernel(ZZ, shots=200, seed=1, psd="none")
    np.testing.assert_array_equal(clone(kernel).set_params(route="probabilities")(X), kernel(X))


@pytest.mark.parametrize(
    "change", [{"seed": 2}, {"replicate": 1}, {"backend": Exact()}, {"shots": 501}], ids=str
)
def test_other_streams_are_independent(change, rng):
    X, kernel = rng.normal(size=(30, 2)), qk.FidelityKernel(ZZ, shots=500, seed=1, psd="none")
    exact, upper = qk.FidelityKernel(ZZ)(X), np.triu_indices(30, 1)
    errors = [(k(X) - exact)[upper] for k in (kernel, clone(kernel).set_params(**change))]
    assert abs(np.corrcoef(errors)[0, 1]) < 0.2


def test_a_drawn_seed_is_recorded_and_fixed_by_fitting(rng):
    X, kernel = rng.normal(size=(5, 2)), qk.FidelityKernel(ZZ, shots=100)
    result, fitted = kernel.evaluate(X), kernel.fitted(X)
    np.testing.assert_array_equal(clone(kernel).set_params(seed=result.provenance["seed"])(X), result.matrix)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted))(X), fitted(X))
    assert kernel.seed is None


def test_tiny_features_that_the_map_magnifies_are_distinct_rows():
    kernel = qk.FidelityKernel(qk.maps.Angle(bandwidth=1e12), route="probabilities")
    assert kernel([[0.0], [1e-12]])[0, 1] == pytest.approx(np.cos(0.5) ** 2)


@pytest.mark.parametrize("options", [{}, {"test": "swap"}, {"sampling": "backend"}], ids=str)
def test_intervals_cover_the_exact_kernel(options, rng):
    X = rng.normal(size=(50, 3))
    result = qk.FidelityKernel(ZZ, shots=400, seed=0, **options).evaluate(X)
    upper = np.triu_indices(50, 1)
    assert 0.93 < (abs(result.raw - qk.FidelityKernel(ZZ)(X)) < 1.96 * result.stderr)[upper].mean() < 0.975


def test_the_error_is_not_zero_when_no_shot_hits():
    result = qk.FidelityKernel(qk.maps.Angle(), shots=100, seed=0).evaluate([[0.0], [3.14]])
    assert result.raw[0, 1] == 0 == result.stderr[0, 0]
    assert result.stderr[0, 1] > 0.005


def test_repeated_rows_run_once_in_bounded_batches_as_planned(rng):
    X, backend = rng.normal(size=(6, 2))[[0, 1, 2, 3, 4, 5, 0, 1]], Sampler(max_batch=4)
    kernel = qk.FidelityKernel(ZZ, backend=backend, shots=10)
    plan = kernel.plan(X)
    assert (plan.circuits, plan.shots, plan.jobs, backend.batches) == (15, 150, 4, [])
    assert (kernel.evaluate(X).circuits_run, backend.batches) == (15, [4, 4, 4, 3])


def test_an_exact_matrix_is_untouched(rng):
    result = qk.FidelityKernel(ZZ, psd="shift").evaluate(rng.normal(size=(30, 2)))
    assert result.matrix is result.raw
    assert result.repair is None
    assert not result.stderr.any()


def test_a_plain_svc_takes_the_kernel(rng):
    X = rng.normal(size=(40, 2))
    assert SVC(kernel=qk.FidelityKernel(qk.maps.Angle())).fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) > 0.9


def test_wrapped_features_are_named():
    X = pd.DataFrame({"small": [0, 1], "age": [0, 2 * np.pi]})
    with pytest.warns(qk.QkcoreWarning, match="feature 'age' span 2π"):
        qk.FidelityKernel(qk.maps.Angle())(X)


def test_an_identity_like_kernel_is_reported(rng):
    with pytest.warns(qk.QkcoreWarning, match="bandwidth or use a projected kernel"):
        qk.FidelityKernel(qk.maps.ZZ(), shots=100, seed=0)(rng.uniform(0, 3, (20, 10)))


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        ([[0, 1], [2, np.nan]], None, "NaN in row 1, column 1"),
        ([[0, 1]], pd.DataFrame({"a": [0], "b": [np.inf]}), "Y has infinity in row 0, column 'b'"),
        (np.empty((0, 2)), None, "no rows"),
        ([1.0, 2.0], None, "reshape"),
        ([[0, 1]], [[0]], "2 features and Y has 1"),
        ([["a", "b"]], None, "table of numbers"),
        ([[0, 1], [2]], None, "table of numbers"),
        ([[1j, 0]], None, "complex"),
        (pd.DataFrame({"a": [0], "b": [1]}), pd.DataFrame({"b": [1], "a": [0]}), "feature names"),
        (np.zeros((10**6, 2)), None, "1,000,000 by 1,000,000 matrix needs 8 TB"),
        (np.zeros((2, 40)), None, "40 qubits.*budget of 2"),
    ],
)
def test_bad_data_names_its_fault(X, Y, message):
    with pytest.raises(qk.InputError, match=message):
        qk.FidelityKernel(qk.maps.ZZ())(X, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shots": 0}, "shots"),
        ({"shots": 10.5}, "shots"),
        ({"test": "swop"}, "Did you mean 'swap'"),
        ({"psd": "clipp"}, "Did you mean 'clip'"),
        ({"memory": "lots"}, "4GB"),
        ({"sampling": "backend"}, "Set shots"),
        ({"backend": Sampler()}, "Set shots"),
        ({"backend": Exact(), "sampling": "backend", "shots": 5}, "no method"),
        ({"backend": Exact(), "route": "overlaps"}, "Use auto or: probabilities"),
        ({"backend": Exact(max_qubits=1)}, "needs 2 qubits"),
        ({"backend": Exact(channel_qubits=0), "noise": {"bit_flip": 0.1}}, "cannot apply"),
        ({"feature_map": qk.Circuit(1, [qk.Gate("rx", [0], "x[2]")])}, "reads 3 features.*2 columns"),
        ({"feature_map": "zz"}, "qk.maps"),
    ],
)
def test_nothing_is_ignored(options, message):
    with pytest.raises(qk.InputError, match=message):
        qk.FidelityKernel(**{"feature_map": ZZ} | options)([[0, 1], [1, 0]])


def test_two_thousand_rows_reach_a_backend_one_batch_at_a_time(rng):
    class Stopping(Sampler):
        def sample(self, template, angles, shots, seeds):
            raise InterruptedError(len(angles), tracemalloc.get_traced_memory()[1])

    X, kernel = rng.normal(size=(2000, 8)), qk.FidelityKernel(ZZ, backend=Stopping(), shots=10, psd="none")
    tracemalloc.start()
    try:
        with pytest.raises(InterruptedError) as stop:
            kernel(X)
    finally:
        tracemalloc.stop()
    rows, peak = stop.value.args
    assert rows <= 1024
    assert peak < 5 * 8 * len(X) ** 2  # The pairs' angles alone would take 36 such matrices.
