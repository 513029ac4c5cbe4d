import cirq
import numpy as np
import pytest
import qkcore_cirq
from cirq_google import NoiseModelFromGoogleNoiseProperties
from cirq_google.engine import virtual_engine_factory as factory
from qkcore_cirq import circuits
from qkcore_cirq.devices import make_backend
from reference import random_template
from services.ionq_service import ionq_service

import qkcore as qk
from qkcore import chips
from qkcore.backend import Op, Template
from qkcore.errors import BudgetError, UnsupportedError
from qkcore.testing import check_backend, reference

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.4)
X = np.random.default_rng(0).normal(size=(3, 3))
WILLOW = {"device": "willow_pink"}


def kernel(options, **settings):
    return qk.FidelityKernel(ZZ, backend="cirq", backend_options=options, psd=None, **settings)


def drawn(rng, n_qubits, n_gates, measured):
    ops = random_template(rng, n_qubits, n_gates, names=sorted(chips.GATES) + ["cx", "cz"] * 4).ops
    return Template(max(measured) + 1, ops, 5, measured), rng.uniform(-3, 3, (2, 5))


def probabilities(circuit, compiled):
    """Of the measured qubits, by Cirq's density-matrix simulator."""
    gates = cirq.Circuit(op for op in circuit.all_operations() if not cirq.is_measurement(op))
    simulator = cirq.DensityMatrixSimulator(dtype=np.complex128)
    full = simulator.simulate(gates, qubit_order=compiled.qubits).final_density_matrix.diagonal().real
    n = len(compiled.qubits)
    return np.einsum(full.reshape((2,) * n), range(n), compiled.measured).ravel()


@pytest.mark.parametrize("device", ["willow_pink", "weber"])
def test_compiled_circuits_keep_their_meaning(device, rng):
    for _ in range(3):
        template, angles = drawn(rng, 5, 30, (5, 3, 0, 1))
        compiled = make_backend(device).compile(template)
        circuit = cirq.resolve_parameters(compiled.circuit, compiled.sweep(angles)[1])
        factory.create_device_from_processor_id(device).validate_circuit(circuit)
        expected = reference.distributions(template, angles)[1]
        np.testing.assert_allclose(probabilities(circuit, compiled), expected, atol=1e-7)


@pytest.mark.parametrize("device", ["willow_pink", "rainbow"])
def test_exact_values_are_those_of_googles_virtual_machine(device, rng):
    backend, (template, angles) = make_backend(device), drawn(rng, 3, 12, (3, 0, 2))
    compiled, found = backend.compile(template), backend.probabilities(template, angles)[0]
    circuit = cirq.resolve_parameters(compiled.circuit, compiled.sweep(angles)[0])
    noise = NoiseModelFromGoogleNoiseProperties(factory.load_device_noise_properties(device))
    np.testing.assert_allclose(found, probabilities(circuit.with_noise(noise), compiled), atol=1e-9)
    engine = factory.create_default_noisy_quantum_virtual_machine(device, cirq.DensityMatrixSimulator, seed=0)
    counts = circuits.counts(engine.get_sampler(device).run(circuit, repetitions=50_000))
    np.testing.assert_allclose([counts.get(f"{s:03b}", 0) / 50_000 for s in range(8)], found, atol=0.009)


@pytest.mark.parametrize("options", [WILLOW, {"sampler": cirq.Simulator()}], ids=["willow", "sampler"])
def test_conformance(options):
    check_backend("cirq", **options)


def test_every_route_gives_one_noisy_kernel():
    result = kernel(WILLOW).evaluate(X)
    assert "willow_pink" in str(result.provenance)
    assert 0.02 < (qk.FidelityKernel(ZZ)(X) - result.raw).diagonal().min() < 0.3
    np.testing.assert_allclose(kernel(WILLOW, route="probabilities")(X), result.raw, atol=1e-10)
    sampled = kernel(WILLOW, shots=4000, sampling="backend", seed=0)(X[:2])
    np.testing.assert_allclose(sampled, result.raw[:2, :2], atol=0.035)


def test_two_qubit_gates_are_noisy_on_a_device_without_calibrated_cz():
    def diagonal(count):
        circuit = qk.Circuit(2, [qk.Gate("rz", [0], "x[0]"), *[qk.Gate("cz", [0, 1])] * count])
        return qk.FidelityKernel(circuit, backend="cirq", backend_options={"device": "weber"})([[0.0]])[0, 0]

    assert diagonal(5) < diagonal(1) - 0.04


def test_fences_hold_and_a_line_needs_no_swap():
    line = [Op("cx", (q, q + 1)) for q in range(7)]
    undo = [Op("x", (0,)), Op("x", (0,), fenced=True)]
    steps = make_backend("willow_pink").compile(Template(8, (*undo, *line), 0, (0,))).steps
    assert sum(isinstance(step, Op) for step in steps) == 7
    assert [step.ops for step in steps if isinstance(step, chips.Run) and step.qubit == 0] == [
        (op,) for op in undo
    ]


def test_a_readout_calibration_follows_the_swaps(rng):
    backend = make_backend("willow_pink", qubits=["4_4", "4_5", "4_6"])
    other = Template(3, (Op("cx", (0, 2)),), 0, (0, 1, 2))
    read = backend.compile(other).qubits
    assert read != tuple(cirq.GridQubit(4, column) for column in (4, 5, 6))
    assert backend.compile(Template(3, (), 0, (0, 1, 2), other)).qubits == read


def test_googles_calibration_is_in_portable_units():
    theirs, ours = (
        factory.load_device_noise_properties("willow_pink"),
        qkcore_cirq.qkcore_calibration("willow_pink"),
    )
    metrics, qubit = factory.load_median_device_calibration("willow_pink"), cirq.GridQubit(4, 5)
    assert (len(ours.qubits), len(ours.couplers)) == (105, 182)
    assert ours.qubits["4_5"].t1 == pytest.approx(metrics["single_qubit_idle_t1_micros"][(qubit,)][0] * 1e-6)
    assert ours.qubits["4_5"].error == pytest.approx(
        metrics["single_qubit_rb_pauli_error_per_gate"][(qubit,)][0] / 1.5
    )
    assert qkcore_cirq.qkcore_calibration(theirs).qubits == ours.qubits


class Remote(cirq.Sampler):
    def __init__(self):
        self.calls = 0

    def run_sweep(self, program, params, repetitions=1):
        self.calls += 1
        return cirq.Simulator(seed=self.calls).run_sweep(program, params, repetitions)


def test_an_unknown_sampler_is_billed_and_stored_by_name():
    with pytest.raises(qk.InputError, match="option device"):
        kernel({"sampler": Remote()}, shots=1000)(X)
    with pytest.raises(BudgetError):
        kernel({"sampler": Remote(), "device": "lab"}, shots=1000)(X)
    for name, calls in (("lab", 6), ("lab", 0), ("other lab", 6)):
        found = kernel({"sampler": (sampler := Remote()), "device": name}, shots=1000, max_shots=6000)(X)
        np.testing.assert_allclose(found, qk.FidelityKernel(ZZ)(X), atol=0.07)
        assert sampler.calls == calls
    with pytest.raises(UnsupportedError, match="target"):
        kernel({"sampler": Remote(), "device": "lab"}, shots=10, max_shots=999, mitigation="readout")(X)


def test_local_samplers_are_free_seeded_and_told_apart_by_their_noise():
    def options(strength):
        return {"sampler": cirq.DensityMatrixSimulator(noise=cirq.depolarize(strength))}

    identities = [make_backend(**options(strength)).identity() for strength in (0.01, 0.01, 0.02)]
    assert identities[0] == identities[1] != identities[2]
    whole, part = (kernel(options(0.01), shots=200, seed=1)(rows) for rows in (X[:2], X[1:2]))
    assert whole[1, 1] == part[0, 0] < 0.9


def test_a_processors_sampler_gets_circuits_for_its_device():
    sampler = factory.create_noiseless_virtual_engine_from_latest_templates().get_sampler("weber")
    found = kernel({"sampler": sampler, "device": "weber", "max_batch": 6}, shots=2000, max_shots=12_000)(X)
    np.testing.assert_allclose(found, qk.FidelityKernel(ZZ)(X), atol=0.06)


@pytest.mark.parametrize("device", ["simulator", "simulator.aria-1", "qpu.forte-1"])
def test_ionq_gives_the_reference_distribution(device, rng):
    backend, (template, angles) = make_backend(f"ionq.{device}"), drawn(rng, 3, 25, (3, 0, 2))
    with ionq_service() as service:
        tallies = [*backend.fetch(backend.submit(template, angles, 10_000, "two"))]
        tallies += backend.fetch(backend.submit(template, angles[:1], 10_000, "one"))
    found = [[counts.get(f"{state:03b}", 0) / 10_000 for state in range(8)] for counts in tallies]
    np.testing.assert_allclose(found, reference.distributions(template, angles)[[0, 1, 0]], atol=0.025)
    assert tallies[0] != tallies[2]
    settings = [job.get("settings") for job in service.jobs.values()]
    assert settings == [{"error_mitigation": {"debiasing": False}} if "qpu" in device else None] * 2


def test_ionq_without_a_key_or_through_its_retrying_sampler_is_refused(monkeypatch):
    import cirq_ionq

    with ionq_service() as service, monkeypatch.context() as patch:
        with pytest.raises(UnsupportedError, match="pay twice"):
            kernel({"sampler": cirq_ionq.Service().sampler("qpu"), "device": "mine"}, shots=10)(X)
        patch.delenv("IONQ_API_KEY")
        with pytest.raises(qk.BackendError, match="IONQ_API_KEY"):
            kernel({"device": "ionq.simulator"}, shots=10, max_shots=100)(X)
    assert not service.calls


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "willow"}, "Did you mean 'willow_pink'"),
        ({"device": "ionq.forte"}, "Unknown IonQ device"),
        (WILLOW | {"noise_model": cirq.depolarize(0.1)}, "does not apply"),
        (WILLOW | {"qubits": "4_5"}, "distinct qubits"),
        (WILLOW | {"qubits": 3}, "distinct qubits"),
        ({"qubits": [0, 1, 2]}, "does not apply"),
        ({"sampler": "simulator"}, "must be a cirq.Sampler"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(qk.InputError, match=message):
        kernel(options)(X)
