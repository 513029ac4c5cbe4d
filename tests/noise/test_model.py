import tomllib

import numpy as np
import pytest
from backends import Exact, Sampler
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix
from qiskit_aer import noise as aer
from reference import random_circuit
from sklearn.base import clone

import qkcore as qk

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.5)
TURN = qk.Circuit(1, [qk.Gate("ry", [0], "x[0]")])


def bloch(noise, circuit=TURN, row=(1.0,), observables=("Z",)):
    return qk.ProjectedKernel(circuit, observables, backend=Exact(), noise=noise).features([row])[0]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"depolarizing_1q": 0.1}, 0.9 * np.cos(1)),
        ({"depolarizing_1q": 0.1, "scale": 3}, 0.7 * np.cos(1)),
        ({"amplitude_damping": 0.1, "depolarizing_1q": 0.2}, 0.9 * 0.8 * np.cos(1) + 0.1),
        ({"bit_flip": 0.1}, 0.8 * np.cos(1)),
        ({"over_rotation": 0.05}, np.cos(1.05)),
        ({"t1": 50, "time_1q": 5, "time_2q": 9}, 1 - np.exp(-0.1) * (1 - np.cos(1))),
        ({"readout": (0.01, 0.03)}, 0.02 + 0.96 * np.cos(1)),
        ({"rules": [{"kraus": [[[0, 1], [1, 0]]]}], "scale": 0.25}, 0.5 * np.cos(1)),
    ],
)
def test_closed_forms(settings, expected):
    assert bloch(settings)[0] == pytest.approx(expected, abs=1e-12)


def test_basis_rotations_are_noisy_gates():
    assert bloch({"depolarizing_1q": 0.1}, observables=["X"])[0] == pytest.approx(0.81 * np.sin(1))


def test_a_fixed_gate_over_rotates():
    flip = qk.Circuit(1, [qk.Gate("rz", [0], "x[0]"), qk.Gate("x", [0])])
    assert bloch({"over_rotation": 0.1}, flip)[0] == pytest.approx(np.cos(1.1 * np.pi))


@pytest.mark.parametrize("t2", [30, 80])
def test_the_inversion_test_equals_a_circuit_built_by_hand_with_aers_channels(t2):
    circuit = qk.Circuit(2, [qk.Gate("h", [0]), qk.Gate("ry", [1], "x[0]"), qk.Gate("rzz", [0, 1], "x[1]")])
    a, b = [0.3, 2.0], [0.9, -1.0]
    gates = [("h", 0), ("ry", a[0], 1), ("cx", 0, 1), ("rz", a[1], 1), ("cx", 0, 1)]
    gates += [("cx", 0, 1), ("rz", -b[1], 1), ("cx", 0, 1), ("ry", -b[0], 1), ("h", 0)]
    by_hand = QuantumCircuit(2)
    for name, *args in gates:
        getattr(by_hand, name)(*args)
        qubits = [0, 1] if name == "cx" else args[-1:]
        by_hand.append(aer.depolarizing_error(0.05 if name == "cx" else 0.01, len(qubits)), qubits)
        relaxation = aer.thermal_relaxation_error(50, t2, 3 if name == "cx" else 1)
        for error in (aer.amplitude_damping_error(0.02), aer.phase_damping_error(0.03), relaxation):
            for q in qubits:
                by_hand.append(error, [q])
    expected = DensityMatrix(by_hand).probabilities() @ np.kron([0.99, 0.03], [0.99, 0.03])
    noise = qk.NoiseModel(0.01, 0.05, 0.02, 0.03, (0.01, 0.03), t1=50, t2=t2, time_1q=1, time_2q=3)
    kernel = qk.FidelityKernel(circuit, backend=Exact(), noise=noise)
    assert kernel([a], [b])[0, 0] == kernel([b], [a])[0, 0] == pytest.approx(expected, abs=1e-12)


def test_rules_act_on_their_gates_and_qubits_only():
    circuit = qk.Circuit(3, [qk.Gate("rz", [2], "x[0]"), qk.Gate("cx", [0, 1]), qk.Gate("cx", [1, 2])])
    rules = [qk.NoiseRule("cx", [0, 1], depolarizing=0.1), qk.NoiseRule("rz", 2, bit_flip=0.1)]
    noise = qk.NoiseModel(rules=rules, readout=[(0, 0), (0.25, 0), (0, 0)])
    np.testing.assert_allclose(bloch(noise, circuit, observables=["ZII", "IZI", "IIZ"]), [0.9, 0.425, 0.72])


@pytest.mark.parametrize("backend", ["native", Exact()], ids=["native", "plugin"])
def test_the_diagonal_is_measured(backend):
    kernel = qk.FidelityKernel(ZZ, backend=backend, noise=qk.NoiseModel(depolarizing_2q=0.1))
    raw = kernel.evaluate([[0, 1], [0, 1], [1, 2]]).raw
    assert raw[0, 0] == raw[0, 1] == raw[1, 1] == pytest.approx(0.9**4 * 0.75 + 0.25)


@pytest.mark.parametrize("test", ["inversion", "swap"])
@pytest.mark.parametrize("shots", [None, 300])
def test_a_noisy_entry_depends_on_its_two_rows_only(test, shots, rng):
    X, noise = rng.normal(size=(6, 3)), qk.NoiseModel(0.01, 0.02, 0.05, readout=(0.01, 0.04))
    kernel = qk.FidelityKernel(random_circuit(rng, 2, 6), test, noise=noise, shots=shots, seed=0, psd="none")
    whole = kernel(X)
    np.testing.assert_array_equal(whole, whole.T)
    np.testing.assert_allclose(kernel(X[[5, 0, 2]], X[1:]), whole[[5, 0, 2], 1:], atol=1e-12)
    np.testing.assert_allclose(clone(kernel).set_params(route="probabilities")(X), whole, atol=1e-12)


def test_readout_error_reaches_a_backends_own_samples(rng):
    X, noise = rng.normal(size=(4, 2)), qk.NoiseModel(readout=[(0.1, 0.3), (0.2, 0.0)])
    sampled = qk.FidelityKernel(ZZ, backend=Sampler(), noise=noise, shots=10**5, seed=0).evaluate(X)
    assert (
        abs(sampled.raw - qk.FidelityKernel(ZZ, backend=Exact(), noise=noise)(X, X)) < 4 * sampled.stderr
    ).all()


def test_toml_holds_every_setting():
    noise = qk.NoiseModel.from_dict(
        tomllib.loads("""
        readout = [0.01, 0.03]
        [[rules]]
        gates = ["h"]
        qubits = [0]
        kraus = [[[1, 0], [0, "1j"]]]
        """)
    )
    assert noise == qk.NoiseModel(
        readout=(0.01, 0.03), rules=[qk.NoiseRule("h", 0, kraus=[np.diag([1, 1j])])]
    )
    assert qk.NoiseModel.from_dict(noise.to_dict()) == noise


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"depolarizing_2q": 1.5}, "depolarizing_2q must be a probability"),
        ({"bit_flip": float("nan")}, "probability"),
        ({"phase_damping": 0.4, "scale": 3}, "above 1 when scaled"),
        ({"readout": (0.1, 0.1, 0.1)}, "readout must be"),
        ({"t1": 10, "t2": 21, "time_1q": 1, "time_2q": 1}, "cannot exceed"),
        ({"t1": 10}, "gate times"),
        ({"depolarising_1q": 0.1}, "Did you mean 'depolarizing_1q'"),
        ({"rules": [{"kraus": [[[1, 0], [0, 0.5]]]}]}, "unphysical"),
        ({"rules": [{"kraus": [[[0, 1], [1, 0]]]}], "scale": 2}, "unphysical when scaled"),
        ({"rules": [{"gates": ["ecr"], "depolarizing": 0.1}]}, "matches no gate"),
        ({"rules": [{"gates": ["cx"], "depolarizing": 0.1}]}, "matches no gate"),
        ({"rules": 1}, "Expected a qk.NoiseRule"),
        ({"rules": [{"qubits": [4], "bit_flip": 0.1}]}, "matches no gate"),
    ],
)
def test_unphysical_and_idle_settings_are_refused(settings, message):
    with pytest.raises(qk.InputError, match=message):
        bloch(settings)


def test_a_model_without_effect_is_reported():
    with pytest.warns(qk.QkcoreWarning, match="touches no gate"):
        bloch({"depolarizing_2q": 0.123})
