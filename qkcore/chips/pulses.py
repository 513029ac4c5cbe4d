"""Runs as drive pulses, with every turn about Z moved into the phases of later pulses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qkcore.backend import Op
from qkcore.chips.runs import Run

Angle = float | np.ndarray
"""One angle for all rows, or one for each."""

_QUARTER = np.pi / 2


@dataclass(frozen=True)
class Pulse:
    """A rotation of one qubit about an axis in the XY plane, or the entangler on two.

    `axes` are angles from X, in [0, 2π). An entangler has them only if it is rxx.
    """

    qubits: tuple[int, ...]
    angle: Angle
    axes: tuple[Angle, ...]


def pulses(steps: Sequence[Run | Op], n_qubits: int, angles: np.ndarray, quarters: bool) -> list[Pulse]:
    """Pulses that give the steps' distribution of bits. With `quarters`, each rotation is by π/2.

    Every qubit gets one, since services drop a qubit that has no gate.
    """
    frames: list[Angle] = [0.0] * n_qubits
    found: list[Pulse] = []

    def axis(qubit: int, offset: float = 0.0) -> Angle:
        return np.round((offset - frames[qubit]) % (2 * np.pi), 12) % round(2 * np.pi, 12)

    def tilt(qubit: int, angle: Angle) -> None:
        if quarters and (np.ndim(angle) or not np.isclose(angle, _QUARTER, rtol=0)):
            found.append(Pulse((qubit,), _QUARTER, (axis(qubit, -_QUARTER),)))
            frames[qubit] = frames[qubit] + angle
            found.append(Pulse((qubit,), _QUARTER, (axis(qubit, _QUARTER),)))
        else:
            found.append(Pulse((qubit,), _QUARTER if quarters else angle, (axis(qubit),)))

    for step in steps:
        if isinstance(step, Op):
            axes = tuple(map(axis, step.qubits)) if step.name == "rxx" else ()
            found.append(Pulse(step.qubits, _QUARTER, axes))
            continue
        before, angle, after = step.euler(angles)
        frames[step.qubit] = frames[step.qubit] + before
        if not step.virtual:
            tilt(step.qubit, angle if step.fixed_tilt is None else step.fixed_tilt)
        frames[step.qubit] = frames[step.qubit] + after
    for idle in sorted(set(range(n_qubits)).difference(*(pulse.qubits for pulse in found))):
        tilt(idle, 0.0)
    return found
