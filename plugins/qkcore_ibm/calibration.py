"""Reads a Qiskit backend's calibration."""

from typing import Any

from qiskit.providers import BackendV2
from qiskit.transpiler import InstructionProperties, QubitProperties

from qkcore.noise.calibration import Calibration, CouplerCalibration, QubitCalibration

_UNKNOWN = InstructionProperties()


def read_calibration(backend: BackendV2) -> Calibration:
    """The target leaves out faulty qubits and couplers. Only `properties` tells the readout errors apart."""
    target = backend.target
    properties = backend.properties() if hasattr(backend, "properties") else None
    pulses: dict[tuple[int], Any] = next((target[name] for name in ("sx", "u2") if name in target), {})
    lifetimes = target.qubit_properties or [QubitProperties()] * target.num_qubits
    qubits: dict[int | str, QubitCalibration] = {}
    for q in range(target.num_qubits):
        if target.instruction_supported("measure", (q,)):
            pulse, mean = pulses.get((q,)) or _UNKNOWN, (target["measure"].get((q,)) or _UNKNOWN).error
            readout = _readout(properties.qubit_property(q) if properties else {}, mean or 0.0)
            qubits[q] = QubitCalibration(
                pulse.error or 0.0, pulse.duration, lifetimes[q].t1, lifetimes[q].t2, readout
            )
    couplers: dict[tuple[int | str, int | str], CouplerCalibration] = {}
    for name in ("cx", "ecr", "cz"):
        for pair, gate in sorted(item for item in target.get(name, {}).items() if item[0]):
            found = CouplerCalibration((gate or _UNKNOWN).error or 0.0, (gate or _UNKNOWN).duration)
            key = (min(pair), max(pair))
            couplers[key] = min(couplers.get(key, found), found, key=lambda coupler: coupler.error)
    return Calibration(backend.name, qubits, couplers)


def _readout(measured: dict[str, Any], mean: float) -> tuple[float, float]:
    up, down = (measured.get(name, [mean])[0] for name in ("prob_meas1_prep0", "prob_meas0_prep1"))
    return up, down
