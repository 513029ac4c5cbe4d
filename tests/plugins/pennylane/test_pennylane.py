import numpy as np
import pennylane as qml
import pytest
from backends import Exact
from qkcore_pennylane import backend as plugin
from qkcore_pennylane.backend import PennyLaneBackend
from reference import fidelities, random_circuit, random_template

import qkcore as qk
from qkcore.errors import InputError
from qkcore.testing import check_backend

DEVICES = ["default.qubit", "default.mixed", "lightning.qubit"]
SHIFT = {"gates": "cx", "kraus": [0.6 * np.eye(4)[[3, 0, 1, 2]], 0.8 * np.eye(4)]}
RELAXATION = {"t1": 40, "t2": 30, "time_1q": 0.2, "time_2q": 0.6}
NOISE = qk.NoiseModel(
    0.02, 0.04, 0.01, 0.02, (0.02, 0.05), 0.01, 0.02, **RELAXATION, over_rotation=0.05, rules=[SHIFT]
)
BELL = qk.Circuit(2, [qk.Gate("rx", 1, "x[0]"), qk.Gate("cx", [1, 0]), qk.Gate("ry", 0, "x[1]")])


def kernel_on(circuit, kind=qk.FidelityKernel, **options):
    return kind(circuit, backend="pennylane", backend_options=options, psd="none")


def flips(probability, gate=qml.CNOT):
    def noise(op, **_):
        qml.BitFlip(probability, op.wires[0])

    return qml.NoiseModel({qml.noise.op_eq(gate): noise})


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("route", ["auto", "probabilities"])
def test_devices_match_the_reference(rng, device, route):
    circuit, X = qk.Circuit(5, random_circuit(rng, 4, 150).gates), rng.normal(size=(3, 3))
    kernel = kernel_on(circuit, device=device).set_params(route=route)
    assert abs(kernel(X) - fidelities(circuit, X)).max() < 1e-10
    assert abs(kernel(X[:1], X[1:2]) - fidelities(circuit, X[:1], X[1:2])).max() < 1e-10


@pytest.mark.parametrize("noise", [None, NOISE, qk.NoiseModel(amplitude_damping=1)])
@pytest.mark.parametrize(
    "kernel", [qk.FidelityKernel(BELL), qk.FidelityKernel(BELL, test="swap"), qk.ProjectedKernel(BELL)]
)
def test_exact_values_and_both_kinds_of_shots(rng, kernel, noise):
    X = rng.normal(size=(2, 2))
    kernel.set_params(feature_map=random_circuit(rng, 2, 4, 2) + BELL, noise=noise, psd="none", shots=None)
    truth = kernel.set_params(backend=Exact(), sampling="core")(X)
    assert abs(kernel.set_params(backend="pennylane", route="probabilities")(X) - truth).max() < 1e-10
    assert abs(kernel.set_params(shots=5000, seed=2, route="auto")(X) - truth).max() < 0.07
    assert abs(kernel.set_params(sampling="backend")(X) - truth).max() < 0.07


@pytest.mark.parametrize("device", DEVICES)
def test_rows_are_seeded_one_by_one(rng, device):
    backend, template = PennyLaneBackend(device), random_template(rng, 3, 25)
    angles = np.tile(rng.normal(size=5), (2, 1))
    first, second = backend.sample(template, angles, 500, np.array([3, 4]))
    assert first != second
    assert [second] == backend.sample(template, angles[:1], 500, np.array([4]))


def test_a_device_not_known_to_be_local_is_billed_and_only_samples(rng, monkeypatch):
    monkeypatch.setattr(plugin, "LOCAL", ())
    backend = PennyLaneBackend("lightning.qubit")
    assert backend.capabilities.billed
    assert backend.capabilities.own_noise
    assert not backend.supports("probabilities")
    assert not backend.supports("statevectors")
    template, angles = random_template(rng, 2, 10), rng.normal(size=(2, 5))
    counts = backend.sample(template, angles, 4000, np.arange(2))
    shares = [[tally.get(bits, 0) / 4000 for bits in ("00", "01", "10", "11")] for tally in counts]
    assert abs(shares - Exact().probabilities(template, angles)).max() < 0.05


def test_a_pennylane_noise_model(rng):
    X, rule = rng.normal(size=(3, 2)), {"gates": "cx", "qubits": [1], "bit_flip": 0.1}
    result = kernel_on(BELL, noise_model=flips(0.1)).evaluate(X)
    expected = qk.FidelityKernel(BELL, backend=Exact(), noise=qk.NoiseModel(rules=[rule]), psd="none")(X)
    assert abs(result.raw - expected).max() < 1e-10
    assert result.raw[0, 0] < 0.95
    assert result.provenance["backend_noise"]
    same, again, other = (PennyLaneBackend(noise_model=flips(p)).identity() for p in (0.1, 0.1, 0.2))
    assert same == again != other


@pytest.mark.parametrize(
    ("options", "noise", "message"),
    [
        ({"noise_model": flips(0.1, qml.ECR)}, None, "matches no gate"),
        ({"noise_model": flips(0.1), "device": "default.qubit"}, None, "default.mixed"),
        ({"device": "lightning.qubit"}, NOISE, "cannot apply"),
        ({"device": "default.qbit"}, None, "Did you mean 'default.qubit'"),
        ({"device": "null.qubit"}, None, "simulates nothing"),
        ({"device_options": {"shots": 5}}, None, "kernel's shots"),
        ({"device_options": {"api_key": "k"}}, None, "credential"),
    ],
)
def test_early_refusals(options, noise, message):
    with pytest.raises(InputError, match=message):
        kernel_on(BELL, **options).set_params(noise=noise).plan([[0.3, 0.4]])


def test_lightning_conforms():
    assert check_backend("pennylane", device="lightning.qubit")
