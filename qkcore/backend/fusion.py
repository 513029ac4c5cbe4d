"""Fewer, larger channels, for simulators that pay for each one."""

from collections.abc import Iterable

import numpy as np

from qkcore.backend.template import Op
from qkcore.circuit import Channel, gate_spec


def fuse_channels(ops: Iterable[Op | Channel]) -> list[Op | Channel]:
    """The same evolution, with each channel joined by the constant steps next to it on up to two qubits."""
    steps: list[Op | Channel | None] = []
    latest: dict[int, int] = {}
    for op in ops:
        for index in sorted({latest[q] for q in op.qubits if q in latest}, reverse=True):
            before = steps[index]
            if before and _can_join(before, op) and all(latest[q] == index for q in before.qubits):
                op, steps[index] = _join(before, op), None
        latest.update(dict.fromkeys(op.qubits, len(steps)))
        steps.append(op)
    return [step for step in steps if step]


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
    """A step's operators on `qubits`: its own, in either order, or those and one more."""
    kraus = step.kraus if isinstance(step, Channel) else gate_spec(step.name).matrix(step.fixed)[None]
    if len(step.qubits) < len(qubits):
        kraus = np.kron(kraus, np.eye(2))
    swapped = [0, 2, 1, 3]
    return kraus if step.qubits[0] == qubits[0] else kraus[:, swapped][:, :, swapped]
