"""One answer from every simulator, and every SDK's circuits on the others."""

import numpy as np
import pytest
from reference import ALL_GATES, random_circuit

import qkcore as qk
from qkcore.circuit import gate_spec

BACKENDS = {"pennylane": "pennylane", "qiskit": "qiskit.aer", "cirq": "cirq", "braket": "braket.local"}
NOISE = qk.NoiseModel(
    *(0.002, 0.004, 0.003, 0.002, (0.01, 0.03), 0.001, 0.002),
    **{"t1": 90, "t2": 70, "time_1q": 0.1, "time_2q": 0.4, "over_rotation": 0.01},
    rules=[
        qk.NoiseRule(
            "cx",
            [0, 1],
            kraus=[np.diag([1, 1, 1j, 1])[[1, 0, 2, 3]] * 0.1, np.eye(4) * 0.99**0.5],
            optional=True,
        )
    ],
)


def whole_gate_set(rng):
    gates = list(random_circuit(rng, 3, 0))
    for name in rng.permutation(ALL_GATES):
        angle = f"x[{rng.integers(3)}] * {rng.normal()}" if gate_spec(name).has_angle else None
        gates.append(qk.Gate(name, rng.permutation(3)[: gate_spec(name).n_qubits], angle))
    return qk.Circuit(3, gates)


@pytest.mark.parametrize("backend", BACKENDS.values())
@pytest.mark.parametrize("noise", [None, NOISE], ids=["noiseless", "noisy"])
@pytest.mark.parametrize("kind", [qk.FidelityKernel, qk.ProjectedKernel])
def test_all_backends_agree_on_the_whole_gate_set(backend, noise, kind, rng):
    circuit, X = whole_gate_set(rng), rng.normal(size=(2, 3))
    expected = kind(circuit, noise=noise)(X, X)
    np.testing.assert_allclose(
        kind(circuit, noise=noise, backend=backend)(X, X), expected, atol=1e-10, rtol=0
    )


@pytest.mark.parametrize("sdk", BACKENDS)
def test_an_imported_circuit_runs_on_the_other_sdks(sdk, rng):
    circuit, X = whole_gate_set(rng), rng.normal(size=(3, 3))
    imported, expected = qk.from_native(qk.to_native(circuit, sdk)), qk.FidelityKernel(circuit)(X)
    for backend in set(BACKENDS.values()) - {BACKENDS[sdk]}:
        np.testing.assert_allclose(
            qk.FidelityKernel(imported, backend=backend)(X), expected, atol=1e-10, rtol=0
        )


@pytest.mark.parametrize("backend", BACKENDS.values())
def test_every_backend_conforms(backend):
    assert "channel kraus 2q" in qk.testing.check_backend(backend)


@pytest.mark.parametrize("name", sorted(set(qk.maps.BUILT_IN) - {"custom"}))
def test_every_map_runs_on_every_backend(name, rng):
    X = rng.uniform(-1, 1, (3, 4))
    kernel = qk.FidelityKernel(qk.maps.BUILT_IN[name]()).fitted(X)
    expected = kernel(X)
    for backend in BACKENDS.values():
        np.testing.assert_allclose(kernel.set_params(backend=backend)(X), expected, atol=1e-10, rtol=0)
