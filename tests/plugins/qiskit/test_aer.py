import numpy as np
import pytest
from backends import Exact, distributions
from qiskit_aer import noise as aer
from qkcore_qiskit.aer import METHODS, MPS, AerBackend
from reference import fidelities, random_circuit, random_template
from sklearn.base import clone

import qkcore as qk
from qkcore.errors import InputError, UnsupportedError
from qkcore.execution.keys import digest

NOISE = qk.NoiseModel(
    0.01, 0.05, 0.02, 0.03, (0.01, 0.04), bit_flip=0.01, phase_flip=0.02, over_rotation=0.03,
    t1=50, t2=70, time_1q=0.1, time_2q=0.5,
    rules=[{"gates": "cx", "kraus": [0.8 * np.eye(4), 0.6j * np.eye(4)[[1, 2, 3, 0]]]}],
)  # fmt: skip
PAIR = qk.Circuit(2, [qk.Gate("ry", 0, "x[0]"), qk.Gate("cx", [0, 1]), qk.Gate("rx", 1, "x[1]")])


def on_aer(circuit, kind=qk.FidelityKernel, options=None, **settings):
    return kind(circuit, backend="qiskit.aer", backend_options=options, psd="none", **settings)


def depolarizing_on(gate, qubits=None, strength=0.1, **model):
    model, error = aer.NoiseModel(**model), aer.depolarizing_error(strength, 2)
    if qubits:
        model.add_quantum_error(error, gate, qubits)
    else:
        model.add_all_qubit_quantum_error(error, gate)
    return {"noise_model": model}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_matches_the_reference(rng, method):
    circuit, X = random_circuit(rng, 4, 150), rng.normal(size=(4, 3))
    for settings in ({}, {"route": "probabilities"}):
        found = on_aer(circuit, options={"method": method}, **settings)(X)
        np.testing.assert_allclose(found, fidelities(circuit, X), atol=1e-10, rtol=0)
    found = on_aer(circuit, qk.ProjectedKernel, {"method": method}, observables="pairs").features(X)
    expected = qk.ProjectedKernel(circuit, observables="pairs").features(X)
    np.testing.assert_allclose(found, expected, atol=1e-10, rtol=0)


@pytest.mark.parametrize("noise", [None, NOISE, qk.NoiseModel(amplitude_damping=5e-9)])
@pytest.mark.parametrize("test", ["inversion", "swap", None])
def test_kernels_exact_and_with_shots(rng, noise, test):
    circuit, X = PAIR + random_circuit(rng, 2, 4, 2), rng.normal(size=(2, 2))
    kind, settings = (qk.FidelityKernel, {"test": test}) if test else (qk.ProjectedKernel, {})
    expected = kind(circuit, backend=Exact(), noise=noise, psd="none", **settings)(X)
    kernel = on_aer(circuit, kind, noise=noise, route="probabilities", **settings)
    np.testing.assert_allclose(kernel(X), expected, atol=1e-10, rtol=0)
    for sampling in ("core", "backend"):
        found = kernel.set_params(shots=4000, seed=1, sampling=sampling, route="auto")(X)
        np.testing.assert_allclose(found, expected, atol=0.07)


@pytest.mark.parametrize("gate", ["cp", "crx", "cry", "crz"])
def test_controlled_rotations_are_bound(gate):
    circuit = qk.Circuit(2, [qk.Gate("h", 0), qk.Gate("ry", 1, 1.0), qk.Gate(gate, [0, 1], "x[0]")])
    X = np.array([[0.3], [2.0]])
    np.testing.assert_allclose(on_aer(circuit)(X), fidelities(circuit, X), atol=1e-10, rtol=0)


def test_a_row_depends_on_its_seed_alone(rng):
    backend = AerBackend()
    template = random_template(rng, 3, 30, names=sorted(backend.capabilities.gates))
    angles = rng.normal(size=(2, 5))[[0, 1, 1]]
    counts = backend.sample(template, angles, 4000, np.array([7, 8, 9]))
    assert counts[1] == backend.sample(template, angles[1:2], 4000, np.array([8]))[0] != counts[2]
    shares = [counts[0].get(f"{i:03b}", 0) / 4000 for i in range(8)]
    np.testing.assert_allclose(shares, distributions(template, angles)[0], atol=0.04)


@pytest.mark.parametrize("method", ["statevector", MPS])
def test_trajectories_only_sample_noise(rng, method):
    X, kernel = rng.normal(size=(2, 2)), on_aer(PAIR, options={"method": method}, noise=NOISE)
    with pytest.raises(UnsupportedError, match="only samples noise"):
        kernel.plan(X)
    expected = qk.FidelityKernel(PAIR, backend=Exact(), noise=NOISE, psd="none")(X)
    found = kernel.set_params(shots=1500, seed=0, sampling="backend")(X)
    np.testing.assert_allclose(found, expected, atol=0.06)


@pytest.mark.parametrize("spread", [0.2, 1e-8])
def test_wide_chains_on_matrix_product_states(rng, spread):
    n, X = 40, spread * rng.normal(size=(3, 40))
    ladder = [qk.Gate("cx", [q, q + 1]) for q in range(n - 1)]
    circuit = qk.Circuit(n, [*(qk.Gate("ry", q, f"x[{q}]") for q in range(n)), *ladder])
    expected = np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=2)
    np.testing.assert_allclose(on_aer(circuit, options={"method": MPS})(X), expected, atol=1e-10, rtol=0)
    bloch = on_aer(circuit, qk.ProjectedKernel, {"method": MPS}, observables=["I" * 39 + p for p in "XZ"])
    expected = np.column_stack([np.sin(X[:, -1]), np.cos(X).prod(axis=1)])
    np.testing.assert_allclose(bloch.features(X), expected, atol=1e-10, rtol=0)


@pytest.mark.parametrize("gate", ["cx", "cz", "ecr"])
def test_circuits_are_compiled_to_an_aer_noise_model(rng, gate):
    X = rng.normal(size=(3, 2))
    result = on_aer(PAIR, options=depolarizing_on(gate)).evaluate(X)
    np.testing.assert_allclose(result.raw, 0.81 * fidelities(PAIR, X) + 0.19 / 4, atol=1e-10, rtol=0)
    assert gate in result.provenance["backend_noise"]


def test_aer_readout_errors_are_sampled_and_never_dropped():
    model = aer.NoiseModel()
    model.add_readout_error(aer.ReadoutError([[0.7, 0.3], [0, 1]]), [1])
    kernel = on_aer(PAIR, options={"noise_model": model})
    with pytest.raises(UnsupportedError, match="shots"):
        kernel([[0.1, 0.2]])
    assert clone(kernel).set_params(shots=4000, seed=0)([[0.1, 0.2]]) == pytest.approx(0.7, abs=0.03)


def test_an_aer_noise_model_is_identified_by_content():
    def key(strength):
        return digest(AerBackend(**depolarizing_on("cx", strength=strength)).identity())

    assert key(0.1) == key(0.1) != key(0.2)


@pytest.mark.parametrize(
    ("options", "noise", "message"),
    [
        (depolarizing_on("cx", [4, 5]), None, r"no error for cx on qubits \[0, 1\]"),
        (depolarizing_on("my_label"), None, "matches no gate"),
        (depolarizing_on("cx"), NOISE, "cannot apply"),
        ({"noise_model": NOISE}, None, "qiskit_aer.noise.NoiseModel"),
        ({"method": "extended_stabilizer"}, None, "Unknown qiskit.aer method"),
        ({"method": MPS, "device": "gpu"}, None, "device='cpu'"),
    ],
)
def test_refusals_come_before_anything_runs(options, noise, message):
    with pytest.raises(InputError, match=message):
        on_aer(PAIR, options=options, noise=noise).plan([[0.1, 0.2]])
