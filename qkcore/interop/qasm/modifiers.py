"""OpenQASM's `ctrl`, `inv` and `pow`, exactly. Converters of SDKs with the same notions use them too.

A control makes a global phase observable, so they work on steps that keep it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import pi

import numpy as np

from qkcore.circuit import Expr, Gate
from qkcore.circuit.gates import GATES
from qkcore.circuit.parse import as_expr
from qkcore.errors import InputError, TooLargeError
from qkcore.interop.angles import matrix_gates

MAX_STEPS = 200_000
"""The most gates to which an imported circuit may expand."""


@dataclass(frozen=True)
class Phase:
    """The factor exp(i · angle)."""

    angle: Expr | float


Step = Gate | Phase

_CONTROLLED = {name[1:]: name for name in GATES if name[0] == "c" and name[1:] in GATES}
_AS_PHASE_GATE = {"z": pi, "s": pi / 2, "sdg": -pi / 2, "t": pi / 4, "tdg": -pi / 4}
_LOST_IN_LOWERING = {"sx": pi / 4, "sxdg": -pi / 4, "ecr": -pi / 4}


def check_steps(count: float) -> None:
    if count > MAX_STEPS:
        raise TooLargeError(
            f"The circuit expands to more than {MAX_STEPS:,} steps. Use fewer repetitions, controls or "
            "nested definitions."
        )


def controlled(steps: Sequence[Step], controls: Sequence[int], bits: Sequence[int]) -> list[Step]:
    """The steps, applied only where each control holds its bit."""
    result = list(steps)
    for control in controls:
        check_steps(len(result) * (8 if len(controls) > 2 else 1))  # Each further control multiplies them.
        inner, result = result, []
        for step in inner:
            result += _with_control(step, control)
            check_steps(len(result))
    flips = [Gate("x", [control]) for control, bit in zip(controls, bits, strict=True) if not bit]
    return [*flips, *result, *flips]


def _with_control(step: Step, control: int) -> list[Step]:
    if isinstance(step, Phase):
        return [Gate("p", [control], step.angle)]
    if step.name in _CONTROLLED:
        return [Gate(_CONTROLLED[step.name], [control, *step.qubits], step.angle)]
    if step.name in _AS_PHASE_GATE:
        return [Gate("cp", [control, *step.qubits], _AS_PHASE_GATE[step.name])]
    parts: list[Step] = list(step.lower({part.name for part in step.spec.lowering}))
    if step.name in _LOST_IN_LOWERING:
        parts.append(Phase(_LOST_IN_LOWERING[step.name]))
    return [gate for part in parts for gate in _with_control(part, control)]


def inverse(steps: Sequence[Step]) -> list[Step]:
    undone = ([Phase(-step.angle)] if isinstance(step, Phase) else step.inverse() for step in reversed(steps))
    return [part for parts in undone for part in parts]


def power(steps: Sequence[Step], exponent: Expr | float, name: str) -> list[Step]:
    """The principal power of the gate `name`, whose eigenphases are taken in (−π, π]."""
    exponent = as_expr(exponent)
    gates = [step for step in steps if isinstance(step, Gate)]
    if exponent.op == "const" and exponent.value % 1 == 0:
        times = int(exponent.value)
        if times != 1 and len(steps) == len(gates) == 1 and gates[0].angle is not None:
            return [Gate(gates[0].name, gates[0].qubits, times * gates[0].angle)]
        check_steps(abs(times) * max(len(steps), 1))
        return (inverse(steps) if times < 0 else list(steps)) * abs(times)
    if len(steps) == len(gates) == 1 and gates[0].name in ("cx", "cy", "cz", "ch", "ccx"):
        *controls, target = gates[0].qubits
        root = power([Gate(gates[0].name[-1], [target])], exponent, name)
        return controlled(root, controls, [1] * len(controls))
    if len(steps) == len(gates) == 1 and gates[0].name in _AS_PHASE_GATE:
        return [Gate("p", gates[0].qubits, _AS_PHASE_GATE[gates[0].name] * exponent)]
    if len(steps) == len(gates) == 1 and gates[0].name in ("x", "y"):
        return [Gate(f"r{gates[0].name}", gates[0].qubits, pi * exponent), Phase(pi / 2 * exponent)]
    qubits = {qubit for gate in gates for qubit in gate.qubits}
    if len(qubits) == 1 and all(s.angle is None or as_expr(s.angle).op == "const" for s in steps):
        return _one_qubit_power(qubits.pop(), _matrix(steps), exponent)
    raise InputError(
        f"Cannot convert {name} to the power {exponent}: only a fixed gate on one target has an exact "
        "fractional power. Scale the gate's angle instead."
    )


def one_qubit_unitary(qubit: int, unitary: np.ndarray) -> list[Step]:
    gates = matrix_gates(qubit, unitary)
    return [*gates, Phase(float(np.angle(np.vdot(_matrix(gates), unitary))))]


def _matrix(steps: Sequence[Step]) -> np.ndarray:
    """Of constant steps on one qubit."""
    total = np.eye(2, dtype=complex)
    for step in steps:
        angle = 0.0 if step.angle is None else as_expr(step.angle).value
        total = np.exp(1j * angle) * total if isinstance(step, Phase) else step.spec.matrix(angle) @ total
    return total


def _one_qubit_power(qubit: int, unitary: np.ndarray, exponent: Expr) -> list[Step]:
    from scipy.linalg import schur

    diagonal, basis = schur(unitary, output="complex")
    values = diagonal.diagonal()
    first, second = np.where(abs(values + 1) < 1e-12, pi, np.angle(values)).tolist()
    turn = matrix_gates(qubit, basis)
    return [*inverse(turn), Gate("p", [qubit], (second - first) * exponent), Phase(first * exponent), *turn]
