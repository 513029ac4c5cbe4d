"""Templates as Cirq circuits on a chip's own qubits and gates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import cirq
import numpy as np
import sympy

from qkcore.backend import Op, Template
from qkcore.chips import CZ_FROM, Router, Run, merge_runs
from qkcore_cirq.circuits import MEASUREMENT_KEY

ENTANGLERS = {"cz": cirq.CZ, "sqrt_iswap": cirq.SQRT_ISWAP}


def qubit_name(qubit: cirq.Qid) -> int | str:
    """A line qubit's number, or a grid qubit as Google writes it, such as "4_5"."""
    if isinstance(qubit, cirq.GridQubit):
        return f"{qubit.row}_{qubit.col}"
    return qubit.x if isinstance(qubit, cirq.LineQubit) else str(qubit)


@dataclass(frozen=True, eq=False)
class Target:
    chip: Router
    device: cirq.Device
    entangler: str


@dataclass(frozen=True, eq=False)
class Compiled:
    qubits: tuple[cirq.Qid, ...]
    """Where each of the template's qubits is read."""
    steps: Sequence[Run | Op]
    measured: tuple[int, ...]

    @cached_property
    def circuit(self) -> cirq.Circuit:
        """The measured circuit, over the symbols of `sweep`."""
        return self.assemble(map(self.operation, range(len(self.steps))))

    def operation(self, index: int) -> cirq.Operation:
        step = self.steps[index]
        if isinstance(step, Op):
            return ENTANGLERS[step.name].on(*(self.qubits[q] for q in step.qubits))
        x, z, a = (sympy.Symbol(f"{letter}{index}") for letter in "xza")
        if step.virtual and step.ops:
            return cirq.ZPowGate(exponent=z).on(self.qubits[step.qubit])
        return cirq.PhasedXZGate(x_exponent=x, z_exponent=z, axis_phase_exponent=a).on(
            self.qubits[step.qubit]
        )

    def assemble(self, operations: cirq.OP_TREE) -> cirq.Circuit:
        """Each operation in its earliest moment, then the measurement."""
        measurement = cirq.measure(*(self.qubits[q] for q in self.measured), key=MEASUREMENT_KEY)
        return cirq.Circuit(operations) + cirq.Moment(measurement)

    def sweep(self, angles: np.ndarray) -> cirq.Sweep:
        used, points = cirq.parameter_names(self.circuit), []
        for index, step in enumerate(self.steps):
            if isinstance(step, Run):
                before, tilt, after = step.euler(angles)
                for letter, angle in zip("xza", (tilt, before + after, -before), strict=True):
                    if f"{letter}{index}" in used:
                        exponents = np.broadcast_to(angle / np.pi, len(angles))
                        points.append(cirq.Points(f"{letter}{index}", exponents.tolist()))
        return cirq.Zip(*points)


@lru_cache(maxsize=64)
def compile_for(target: Target, template: Template) -> Compiled:
    """The template on the target's best qubits. It has passed the device's validator."""
    placed = target.chip.place(template)
    steps = merge_runs(placed, _cz_from(target.entangler))
    busy = {q for step in steps for q in (step.qubits if isinstance(step, Op) else [step.qubit])}
    steps += [Run(q, ()) for q in range(len(placed.qubits)) if q not in busy]  # Else Cirq drops the qubit.
    assert target.device.metadata
    named = {qubit_name(qubit): qubit for qubit in target.device.metadata.qubit_set}
    compiled = Compiled(tuple(named[name] for name in placed.qubits), steps, template.measured)
    target.device.validate_circuit(compiled.circuit)
    return compiled


@cache
def _cz_from(entangler: str) -> tuple[Op, ...]:
    if entangler in CZ_FROM:
        return CZ_FROM[entangler]
    a, b = cirq.LineQubit.range(2)
    recipe = []
    for op in cirq.two_qubit_matrix_to_sqrt_iswap_operations(a, b, cirq.unitary(cirq.CZ)):
        qubits = tuple((a, b).index(qubit) for qubit in op.qubits)
        if len(qubits) == 2:
            recipe.append(Op(entangler, qubits))
        else:
            turns = cirq.deconstruct_single_qubit_matrix_into_angles(cirq.unitary(op))
            recipe += [Op(name, qubits, fixed=t) for name, t in zip(("rz", "ry", "rz"), turns, strict=True)]
    return tuple(recipe)
