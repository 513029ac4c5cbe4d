"""Turns a device's calibration into the settings of a noise model."""

from collections.abc import Sequence
from math import exp, inf, prod
from typing import Any

from qkcore.discovery import plugin_manager
from qkcore.errors import InputError, check_count
from qkcore.noise.calibration import Calibration, CouplerCalibration, QubitCalibration
from qkcore.noise.couplers import Coupler
from qkcore.noise.placement import Chip, Qubit
from qkcore.noise.rule import NoiseRule

_ONE_PULSE = ("x", "y", "h", "sx", "sxdg")
_ROTATIONS = ("rx", "ry")
"""The other one-qubit gates are changes of frame about Z, which are free."""


def device_settings(device: object, n_qubits: int | None, qubits: Sequence[Qubit] | None) -> dict[str, Any]:
    calibration = _calibration(device)
    chip = Chip(calibration)
    names = _chosen(calibration, chip, n_qubits, qubits)
    chosen = [calibration.qubits[name] for name in names]
    listed = {frozenset(pair): coupler for pair, coupler in calibration.couplers.items()}
    links = {(a, b): listed[frozenset((names[a], names[b]))] for a, b in chip.couplers(names)}
    # A qubit relaxes for the time of its quickest coupler. Depolarizing noise makes up each one's error.
    times = [
        min((link.time or 0 for pair, link in links.items() if q in pair), default=0)
        for q in range(len(names))
    ]
    return {
        "readout": [qubit.readout for qubit in chosen],
        "rules": [rule for q, qubit in enumerate(chosen) for rule in _rules(q, qubit, times[q])],
        "couplers": [_coupler(pair, link, chosen, times) for pair, link in links.items()],
    }


def _calibration(device: object) -> Calibration:
    found = (
        [device]
        if isinstance(device, Calibration)
        else plugin_manager().hook.qkcore_calibration(device=device)
    )
    if not found:
        what = repr(device) if isinstance(device, str) else f"a {type(device).__name__}"
        raise InputError(
            f"No plugin has a calibration for {what}. Name an IBM, Google or Braket device, such as "
            "'fake_torino', or pass the SDK's device object."
        )
    return found[0]


def _chosen(
    calibration: Calibration, chip: Chip, n_qubits: int | None, qubits: Sequence[Qubit] | None
) -> Sequence[Qubit]:
    if (n_qubits is None) == (qubits is None):
        raise InputError("A device's noise model needs one of n_qubits and qubits, such as n_qubits=4.")
    if qubits is None:
        return chip.best(check_count("n_qubits", n_qubits))
    names = [] if isinstance(qubits, str | int | float) else list(qubits)
    if not names or len(set(map(str, names))) < len(names):
        raise InputError(f"qubits must list distinct qubits of {calibration.name}, not {qubits!r}.")
    working = list(chip.costs)
    for name in names:
        if name not in working:
            raise InputError(
                f"{calibration.name} has no working qubit {name!r}. It has {len(working)}, such as "
                f"{working[:3]}. Choose among those, or give n_qubits."
            )
    return names


def _rules(q: int, qubit: QubitCalibration, coupler_time: float) -> list[NoiseRule]:
    time = qubit.time or 0
    pulse = _depolarizing(_fidelity(qubit.error, 2), _relaxed(qubit, time), 2)
    kinds = (
        (_ONE_PULSE, pulse, time),
        (_ROTATIONS, 1 - (1 - pulse) ** qubit.pulses, qubit.pulses * time),
        (("cx",), 0.0, coupler_time),
    )
    return [
        NoiseRule(gates, [q], strength, optional=True, **relaxation)
        for gates, strength, duration in kinds
        if (relaxation := _relaxation(qubit, duration)) or strength
    ]


def _coupler(
    pair: tuple[int, int], link: CouplerCalibration, qubits: list[QubitCalibration], times: list[float]
) -> Coupler:
    """A cx is the device's own gate and about one pulse on each qubit. A swap is three of those."""
    fidelity = _fidelity(link.error, 4) * prod(_fidelity(qubits[q].error, 2) for q in pair)
    relaxed = prod(_relaxed(qubits[q], times[q]) for q in pair)
    return (
        *pair,
        _depolarizing(fidelity, relaxed, 4),
        1 - (1 - _depolarizing(min(fidelity, relaxed), 1, 4)) ** 3,
    )


def _relaxation(qubit: QubitCalibration, time: float) -> dict[str, Any]:
    """Measured apart, T2 can exceed its bound of 2·T1."""
    if not time or not (qubit.t1 or qubit.t2):
        return {}
    return {"t1": qubit.t1 or None, "t2": min(qubit.t2 or 0, 2 * (qubit.t1 or inf)) or None, "time": time}


def _relaxed(qubit: QubitCalibration, time: float) -> float:
    """The process fidelity of relaxing for that long."""
    t1 = qubit.t1 or inf
    return (1 + exp(-time / t1) + 2 * exp(-time / min(qubit.t2 or inf, 2 * t1))) / 4


def _fidelity(error: float, dimension: int) -> float:
    """The process fidelity of a gate with this average infidelity."""
    return 1 - error * (dimension + 1) / dimension


def _depolarizing(fidelity: float, relaxed: float, dimension: int) -> float:
    """The strength that takes the process fidelity from `relaxed` down to `fidelity`."""
    floor = dimension**-2
    return min((relaxed - fidelity) / (relaxed - floor), 1.0) if relaxed > max(fidelity, floor) else 0.0
