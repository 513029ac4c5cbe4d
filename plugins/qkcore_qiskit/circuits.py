"""Templates as symbolic Qiskit circuits. Qubit q stays qubit q, and column i is the parameter a[i]."""

from collections.abc import Callable, Iterable

from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import ParameterVector

from qkcore.backend import Op, Template

REGISTER = "bits"

BINDS_WRONGLY = frozenset({"cp", "crx", "cry", "crz"})
"""Aer's batched binding, which Runtime's local mode shares, silently leaves these at angle 0."""


def append_ops(circuit: QuantumCircuit, ops: Iterable[Op], columns: ParameterVector) -> None:
    for op in ops:
        if op.fenced:
            circuit.barrier(*op.qubits)
        getattr(circuit, op.name)(*op.args(columns), *op.qubits)


def template_circuit(template: Template, append: Callable[..., None] = append_ops) -> QuantumCircuit:
    """The template's gates, with a barrier before each fenced one. Another `append` can add channels."""
    circuit = QuantumCircuit(template.n_qubits)
    append(circuit, template.ops, ParameterVector("a", template.n_columns))
    return circuit


def measured(circuit: QuantumCircuit, qubits: tuple[int, ...]) -> QuantumCircuit:
    """A copy that measures into `REGISTER`, so that Qiskit's bit strings list `qubits` left to right."""
    circuit, register = circuit.copy(), ClassicalRegister(len(qubits), REGISTER)
    circuit.add_register(register)
    circuit.measure(qubits[::-1], register)
    return circuit
