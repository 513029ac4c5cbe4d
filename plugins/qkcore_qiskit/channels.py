"""The core's noise channels as Aer instructions."""

from collections.abc import Iterable

from qiskit import QuantumCircuit
from qiskit.circuit import Instruction, ParameterVector

from qkcore.backend import Channel, Op, fuse_channels
from qkcore_qiskit.circuits import append_ops


def append_kraus(circuit: QuantumCircuit, ops: Iterable[Op | Channel], columns: ParameterVector) -> None:
    """Each channel as raw Kraus operators, for trajectories. Aer's named errors drop weak noise."""
    for op in ops:
        if isinstance(op, Channel):
            circuit.append(Instruction("kraus", len(op.qubits), 0, list(op.kraus)), op.qubits[::-1])
        else:
            append_ops(circuit, [op], columns)


def append_fused(circuit: QuantumCircuit, ops: Iterable[Op | Channel], columns: ParameterVector) -> None:
    """Each run of channels and constant gates as one exact superoperator, for density matrices."""
    for op in fuse_channels(ops):
        if isinstance(op, Channel):
            circuit.append(
                Instruction("superop", len(op.qubits), 0, [op.superoperator.conj()]), op.qubits[::-1]
            )
        else:
            append_ops(circuit, [op], columns)
