"""The templates on which a backend is checked. Each is built to expose one kind of fault."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qkcore.backend import Capabilities, Channel, Op, Template
from qkcore.circuit import GATES, gate_spec
from qkcore.noise import channels


@dataclass(frozen=True)
class Case:
    template: Template
    angles: np.ndarray


def cases(can: Capabilities) -> Iterator[tuple[str, Case]]:
    """The named cases that fit what a backend declares."""
    for name, ops, n_qubits, measured, rows in _candidates(can):
        if n_qubits <= (can.max_qubits or n_qubits):
            columns = 1 + max(
                (op.column for op in ops if isinstance(op, Op) and op.column is not None), default=-1
            )
            angles = np.random.default_rng(0).uniform(0.6, 2.5, (min(rows, can.max_batch or rows), columns))
            yield (
                name,
                Case(Template(n_qubits, tuple(ops), columns, measured or tuple(range(n_qubits))), angles),
            )


def _candidates(can: Capabilities) -> Iterator[tuple[str, list[Op | Channel], int, tuple[int, ...], int]]:
    flip = Op("ry", (0,), fixed=np.pi)
    yield "bit order", [flip, Op("ry", (1,), 0)], 2, (), 1
    yield "idle qubits", [Op("ry", (1,), 0)], 3, (), 1
    yield "measured qubits", [flip, Op("ry", (1,), 0), Op("ry", (2,), 1)], 3, (2, 0), 1
    yield "no columns", [flip], 2, (), 3
    yield "no gates", [], 1, (), 2
    many = [Op("rz" if column % 2 else "ry", (column // 2 % 2,), column) for column in range(12)]
    yield "batching", [*many, Op("cx", (0, 1)), Op("ry", (0,), 2)], 2, (), 7
    for name in sorted({*GATES, "rxyz"} if can.gates is None else can.gates):
        spec = gate_spec(name)
        qubits = tuple(np.roll(range(spec.n_qubits), 1).tolist())
        gates = (
            [Op(name, qubits, 0), Op(name, qubits[::-1], fixed=0.4)] if spec.has_angle else [Op(name, qubits)]
        )
        yield f"gate {name}", _between_rotations(gates, spec.n_qubits), spec.n_qubits, (), 2
    for label, channel in _channels():
        if len(channel.qubits) <= can.channel_qubits:
            yield f"channel {label}", _between_rotations([Op("cx", (0, 1)), channel], 2), 2, (), 2


def _between_rotations(ops: Sequence[Op | Channel], n_qubits: int) -> list[Op | Channel]:
    """Surround operations with rotations, so that wrong phases show in the probabilities."""
    before = [Op(name, (q,), fixed=0.9 + 0.3 * q) for q in range(n_qubits) for name in ("ry", "rz")]
    return [*before, *ops, *(Op("ry", (q,), 1 + q) for q in range(n_qubits))]


def _channels() -> Iterator[tuple[str, Channel]]:
    for name, kraus in channels.ONE_QUBIT.items():
        yield name, Channel.of(name, (1,), kraus(0.7), 0.7)
    yield (
        "weak amplitude_damping",
        Channel.of("amplitude_damping", (1,), channels.amplitude_damping(1e-8), 1e-8),
    )
    for qubits in ((0,), (1, 0)):
        size = 2 ** len(qubits)
        yield (
            f"depolarizing {len(qubits)}q",
            Channel.of("depolarizing", qubits, channels.depolarizing(0.6, len(qubits)), 0.6),
        )
        isometry = np.linalg.qr(np.random.default_rng(1).normal(size=(3 * size, size, 2)) @ [1, 1j])[0]
        yield f"kraus {len(qubits)}q", Channel.of("kraus", qubits, isometry.reshape(3, size, size))
