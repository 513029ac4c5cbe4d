import cirq
import cirq.contrib.noise_models
import numpy as np
import pytest
from backends import Exact, distributions
from qkcore_cirq import circuits
from qkcore_cirq.backend import CirqBackend
from reference import fidelities, random_circuit, random_template, template_state

import qkcore as qk
from qkcore.backend import Channel, Op, Template
from qkcore.errors import InputError, UnsupportedError

ENTANGLED = qk.Circuit(2, [qk.Gate("ry", 0, "x[0]"), qk.Gate("cx", [0, 1]), qk.Gate("rx", 1, "x[1]")])
X = np.array([[0.3, 1.1], [0.9, 0.2], [1.7, 0.6]])


def test_states_have_the_reference_phase_for_every_gate(rng):
    template = random_template(rng, 4, 200, names=sorted(circuits.GATES))
    angles = rng.normal(size=(3, 5))
    assert {op.name for op in template.ops} == circuits.GATES
    expected = [template_state(template, row) for row in angles]
    np.testing.assert_allclose(CirqBackend().statevectors(template, angles), expected, atol=1e-12)


def test_fused_channels_act_on_the_right_qubits_in_the_right_order(rng):
    def channel(*qubits):
        size = 2 ** len(qubits)
        isometry = np.linalg.qr(rng.normal(size=(3 * size, size)) + 1j * rng.normal(size=(3 * size, size)))[0]
        return Channel.of("kraus", qubits, isometry.reshape(3, size, size))

    ops = []
    for op in random_template(rng, 3, 25, names=sorted(circuits.GATES)).ops:
        ops += [op, channel(*op.qubits[:2]), channel(*op.qubits[1::-1]), *map(channel, op.qubits[::-1])]
        template, angles = Template(4, tuple(ops), 5, (2, 3, 0)), rng.normal(size=(1, 5))
        found = CirqBackend().probabilities(template, angles)
        np.testing.assert_allclose(found, distributions(template, angles), atol=1e-12)
        ops = ops[-7:]


@pytest.mark.parametrize("device", ["auto", "density_matrix", "qsim"])
def test_noiseless_kernels(rng, device):
    circuit, rows = random_circuit(rng, 3, 40), rng.normal(size=(4, 3))
    options = {"backend": "cirq", "backend_options": {"device": device}}
    atol = 1e-5 if device == "qsim" else 1e-10
    for test, route in [("inversion", "auto"), ("inversion", "probabilities"), ("swap", "probabilities")]:
        found = qk.FidelityKernel(circuit, test=test, route=route, **options)(rows[:1], rows[1:])
        np.testing.assert_allclose(found, fidelities(circuit, rows[:1], rows[1:]), atol=atol)
    expected = qk.ProjectedKernel(circuit, backend=Exact()).features(rows)
    np.testing.assert_allclose(qk.ProjectedKernel(circuit, **options).features(rows), expected, atol=atol)


@pytest.mark.parametrize("device", ["statevector", "density_matrix", "qsim"])
def test_a_sampled_row_follows_its_own_seed_and_the_measured_order(device):
    template = Template(4, (Op("ry", (0,), 0), Op("x", (2,))), 1, (2, 3, 0))
    backend, angles = CirqBackend(device), np.full((3, 1), 1.0)
    counts = backend.sample(template, angles, 4000, np.array([5, 6, 7]))
    assert counts[1:2] == backend.sample(template, angles[:1], 4000, np.array([6]))
    assert counts[0] != counts[1]
    assert counts[0].keys() == {"100", "101"}
    assert counts[0]["101"] / 4000 == pytest.approx(np.sin(0.5) ** 2, abs=0.03)


def test_cirqs_own_noise_is_what_cirq_would_simulate():
    channel = cirq.amplitude_damp(0.1)
    kernel = qk.ProjectedKernel(ENTANGLED, observables=["IZ"], backend=CirqBackend(noise_model=channel))
    a, b = cirq.LineQubit.range(2)
    native = cirq.Circuit(cirq.ry(0.3)(a), cirq.CNOT(a, b), cirq.rx(1.1)(b))
    rho = (
        cirq.DensityMatrixSimulator(noise=channel, dtype=np.complex128).simulate(native).final_density_matrix
    )
    assert kernel.features(X)[0, 0] == pytest.approx(rho.diagonal().real @ [1, -1, 1, -1], abs=1e-10)


def test_own_readout_noise_counts_and_is_recorded():
    model = cirq.contrib.noise_models.ReadoutNoiseModel(0.1)
    options = {"backend": "cirq", "backend_options": {"noise_model": model}}
    result = qk.FidelityKernel(ENTANGLED, **options).evaluate(X)
    np.testing.assert_allclose(result.raw.diagonal(), 0.81, atol=1e-10)
    assert "ReadoutNoiseModel" in str(result.provenance)
    sampled = qk.FidelityKernel(ENTANGLED, shots=4000, sampling="backend", seed=0, **options).evaluate(X)
    np.testing.assert_allclose(sampled.raw, result.raw, atol=0.04)


def insertion_model(*gates):
    added = {cirq.devices.noise_utils.OpIdentifier(g): cirq.bit_flip(0.1)(cirq.LineQubit(0)) for g in gates}
    return cirq.devices.insertion_noise_model.InsertionNoiseModel(added, require_physical_tag=False)


def test_a_readout_calibration_need_not_meet_the_models_gates():
    options = {"backend": CirqBackend(noise_model=insertion_model(cirq.CXPowGate))}
    expected = qk.FidelityKernel(ENTANGLED, **options)(X, X)
    assert qk.FidelityKernel(ENTANGLED, mitigation="readout", **options)(X, X) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "noise", "message"),
    [
        ({"noise_model": insertion_model(cirq.CZPowGate)}, None, "matches no gate"),
        ({"noise_model": insertion_model(cirq.CZPowGate, cirq.YPowGate)}, None, "matches no two-qubit gate"),
        ({"noise_model": cirq.depolarize(0.1), "device": "qsim"}, None, "trajectory"),
        ({"noise_model": cirq.depolarize(0.1)}, qk.NoiseModel(bit_flip=0.1), "cannot apply"),
        ({"device": "statevector"}, qk.NoiseModel(bit_flip=0.1), "cannot apply"),
        ({"device": "qsim"}, qk.NoiseModel(bit_flip=0.1), "cannot apply"),
    ],
)
def test_noise_that_would_be_lost_is_refused_by_the_plan(options, noise, message):
    with pytest.raises(UnsupportedError, match=message):
        qk.FidelityKernel(ENTANGLED, backend="cirq", backend_options=options, noise=noise).plan(X)


def test_bad_options_are_named():
    with pytest.raises(InputError, match="Did you mean 'qsim'"):
        CirqBackend("qsimh")
    with pytest.raises(InputError, match="kernel's noise"):
        CirqBackend(noise_model=qk.NoiseModel(bit_flip=0.1))


def test_the_result_names_versions_and_precision():
    assert CirqBackend().describe() == {"cirq": cirq.__version__}
    assert CirqBackend("qsim").describe()["precision"] == "single"
