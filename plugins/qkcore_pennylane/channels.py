"""The core's noise as `QubitChannel`s, since PennyLane's named channels are slightly inexact."""

from functools import lru_cache

import numpy as np
import pennylane as qml

from qkcore.backend import Channel, Op, Template
from qkcore.circuit import gate_spec


@lru_cache(maxsize=32)
def fused_steps(template: Template) -> list[Op | qml.QubitChannel]:
    """The template, with each channel joined by the constant steps next to it on the same qubits."""
    steps: list[Op | Channel | None] = []
    latest: dict[int, int] = {}
    for op in template.ops:
        for index in sorted({latest[q] for q in op.qubits if q in latest}, reverse=True):
            before = steps[index]
            if before and _can_join(before, op) and all(latest[q] == index for q in before.qubits):
                op, steps[index] = _join(before, op), None
        latest.update(dict.fromkeys(op.qubits, len(steps)))
        steps.append(op)
    return [
        _channel(step, template.n_qubits) if isinstance(step, Channel) else step for step in steps if step
    ]


def _channel(channel: Channel, n_qubits: int) -> qml.QubitChannel:
    """default.mixed uses BLAS only on three wires or more, so a two-qubit channel gets an idle third."""
    spare = [q for q in range(min(n_qubits, 3)) if q not in channel.qubits]
    wires = (*channel.qubits, *spare[: len(channel.qubits) == 2])
    return qml.QubitChannel(list(_kraus(channel, wires)), wires=wires)


def _can_join(first: Op | Channel, second: Op | Channel) -> bool:
    gates = [step for step in (first, second) if isinstance(step, Op)]
    narrow = len({*first.qubits, *second.qubits}) <= 2
    return narrow and len(gates) < 2 and all(gate.column is None for gate in gates)


def _join(first: Op | Channel, second: Op | Channel) -> Channel:
    qubits = tuple(sorted({*first.qubits, *second.qubits}))
    before, after = (_kraus(step, qubits) for step in (first, second))
    products = (after[:, None] @ before).reshape(len(after) * len(before), -1)
    # Only the Gram matrix of the flattened operators matters, and R has the same one in at most d² rows.
    return Channel.of("fused", qubits, np.asarray(np.linalg.qr(products, mode="r")))


def _kraus(step: Op | Channel, qubits: tuple[int, ...]) -> np.ndarray:
    kraus = step.kraus if isinstance(step, Channel) else gate_spec(step.name).matrix(step.fixed)[None]
    return np.array([qml.math.expand_matrix(k, list(step.qubits), list(qubits)) for k in kraus])
