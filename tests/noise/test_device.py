import json
import subprocess
import sys
import tomllib
from dataclasses import replace

import numpy as np
import pytest
import tomli_w

import qkcore as qk
from qkcore.errors import InputError
from qkcore.noise.calibration import Calibration, CouplerCalibration, QubitCalibration

QUBIT = QubitCalibration(error=1e-3, time=5e-8, t1=1e-4, t2=8e-5, readout=(0.01, 0.03))


def line(errors, qubit=QUBIT):
    couplers = {(q, q + 1): CouplerCalibration(error, 3e-7) for q, error in enumerate(errors)}
    return Calibration("line", dict.fromkeys(range(len(errors) + 1), qubit), couplers)


def infidelity(noise, name, qubits):
    """The average infidelity of the channels that follow a gate, from their Kraus operators."""
    size = 2 ** len(qubits)
    total = np.eye(size**2)
    for channel in noise.apply(qk.Gate(name, qubits, *[1.0] * (name[0] == "r")))[1:]:
        kraus = channel.kraus
        if len(kraus[0]) < size:
            kraus = np.kron(kraus, np.eye(2)) if channel.qubits[0] == qubits[0] else np.kron(np.eye(2), kraus)
        total = sum(np.kron(k, k.conj()) for k in kraus) @ total
    return (1 - np.trace(total).real / size**2) * size / (size + 1)


def test_each_gate_has_the_calibrated_error_with_its_relaxation_counted_once():
    noise = qk.NoiseModel.from_device(line([0.01]), 2)
    assert infidelity(noise, "h", [0]) == pytest.approx(1e-3)
    assert infidelity(noise, "ry", [1]) == pytest.approx(2e-3, rel=1e-2)
    assert infidelity(noise, "cx", [1, 0]) == pytest.approx(0.01 + 2 * 1.2e-3, rel=1e-2)
    assert "amplitude_damping" in [step.name for step in noise.apply(qk.Gate("cx", [0, 1]))]
    assert noise.readout_error(1) == (0.01, 0.03)


@pytest.mark.parametrize("name", ["rz", "z", "s", "tdg"])
def test_z_gates_are_free(name):
    assert infidelity(qk.NoiseModel.from_device(line([0.01]), 2), name, [0]) == 0


def test_uncoupled_qubits_pay_for_swaps():
    noise = qk.NoiseModel.from_device(line([1e-4] * 3, QubitCalibration()), qubits=[0, 1, 2, 3])
    found = [infidelity(noise, "cx", [0, q]) for q in (1, 2, 3)]
    assert found == pytest.approx([1e-4, 2e-4, 3e-4], rel=1e-2)
    assert infidelity(noise.scaled(2), "cx", [3, 0]) == pytest.approx(2 * found[2])


def test_the_best_line_is_chosen_and_broken_couplers_are_avoided():
    device = line([0.001, 1.0, 0.03, 0.002, 0.003, 0.02])
    assert qk.NoiseModel.from_device(device, 3) in [
        qk.NoiseModel.from_device(device, qubits=order) for order in ([3, 4, 5], [5, 4, 3])
    ]
    with pytest.raises(InputError, match="6 connected"):
        qk.NoiseModel.from_device(device, 6)
    with pytest.raises(InputError, match="no couplers that lead"):
        qk.NoiseModel.from_device(device, qubits=[1, 2]).apply(qk.Gate("cx", [0, 1]))


def test_impossible_measurements_are_made_physical():
    noise = qk.NoiseModel.from_device(line([1e-5], replace(QUBIT, error=1e-6, t2=1.0)), 2)
    assert infidelity(noise, "x", [0]) == pytest.approx(5e-8 / 1e-4 / 3, rel=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("nowhere", 2), "No plugin has a calibration"),
        ((line([0.01]),), "one of n_qubits and qubits"),
        ((line([0.01]), 0), "at least 1"),
        ((line([0.01]), None, [0, 0]), "distinct"),
        ((line([0.01]), None, [0, 5]), "no working qubit 5"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        qk.NoiseModel.from_device(*arguments)


def test_a_wide_model_is_small_and_round_trips():
    noise = qk.NoiseModel.from_device("fake_torino", 120)
    assert len(noise.rules) + len(noise.couplers) < 5 * 120
    assert qk.NoiseModel.from_dict(json.loads(json.dumps(noise.to_dict()))) == noise
    assert qk.NoiseModel.from_dict(tomllib.loads(tomli_w.dumps(noise.to_dict()))) == noise


def test_a_config_table_names_a_device_and_an_sdk_object_serves_too():
    from qiskit_ibm_runtime.fake_provider import FakeManilaV2

    noise = qk.NoiseModel.from_dict({"device": "fake_manila", "qubits": [3, 4], "scale": 2})
    assert noise == qk.NoiseModel.from_device(FakeManilaV2(), qubits=[3, 4]).scaled(2)
    measured = FakeManilaV2().properties().qubit_property(4)
    assert noise.readout[1] == (measured["prob_meas1_prep0"][0], measured["prob_meas0_prep1"][0])


def test_the_ibm_hook_imports_no_sdk_for_another_vendor():
    code = (
        "import sys, qkcore_ibm as p; assert not (p.qkcore_calibration('weber') or 'qiskit' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("entanglement", ["linear", "full"])
def test_the_model_comes_near_the_vendors_simulator(entanglement, rng):
    fm, X = qk.maps.ZZ(entanglement=entanglement, bandwidth=0.2), rng.uniform(size=(6, 4))
    theirs = qk.FidelityKernel(fm, backend="qiskit.ibm", backend_options={"device": "fake_torino"})(X)
    ours = qk.FidelityKernel(fm, noise={"device": "fake_torino", "n_qubits": 4})(X)
    assert np.linalg.norm(ours - theirs) < 0.2 * np.linalg.norm(qk.FidelityKernel(fm)(X) - theirs)
