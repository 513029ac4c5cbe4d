from dataclasses import replace

import numpy as np
import pytest
from backends import Exact, distributions
from braket.circuits import Circuit, gates, noises, observables
from braket.circuits.noise_model import GateCriteria, MeasureCriteria, NoiseModel, ObservableCriteria
from braket.devices import LocalSimulator
from qkcore_braket import circuits
from qkcore_braket.local import LocalBackend
from reference import fidelities, random_circuit, random_template, template_state

import qkcore as qk
from qkcore.backend import Op, Template
from qkcore.errors import InputError, UnsupportedError

ZZ = qk.Circuit(2, [qk.Gate("ry", 0, "x[0]"), qk.Gate("h", 1), qk.Gate("rzz", [0, 1], "x[1]")])
X = np.array([[0.3, 1.1], [0.9, 0.2], [1.7, 0.6]])


def model(*rules):
    built = NoiseModel()
    for noise, criteria in rules:
        built.add_noise(noise, criteria)
    return built


def on(gate):
    noise = noises.TwoQubitDepolarizing if gate.fixed_qubit_count() == 2 else noises.AmplitudeDamping
    return noise(0.1), GateCriteria(gate)


@pytest.mark.parametrize(
    ("device", "n_qubits"), [("braket_sv", 4), ("braket_sv", 11), ("braket_dm", 3), ("braket_dm", 6)]
)
def test_every_gate_on_both_sides_of_brakets_switch_to_compiled_kernels(rng, device, n_qubits):
    template = random_template(rng, n_qubits, 200, names=sorted(circuits.GATES))
    template, angles = replace(template, measured=(1, 2, 0)), rng.normal(size=(2, 5))
    assert {op.name for op in template.ops} == circuits.GATES
    backend = LocalBackend(device)
    np.testing.assert_allclose(
        backend.probabilities(template, angles), distributions(template, angles), atol=1e-12
    )
    if device == "braket_sv":
        expected = [template_state(template, row) for row in angles]
        np.testing.assert_allclose(backend.statevectors(template, angles), expected, atol=1e-12)


def test_the_built_circuit_gives_the_same_states_on_the_local_simulator(rng):
    template = replace(random_template(rng, 3, 40, 12, sorted(circuits.GATES)), n_qubits=4)
    row = rng.normal(size=12)
    inputs = {f"p{column}": angle for column, angle in enumerate(row.tolist())}
    result = LocalSimulator().run(circuits.build(template).state_vector(), inputs=inputs).result()
    np.testing.assert_allclose(LocalBackend().statevectors(template, row[None]), result.values, atol=1e-12)


@pytest.mark.parametrize("device", ["braket_sv", "braket_dm"])
def test_rows_that_share_leading_angles_give_what_each_gives_alone(rng, device):
    backend = LocalBackend(device)
    for _ in range(5):
        template = random_template(rng, 3, 25, 4, sorted(circuits.GATES))
        angles = rng.choice([0.4, 1.3], size=(12, 4))
        expected = distributions(template, angles)
        np.testing.assert_allclose(backend.probabilities(template, angles), expected, atol=1e-12)


def test_noiseless_kernels(rng):
    circuit, rows = random_circuit(rng, 3, 60), rng.normal(size=(4, 3))
    for test, route in [("inversion", "auto"), ("inversion", "probabilities"), ("swap", "probabilities")]:
        found = qk.FidelityKernel(circuit, backend="braket.local", test=test, route=route)(rows)
        np.testing.assert_allclose(found, fidelities(circuit, rows), atol=1e-10)
    ours, exact = (qk.ProjectedKernel(circuit, backend=b).features(rows) for b in ("braket.local", Exact()))
    np.testing.assert_allclose(ours, exact, atol=1e-10)


@pytest.mark.parametrize("device", ["braket_sv", "braket_dm"])
def test_a_sampled_row_follows_its_own_seed_and_the_measured_order(device):
    template = Template(4, (Op("rx", (1,), 0), Op("x", (3,))), 1, (3, 0, 1))
    first, second = LocalBackend(device).sample(template, np.full((2, 1), 2.0), 4000, np.array([8, 9]))
    assert [second] == LocalBackend(device).sample(template, np.array([[2.0]]), 4000, np.array([9]))
    assert first != second
    assert first.keys() == {"100", "101"}
    assert first["100"] / 4000 == pytest.approx(np.cos(1) ** 2, abs=0.03)


@pytest.mark.parametrize("gate", [gates.CNot, gates.ZZ])
def test_own_noise_is_what_braket_would_simulate_on_the_gates_it_names(gate):
    own = model(on(gates.Ry), on(gate))
    native = Circuit().ry(0, 0.3).h(1)
    native += Circuit().zz(0, 1, 1.1) if gate is gates.ZZ else Circuit().cnot(0, 1).rz(1, 1.1).cnot(0, 1)
    task = LocalSimulator("braket_dm").run(own.apply(native).expectation(observables.Z(), 0))
    for given in (own, own.to_dict()):
        options = {"backend": "braket.local", "backend_options": {"noise_model": given}}
        found = qk.ProjectedKernel(ZZ, observables=["ZI"], **options).features(X)
        assert found[0, 0] == pytest.approx(task.result().values[0], abs=1e-10)


def test_a_readout_calibration_need_not_meet_the_models_gates():
    backend = LocalBackend(noise_model=model(on(gates.CNot)))
    plain, mitigated = (qk.FidelityKernel(ZZ, backend=backend, mitigation=m)(X, X) for m in (None, "readout"))
    np.testing.assert_allclose(mitigated, plain, atol=1e-10)


def test_own_readout_noise_counts_and_is_recorded():
    backend = LocalBackend(noise_model=model((noises.BitFlip(0.1), MeasureCriteria())))
    result = qk.FidelityKernel(ZZ, backend=backend).evaluate(X)
    np.testing.assert_allclose(result.raw.diagonal(), 0.81, atol=1e-10)
    assert "Braket NoiseModel" in str(result.provenance)
    assert "amazon-braket-sdk" in str(result.provenance)


@pytest.mark.parametrize(
    ("options", "noise", "message"),
    [
        ({"noise_model": model(on(gates.ECR))}, None, "matches no gate"),
        ({"noise_model": model(on(gates.ECR), on(gates.H))}, None, "matches no two-qubit gate"),
        ({"noise_model": model((noises.BitFlip(0.1), ObservableCriteria()))}, None, "MeasureCriteria"),
        ({"noise_model": model(on(gates.H)), "device": "braket_sv"}, None, "Use braket_dm"),
        ({"noise_model": model(on(gates.H))}, qk.NoiseModel(bit_flip=0.1), "cannot apply"),
        ({"device": "braket_sv"}, qk.NoiseModel(bit_flip=0.1), "cannot apply"),
    ],
)
def test_noise_that_would_be_lost_is_refused_by_the_plan(options, noise, message):
    with pytest.raises(UnsupportedError, match=message):
        qk.FidelityKernel(ZZ, backend="braket.local", backend_options=options, noise=noise).plan(X)


@pytest.mark.parametrize("options", [{"device": "sv1"}, {"noise_model": {"a": 1}}, {"noise_model": 0.1}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        LocalBackend(**options)
