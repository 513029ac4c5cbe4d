"""A device's calibration data, in the vendor-neutral form that plugins report. Times are in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class QubitCalibration:
    error: float = 0.0
    """The average infidelity of one pulse, such as sx, with its relaxation."""
    time: float | None = None
    t1: float | None = None
    t2: float | None = None
    readout: tuple[float, float] = (0.0, 0.0)
    """P(read 1 | 0) and P(read 0 | 1)."""
    pulses: int = 2
    """How many pulses a general rotation takes."""


@dataclass(frozen=True)
class CouplerCalibration:
    error: float
    """The average infidelity of the two-qubit gate, with its relaxation."""
    time: float | None = None


@dataclass(frozen=True)
class Calibration:
    """Qubits have the vendor's numbers or names. Each coupler is listed once."""

    name: str
    qubits: Mapping[int | str, QubitCalibration]
    couplers: Mapping[tuple[int | str, int | str], CouplerCalibration]
