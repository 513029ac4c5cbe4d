"""Parametrised Braket circuits to and from `qk.Circuit`."""

from collections.abc import Callable

from braket import circuits as braket
from braket.circuits import compiler_directives, measure

from qkcore.circuit import Circuit, Expr
from qkcore.errors import InputError
from qkcore.interop import from_sympy, to_sympy
from qkcore.interop.qasm.assembly import Assembly
from qkcore.interop.qasm.library import LIBRARY, portable_angles
from qkcore.interop.qasm.modifiers import Step, controlled, one_qubit_unitary, power
from qkcore_braket import circuits


def read(native: braket.Circuit, symbol: Callable[[str], Expr]) -> Circuit:
    """The qubits in use are numbered in rising order. Result types and verbatim boxes are dropped."""
    assembly = Assembly()
    for step in native.instructions:
        if isinstance(step.operator, measure.Measure):
            assembly.measure(map(int, step.target))
        elif not isinstance(step.operator, compiler_directives.CompilerDirective):
            steps = power(_steps(step, symbol), step.power, step.operator.name)
            assembly.add(controlled(steps, list(map(int, step.control)), step.control_state.as_tuple))
    return assembly.circuit(sorted(map(int, native.qubits)))


def write(circuit: Circuit) -> braket.Circuit:
    """Over the free parameters x0, x1, … and t0, t1, …. An idle qubit gets an identity gate."""
    lowered = circuit.lower(circuits.GATES)
    angles = map(_parameter, to_sympy(portable_angles(lowered.angles, "Braket")))
    instructions = (
        braket.Instruction(circuits.OPERATORS[g.name](*([] if g.angle is None else [next(angles)])), g.qubits)
        for g in lowered
    )
    return circuits.on_all_qubits(circuit.n_qubits, instructions)


def _parameter(angle: object) -> float | braket.FreeParameterExpression:
    return braket.FreeParameterExpression(angle) if getattr(angle, "free_symbols", None) else float(angle)  # type: ignore[arg-type]


def _steps(step: braket.Instruction, symbol: Callable[[str], Expr]) -> list[Step]:
    operator, targets = step.operator, list(map(int, step.target))
    if isinstance(operator, braket.gates.Unitary) and len(targets) == 1:
        return one_qubit_unitary(targets[0], operator.to_matrix())
    name = operator.name.lower()
    if not isinstance(operator, braket.Gate) or name not in LIBRARY:
        raise InputError(
            f"Cannot convert Braket's {operator.name} on the qubits {targets}. Write it with named gates, "
            "and give any noise to the kernel as a qk.NoiseModel."
        )
    angles = [from_sympy(getattr(p, "expression", p), symbol) for p in getattr(operator, "parameters", ())]
    return LIBRARY[name].steps(targets, angles)
