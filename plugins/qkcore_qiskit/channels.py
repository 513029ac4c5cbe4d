"""The core's noise channels as Aer instructions."""

from collections.abc import Iterable, Iterator

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Instruction, ParameterVector
from qiskit.quantum_info import Kraus, SuperOp

from qkcore.backend import Channel, Op
from qkcore.circuit import gate_spec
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
    for qubits, run in _runs(ops):
        if not any(isinstance(op, Channel) for op in run):
            append_kraus(circuit, run, columns)
            continue
        total = SuperOp(np.eye(4 ** len(qubits)))
        for op in run:
            kraus = op.kraus if isinstance(op, Channel) else [gate_spec(op.name).matrix(op.fixed)]
            total = total.compose(SuperOp(Kraus(list(kraus))), [qubits.index(q) for q in op.qubits[::-1]])
        circuit.append(Instruction("superop", len(qubits), 0, [total.data]), qubits)


def _runs(ops: Iterable[Op | Channel]) -> Iterator[tuple[list[int], list[Op | Channel]]]:
    """Consecutive constant steps, on no more qubits than the widest of them. Other gates stand alone."""
    qubits: set[int] = set()
    run: list[Op | Channel] = []
    for op in ops:
        alone = isinstance(op, Op) and (op.column is not None or len(op.qubits) > 2)
        if run and (alone or not (qubits.issubset(op.qubits) or qubits.issuperset(op.qubits))):
            yield sorted(qubits), run
            qubits, run = set(), []
        if alone:
            yield list(op.qubits), [op]
        else:
            qubits.update(op.qubits)
            run.append(op)
    if run:
        yield sorted(qubits), run
