"""Qiskit circuits in and out. Qubit q stays qubit q."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import methodcaller
from typing import Any

from qiskit import QuantumCircuit, transpile
from qiskit.circuit import CircuitInstruction, ControlFlowOp, Operation, ParameterExpression, ParameterVector
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import SparsePauliOp

from qkcore.circuit import GATES, Circuit, Expr, Gate
from qkcore.errors import InputError, TooLargeError
from qkcore.interop import euler_gates, from_sympy, rebuild

_MAX_NESTING = 100
_NO_EFFECT = ("barrier", "delay", "global_phase")
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f: methodcaller(f) for f in ("sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log", "abs")},
    "sqrt": lambda a: a**0.5,
    "sinh": lambda a: (a.exp() - (-a).exp()) / 2,
    "cosh": lambda a: (a.exp() + (-a).exp()) / 2,
    "tanh": lambda a: 1 - 2 / ((2 * a).exp() + 1),
}


def read(native: QuantumCircuit, symbol: Callable[[str], Expr]) -> Circuit:
    for parameter in native.parameters:
        symbol(parameter.name)

    @cache
    def angle(value: Any) -> Expr:
        return from_sympy(value.sympify() if isinstance(value, ParameterExpression) else value, symbol)

    def gates() -> Iterator[Gate]:
        measured: set[int] = set()
        for instruction, qubits in _flatten(native, range(native.num_qubits), ()):
            if instruction.name == "measure":
                measured.update(qubits)
            elif not measured.isdisjoint(qubits):
                raise _refusal(["measure"], "a gate follows it on the same qubit")
            elif instruction.name == "u":
                yield from euler_gates(*qubits, *map(angle, instruction.params))
            else:
                yield Gate(instruction.name, qubits, *map(angle, instruction.params))

    return Circuit(native.num_qubits, gates())


def write(circuit: Circuit) -> QuantumCircuit:
    """A circuit over the parameter vectors x and t."""
    circuit = circuit.lower(GATES)
    vectors = {"x": ParameterVector("x", circuit.n_features), "t": ParameterVector("t", circuit.n_parameters)}
    angles = iter(rebuild(circuit.angles, lambda kind, index: vectors[kind][index], _FUNCTIONS, "Qiskit"))
    native = QuantumCircuit(circuit.n_qubits)
    for gate in circuit:
        getattr(native, gate.name)(*([] if gate.angle is None else [next(angles)]), *gate.qubits)
    return native


def _flatten(
    circuit: QuantumCircuit, places: Sequence[int], within: tuple[str, ...]
) -> Iterator[tuple[CircuitInstruction, list[int]]]:
    """Measurements, u and our own gates, with their qubits. `within` names the enclosing instructions."""
    if len(within) > _MAX_NESTING:
        raise TooLargeError(f"The circuit is nested more than {_MAX_NESTING} deep. Flatten it first.")
    for instruction in circuit.data:
        name, qubits = instruction.name, [places[circuit.find_bit(q).index] for q in instruction.qubits]
        if name == "measure" or (instruction.is_standard_gate() and (name in GATES or name == "u")):
            yield instruction, qubits
        elif name not in _NO_EFFECT:
            path = (*within, name)
            yield from _flatten(_definition(instruction.operation, path), qubits, path)


def _definition(operation: Operation, path: Sequence[str]) -> QuantumCircuit:
    if isinstance(operation, ControlFlowOp) or operation.name == "reset":
        raise _refusal(path, "a feature map is a fixed list of unitary gates")
    if isinstance(operation, PauliEvolutionGate) and not _commutes(operation.operator):
        raise _refusal(path, "its terms do not commute, so its gates, from decompose(), only approximate it")
    try:
        if (definition := getattr(operation, "definition", None)) is not None:
            return definition
        alone = QuantumCircuit(operation.num_qubits, operation.num_clbits)
        alone.append(operation, alone.qubits, alone.clbits)
        return transpile(alone, basis_gates=["u", "cx"], optimization_level=0, qubits_initially_zero=False)
    except (QiskitError, TypeError, ValueError):
        raise _refusal(path, "Qiskit cannot write it as standard gates") from None


def _commutes(operator: Any) -> bool:
    """Whether the terms of a sum commute. Qiskit defines a list of sums as a product of their evolutions."""
    if isinstance(operator, list):
        return all(map(_commutes, operator))
    if not isinstance(operator, SparsePauliOp):
        operator = SparsePauliOp.from_sparse_observable(operator)
    return all(operator.paulis.commutes(pauli).all() for pauli in operator.paulis)


def _refusal(path: Sequence[str], reason: str) -> InputError:
    return InputError(
        f"Cannot convert Qiskit's {' in '.join(reversed(path))}: {reason}. Remove it, or replace it by gates."
    )
