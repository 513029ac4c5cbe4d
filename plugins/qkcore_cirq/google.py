"""The devices and calibrations that cirq-google bundles."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import cirq
from cirq_google import GoogleNoiseProperties, NoiseModelFromGoogleNoiseProperties
from cirq_google.engine import virtual_engine_factory as factory

from qkcore.chips import Router
from qkcore.noise.calibration import Calibration, CouplerCalibration, QubitCalibration
from qkcore_cirq.compiled import ENTANGLERS, Target, qubit_name

properties = cache(factory.load_device_noise_properties)


def calibration_of(device: object) -> Calibration | None:
    """Of a bundled device's name, or of `GoogleNoiseProperties`."""
    if isinstance(device, str):
        return _calibration(device, properties(device))
    return _calibration("Google device", device) if isinstance(device, GoogleNoiseProperties) else None


@lru_cache(maxsize=16)
def target(name: str, qubits: tuple[int | str, ...] | None) -> Target:
    chip = Router(_calibration(name, properties(name)), qubits)
    return Target(chip, factory.create_device_from_processor_id(name), _entangler(properties(name)))


@lru_cache(maxsize=16)
def noise_model(name: str, qubits: frozenset[cirq.Qid]) -> cirq.NoiseModel:
    """The virtual machine's noise on some qubits. Cirq would search the whole chip's table for each gate."""

    def within(table: Mapping[Any, Any]) -> dict[Any, Any]:
        return {k: v for k, v in table.items() if qubits.issuperset(getattr(k, "qubits", [k]))}

    whole = properties(name)
    tables = ("t1_ns", "tphi_ns", "readout_errors", "gate_pauli_errors", "fsim_errors")
    part: dict[str, Any] = {table: within(getattr(whole, table)) for table in tables}
    return NoiseModelFromGoogleNoiseProperties(replace(whole, **part))


def _entangler(noise: GoogleNoiseProperties) -> str:
    """One that has an error. The older devices accept CZ too, but their noise would pass it by."""
    return "cz" if any(op.gate_type is cirq.CZPowGate for op in noise.gate_pauli_errors) else "sqrt_iswap"


def _calibration(name: str, noise: GoogleNoiseProperties) -> Calibration:
    """Google gives Pauli errors, which are (d + 1) / d times the average infidelity."""
    entangler = _entangler(noise)
    kind, count = type(ENTANGLERS[entangler]), 1 if entangler == "cz" else 2
    errors: dict[Any, float] = {
        (op.gate_type, *op.qubits): error for op, error in noise.gate_pauli_errors.items()
    }
    qubits = {
        qubit_name(q): QubitCalibration(
            error=errors[cirq.PhasedXZGate, q] * 2 / 3,
            time=noise.gate_times_ns[cirq.PhasedXZGate] * 1e-9,
            t1=noise.t1_ns[q] * 1e-9,
            t2=1e-9 / (0.5 / noise.t1_ns[q] + 1 / noise.tphi_ns[q]),
            readout=(float(noise.readout_errors[q][0]), float(noise.readout_errors[q][1])),
            pulses=1,
        )
        for q in noise.qubits
    }
    couplers = {
        (qubit_name(pair[0]), qubit_name(pair[1])): CouplerCalibration(
            count * error * 4 / 5, count * noise.gate_times_ns[kind] * 1e-9
        )
        for (gate, *pair), error in errors.items()
        if gate is kind and pair[0] < pair[1]
    }
    return Calibration(name, qubits, couplers)
