"""A Braket QPU's qubits, couplers and errors, from its description."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from statistics import median
from typing import Any

from braket.aws import AwsDevice

from qkcore.errors import InputError
from qkcore.noise.calibration import Calibration, CouplerCalibration, QubitCalibration
from qkcore_braket import service

_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_BENCHMARKS = ("SIMULTANEOUS_RANDOMIZED_BENCHMARKING", "RANDOMIZED_BENCHMARKING")


def calibration_of(device: AwsDevice | str) -> Calibration:
    described = service.device(device) if isinstance(device, str) else device
    found = (
        read(described) if hasattr(getattr(described.properties, "paradigm", None), "connectivity") else None
    )
    if found is None or not any(coupler.error for coupler in found.couplers.values()):
        raise InputError(f"Braket publishes no gate errors for {described.name}. Name a gate-model QPU.")
    return found


def read(device: AwsDevice) -> Calibration:
    """Errors are 0 if the device publishes none. Otherwise a part without a figure is out of use."""
    described = device.properties.dict()
    paradigm, standard = described["paradigm"], described.get("standardized") or {}
    graph = paradigm["connectivity"]["connectivityGraph"]
    if paradigm["connectivity"]["fullyConnected"]:
        pairs = list(combinations(sorted(map(int, graph)) or range(paradigm["qubitCount"]), 2))
    else:
        pairs = sorted({_pair([a, b]) for a, neighbours in graph.items() for b in neighbours})
    names = sorted({qubit for pair in pairs for qubit in pair})
    pulses = 1 if "prx" in map(str.lower, paradigm["nativeGateSet"]) else 2
    if "twoQubitProperties" not in standard:
        qubits, coupler = _uniform(names, standard, described.get("provider") or {}, pulses)
        return Calibration(device.name, qubits, dict.fromkeys(pairs, coupler))
    listed = standard["oneQubitProperties"]
    qubits = {name: _qubit(listed[str(name)], pulses) for name in names if str(name) in listed}
    gates = {
        _pair(edge.split("-")): e["twoQubitGateFidelity"]
        for edge, e in standard["twoQubitProperties"].items()
    }
    couplers: dict[tuple[int | str, int | str], CouplerCalibration] = {
        pair: CouplerCalibration(
            _error([g for g in gates[pair] if g["gateName"].lower() == "cz"] or gates[pair])
        )
        for pair in pairs
        if gates.get(pair) and all(name in qubits for name in pair)
    }
    return Calibration(device.name, qubits, couplers)


def _qubit(entry: Mapping[str, Any], pulses: int) -> QubitCalibration:
    figures = {figure["fidelityType"]["name"]: figure["fidelity"] for figure in entry["oneQubitFidelity"]}
    misread = 1 - figures.get("READOUT", 1)
    return QubitCalibration(
        error=1 - next((figures[name] for name in _BENCHMARKS if name in figures), 1),
        t1=_seconds(entry["T1"]),
        t2=_seconds(entry["T2"]),
        # These two are error rates, although their field is called fidelity.
        readout=(figures.get("READOUT_ERROR_0_TO_1", misread), figures.get("READOUT_ERROR_1_TO_0", misread)),
        pulses=pulses,
    )


def _uniform(
    names: Iterable[int], standard: Mapping[str, Any], provider: Mapping[str, Any], pulses: int
) -> tuple[dict[int | str, QubitCalibration], CouplerCalibration]:
    """An ion trap gives figures for the whole device, in the standard table or in IonQ's own."""
    means, timing = provider.get("fidelity") or {}, provider.get("timing") or {}

    def error(field: str, own: str) -> float:
        return _error(standard.get(field)) or 1 - means.get(own, {}).get("mean", 1)

    def time(field: str, own: str) -> float | None:
        return _seconds(standard.get(field)) or timing.get(own)

    each = standard.get("oneQubitProperties") or {}
    qubits: dict[int | str, QubitCalibration] = {
        name: QubitCalibration(
            _error(each.get(str(name), {}).get("oneQubitFidelity")) or error("singleQubitFidelity", "1Q"),
            time("singleQubitGateDuration", "1Q"),
            time("T1", "T1"),
            time("T2", "T2"),
            (error("readoutFidelity", "spam"), error("readoutFidelity", "spam")),
            pulses,
        )
        for name in names
    }
    return qubits, CouplerCalibration(error("twoQubitGateFidelity", "2Q"), time("twoQubitGateDuration", "2Q"))


def _pair(names: Iterable[str]) -> tuple[int, int]:
    low, high = sorted(map(int, names))
    return low, high


def _error(figures: list[Mapping[str, Any]] | None) -> float:
    return 1 - median(figure["fidelity"] for figure in figures) if figures else 0.0


def _seconds(duration: Mapping[str, Any] | None) -> float | None:
    return duration["value"] * _SECONDS[duration["unit"].lower()] if duration else None
