"""The core's noise as `QubitChannel`s, since PennyLane's named channels are slightly inexact."""

from functools import lru_cache

import numpy as np
import pennylane as qml

from qkcore.backend import Channel, Op, Template, fuse_channels


@lru_cache(maxsize=32)
def fused_steps(template: Template) -> list[Op | qml.QubitChannel]:
    """The template, with each channel joined by the constant steps next to it on the same qubits."""
    steps = fuse_channels(template.ops)
    return [_channel(step, template.n_qubits) if isinstance(step, Channel) else step for step in steps]


def _channel(channel: Channel, n_qubits: int) -> qml.QubitChannel:
    """default.mixed uses BLAS only on three wires or more, so a two-qubit channel gets an idle third."""
    spare = [q for q in range(min(n_qubits, 3)) if q not in channel.qubits]
    wires = (*channel.qubits, *spare[: len(channel.qubits) == 2])
    idle = np.eye(2 ** (len(wires) - len(channel.qubits)))
    return qml.QubitChannel(list(np.kron(channel.kraus, idle)), wires=wires)
