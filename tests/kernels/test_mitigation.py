import json
from functools import partial

import numpy as np
import pytest
from backends import Exact, Sampler
from sklearn.base import clone

import qkcore as qk
from qkcore.kernels import kernel_from_dict, kernel_to_dict

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.4)
X = np.random.default_rng(0).normal(size=(6, 2))
GATES = qk.NoiseModel(0.002, 0.03)
READOUT = qk.NoiseModel(readout=[(0.02, 0.08), (0.1, 0.05), (0, 0), (0, 0), (0.03, 0.1)])
BOTH = qk.NoiseModel(0.002, 0.02, readout=(0.02, 0.06))


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@pytest.mark.parametrize("method", ["single", "average", "split"])
def test_depolarizing_methods_follow_their_formulas(method):
    kernel = qk.FidelityKernel(ZZ, noise=qk.NoiseModel(0.01, 0.03, 0.02), psd="none")
    G = kernel(X)
    kept = (G.diagonal() - 1 / 4) / (1 - 1 / 4)
    loss = (
        1
        - {"single": kept[X[:, 0].argmin()], "average": kept.mean(), "split": np.outer(kept, kept) ** 0.5}[
            method
        ]
    )
    np.testing.assert_allclose(
        kernel.set_params(mitigation=method)(X), (G - loss / 4) / (1 - loss), atol=1e-12
    )


@pytest.mark.parametrize("kind", [{}, {"test": "swap"}, {"observables": "pairs"}], ids=str)
def test_readout_correction_is_exact_without_shots(kind):
    ideal = (qk.ProjectedKernel if "observables" in kind else qk.FidelityKernel)(ZZ, **kind)
    np.testing.assert_allclose(
        clone(ideal).set_params(noise=READOUT, mitigation="readout")(X, X), ideal(X), atol=1e-10
    )


def test_extrapolation_has_its_closed_form():
    turn = qk.Circuit(1, [qk.Gate("ry", [0], "x[0]")])
    for zne, expected in [
        ((1, 3), 1.5 * 0.9 - 0.5 * 0.9**3),
        ((1, 3, 5), (15 * 0.9 - 10 * 0.9**3 + 3 * 0.9**5) / 8),
    ]:
        kernel = qk.ProjectedKernel(turn, ["Z"], noise={"depolarizing_1q": 0.1}, mitigation={"zne": zne})
        assert kernel.features([[1.0]])[0, 0] == pytest.approx(expected * np.cos(1))


@pytest.mark.parametrize("method", ["single", "average", "split", "zne"])
def test_mitigation_cuts_the_error_threefold(method, rng):
    rows, fm = rng.uniform(-1, 1, (20, 4)), qk.maps.ZZ(reps=1, bandwidth=0.15)
    ideal = qk.FidelityKernel(fm)(rows)
    noisy = qk.FidelityKernel(fm, noise={"depolarizing_2q": 0.01}, shots=10_000, seed=0, psd="none")
    assert rmse(noisy(rows), ideal) > 3 * rmse(noisy.set_params(mitigation=method)(rows), ideal)


def test_the_swap_test_has_its_own_floor():
    noisy, ideal = qk.FidelityKernel(ZZ, "swap", noise=GATES, psd="none"), qk.FidelityKernel(ZZ)(X)
    assert rmse(noisy(X), ideal) > 3 * rmse(noisy.set_params(mitigation="split")(X), ideal)


@pytest.mark.parametrize("mitigation", ["single", "average", "split", "zne", "readout+zne+split"])
def test_test_rows_are_mitigated_as_training_rows_whatever_the_batch(mitigation):
    kernel = qk.FidelityKernel(ZZ, noise=BOTH, shots=500, mitigation=mitigation).fitted(X[:4])
    kernel = kernel_from_dict(json.loads(json.dumps(kernel_to_dict(kernel))))
    whole = kernel(X, X)
    np.testing.assert_allclose(kernel.evaluate(X[:4]).raw, whole[:4, :4], atol=1e-12)
    np.testing.assert_allclose(kernel(X[[5, 1]], X[1:3]), whole[[5, 1], 1:3], atol=1e-12)


@pytest.mark.parametrize("cache", [None, True])
@pytest.mark.parametrize(
    ("mitigation", "circuits"),
    [(None, 8), ("split", 14), ("single", 9), ("average", 12), ("zne", 24), ("readout+split", 16)],
)
def test_extra_circuits_are_in_the_plan(mitigation, circuits, cache):
    backend = Sampler()
    kernel = qk.FidelityKernel(
        ZZ, backend=backend, noise=BOTH, shots=99, mitigation=mitigation, cache=cache, seed=0
    )
    assert kernel.plan(X[:2], X[2:]).circuits == kernel.evaluate(X[:2], X[2:]).circuits_run == circuits
    assert sum(backend.batches) == circuits


def test_calibration_is_not_bought_if_the_rest_is_over_budget():
    backend = Sampler(billed=True, own_noise="a device")
    with pytest.raises(qk.BudgetError):
        qk.FidelityKernel(ZZ, backend=backend, shots=10, mitigation="readout", max_circuits=22)(X)
    assert not backend.batches


@pytest.mark.parametrize(
    ("kind", "mitigation"),
    [
        *((qk.FidelityKernel, m) for m in ("single", "average", "split", "zne", "readout")),
        (qk.ProjectedKernel, "readout"),
    ],
)
def test_standard_errors_are_carried_through(kind, mitigation):
    kernel = kind(ZZ, noise=BOTH, shots=2000, mitigation=mitigation, psd="none", seed=0)
    scatter = np.std([clone(kernel).set_params(seed=seed)(X[:2], X[2:4]) for seed in range(120)], axis=0)
    np.testing.assert_allclose(kernel.evaluate(X[:2], X[2:4]).stderr, scatter, rtol=0.25)


def test_folds_are_fenced_for_compilers_and_calibrations_are_placed():
    class Watching(Exact):
        def probabilities(self, template, angles):
            seen.append(template)
            return super().probabilities(template, angles)

    seen, flip = [], qk.Circuit(1, [qk.Gate("ry", [0], "x[0]")])
    backend = Watching(own_noise="a device")
    qk.FidelityKernel(flip, backend=backend, mitigation={"zne": [1, 3], "readout": True})([[0.5]])
    assert [[op.fenced for op in template.ops] for template in seen[-2:]] == [
        [False, True],
        [False] + [True] * 5,
    ]
    assert [template.placed_as for template in seen[:4:2]] == seen[-2:]


@pytest.mark.parametrize("outer", ["rbf", "matern", "linear"])
def test_shot_noise_does_not_bias_a_projected_kernel(outer, rng):
    rows, kernel = (
        rng.normal(size=(8, 4)),
        qk.ProjectedKernel(qk.maps.Angle(bandwidth=0.4), outer=outer, psd="none"),
    )
    exact = kernel(rows)

    def bias(debias):
        runs = [clone(kernel).set_params(shots=50, seed=seed, debias=debias)(rows) for seed in range(100)]
        error = np.mean(runs, axis=0) - exact
        return abs(error.trace() if outer == "linear" else error.sum())

    assert bias(True) < bias(False) / 3


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (qk.FidelityKernel(ZZ, mitigation="splitt"), "Did you mean 'split'"),
        (qk.FidelityKernel(ZZ, mitigation=["split", "single"]), "Choose one"),
        (qk.FidelityKernel(ZZ, mitigation={"zne": [1, 2]}), "odd folds"),
        (qk.FidelityKernel(ZZ, mitigation="split", noise={"depolarizing_2q": 1}), "no signal is left"),
        (qk.FidelityKernel(ZZ, mitigation="readout", noise={"readout": 0.5}), "cannot be corrected"),
        (qk.ProjectedKernel(ZZ, mitigation="split"), "needs a fidelity kernel"),
    ],
)
def test_what_cannot_be_mitigated_is_refused(kernel, message):
    with pytest.raises(qk.InputError, match=message):
        kernel(X)


@pytest.mark.parametrize("kind", [qk.ProjectedKernel, partial(qk.FidelityKernel, test="swap")])
def test_one_qubit_observables_are_corrected_at_any_width(rng, kind):
    X, noise = rng.uniform(0, 0.1, (4, 40)), qk.NoiseModel(readout=(0.05, 0.1))
    kernel = kind(qk.maps.Z(), noise=noise, shots=10**7, mitigation="readout", seed=0)
    result = kernel.evaluate(X)
    np.testing.assert_allclose(result.raw, kind(qk.maps.Z())(X), atol=0.005)
    assert result.provenance["route"] == kernel.plan(X).route
