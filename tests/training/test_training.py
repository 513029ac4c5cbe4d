from functools import partial

import numpy as np
import pytest
from backends import Sampler
from reference import random_circuit
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import qkcore as qk
from qkcore.circuit.derivatives import derivatives
from qkcore.circuit.evaluation import evaluate
from qkcore.circuit.expr import UFUNCS, call
from qkcore.kernels.targets import encode_targets
from qkcore.training.gradients import METHODS
from qkcore.training.losses import LOSSES
from qkcore.training.model import Model

X = np.random.default_rng(0).uniform(-1, 1, (6, 2))
TARGETS = encode_targets([0, 1, 2, 0, 1, 1], 6)[0]


@pytest.mark.parametrize("op", UFUNCS)
def test_angle_derivatives_equal_finite_differences(op):
    expr, row = call(op, *[qk.x[0] * qk.x[1], qk.x[1] + 1][: UFUNCS[op].nin]), np.array([[0.6, 0.7]])
    ((_, feature, derivative),) = derivatives((expr,), 1)
    up, down = evaluate([expr], row + np.array([[0, 1e-6], [0, -1e-6]]))[:, 0]
    assert (feature, evaluate([derivative], row)[0, 0]) == (1, pytest.approx((up - down) / 2e-6, abs=1e-7))


@pytest.mark.parametrize(
    ("method", "loss", "kind", "options"),
    [
        *(("adjoint", loss, qk.FidelityKernel, {}) for loss in LOSSES),
        *(
            ("adjoint", "alignment", qk.ProjectedKernel, {"outer": outer})
            for outer in ("rbf", "linear", "matern")
        ),
        ("shift", "margin", qk.FidelityKernel, {}),
        ("shift", "likelihood", qk.FidelityKernel, {"noise": {"amplitude_damping": 0.01}, "psd": "none"}),
        (
            "shift",
            "alignment",
            qk.ProjectedKernel,
            {"noise": {"amplitude_damping": 0.01}, "observables": "pairs"},
        ),
    ],
)
def test_gradients_equal_finite_differences(method, loss, kind, options, rng):
    circuit = random_circuit(rng, 3, 40 if method == "adjoint" else 12, n_features=4)
    circuit = circuit.substitute(x=["x[0]", "x[1] * t[1]", "t[0]", "t[1] + x[0]"])
    kernel = kind(qk.maps.Custom(circuit, bandwidth=0.8), parameters=[0.3, -0.9], **options)
    model, score = (
        Model.of(kernel, 2, ("parameters", "bandwidth")),
        partial(LOSSES[loss], targets=TARGETS, regularization=0.5),
    )
    value, gradient = METHODS[method](model, 6, rng)(X, model.start, score)

    def loss_at(theta):
        return score(model.trained(theta)(X))[0]

    expected = [
        (loss_at(model.start + step) - loss_at(model.start - step)) / 2e-4 for step in 1e-4 * np.eye(3)
    ]
    assert value == pytest.approx(score(kernel(X))[0])
    np.testing.assert_allclose(gradient, expected, atol=1e-6, rtol=1e-4)


def test_the_likelihood_is_scikit_learns():
    theirs = (
        GaussianProcessRegressor(RBF(), alpha=0.5, optimizer=None).fit(X, TARGETS).log_marginal_likelihood()
    )
    assert LOSSES["likelihood"](RBF()(X), TARGETS, 0.5)[0] == pytest.approx(-theirs / TARGETS.size)


@pytest.mark.parametrize("options", [{}, {"shots": 2000, "seed": 0}], ids=["adjoint", "spsa"])
def test_training_finds_the_bandwidth_of_a_periodic_label(options, rng):
    rows = rng.uniform(-3, 3, (200, 1))
    kernel = qk.FidelityKernel(qk.maps.Angle(bandwidth=2.4), **options)
    training = qk.train_kernel(
        kernel, rows, np.where(np.sin(3 * rows[:, 0]) > 0, "up", "down"), steps=50, batch_size=40
    )
    assert training.kernel.feature_map.bandwidth == pytest.approx(3, abs=0.1)
    assert (kernel.feature_map.bandwidth, training.method) == (2.4, "spsa" if options else "adjoint")


@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss_falls(loss, rng):
    rows = rng.normal(size=(30, 3))
    kernel = qk.ProjectedKernel(qk.maps.HardwareEfficient(n_qubits=2))
    losses = qk.train_kernel(kernel, rows, rows[:, 0] * rows[:, 1] > 0, loss=loss, steps=25).losses
    assert losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize("method", ["shift", "spsa"])
def test_the_budget_covers_all_steps_before_the_first(method):
    backend = Sampler(billed=True)
    kernel = qk.FidelityKernel(qk.maps.Covariant(), backend=backend, shots=10, max_circuits=50)
    train = partial(qk.train_kernel, kernel, X[:4], [0, 1, 0, 1], method=method, steps=5)
    with pytest.raises(qk.BudgetError) as refusal:
        train()
    assert not backend.batches
    kernel.max_circuits = int(
        str(refusal.value).split("Raise max_circuits to ")[1].split(", or")[0].replace(",", "")
    )
    train()
    assert sum(backend.batches) == kernel.max_circuits


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [1] * 6}, "same value"),
        ({"y": [0, 1, 0, 1, 0, np.nan]}, "missing"),
        ({"y": X[:, 0], "loss": "margin"}, "needs classes"),
        ({"train": "parameters"}, "nothing to train"),
        ({"method": "adjoint"}, "without shots"),
    ],
)
def test_bad_requests_name_their_fault(options, message):
    with pytest.raises(qk.InputError, match=message):
        qk.train_kernel(qk.FidelityKernel(qk.maps.Z(), shots=9), X, **{"y": [0, 1] * 3} | options)
