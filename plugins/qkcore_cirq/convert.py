"""Parametrised Cirq circuits to and from `qk.Circuit`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import cirq
import numpy as np
import sympy

from qkcore.circuit import Circuit, Expr, Gate
from qkcore.errors import InputError
from qkcore.interop import from_sympy, to_sympy
from qkcore.interop.qasm.assembly import Assembly
from qkcore.interop.qasm.modifiers import Phase, Step, controlled, one_qubit_unitary
from qkcore_cirq import circuits

_NAMES = {gate: name for name, gate in circuits.FIXED.items()}
_ROTATIONS = {
    cirq.XPowGate: "rx",
    cirq.YPowGate: "ry",
    cirq.ZPowGate: "rz",
    cirq.XXPowGate: "rxx",
    cirq.YYPowGate: "ryy",
    cirq.ZZPowGate: "rzz",
}
_MAX_CHECKED_QUBITS = 6


def read(
    native: cirq.AbstractCircuit, symbol: Callable[[str], Expr], qubit_order: Sequence[cirq.Qid] | None = None
) -> Circuit:
    """Qubits are numbered in Cirq's sorted order, or as `qubit_order` lists them."""
    qubits = sorted(native.all_qubits()) if qubit_order is None else list(qubit_order)
    places = {qubit: index for index, qubit in enumerate(qubits)}
    if len(places) < len(qubits) or not native.all_qubits() <= places.keys():
        raise InputError("qubit_order must list each qubit of the circuit once.")
    if any(qubit.dimension != 2 for qubit in qubits):
        raise InputError("The circuit has qudits, which cannot be converted. Use qubits only.")
    assembly = Assembly()
    for op in _flattened(native.all_operations(), assembly):
        on = [places[qubit] for qubit in op.qubits]
        if isinstance(op.gate, cirq.MeasurementGate) and not op.gate.confusion_map:
            assembly.measure(on)
        else:
            assembly.add(_steps(op.gate or op, on, symbol, under_control=False))
    return assembly.circuit(range(len(qubits)))


def write(circuit: Circuit) -> cirq.Circuit:
    """On line qubits, over the symbols x0, x1, … and t0, t1, …. An idle qubit gets an identity gate."""
    lowered = circuit.lower(circuits.GATES)
    angles = iter(to_sympy(lowered.angles))
    idle = set(range(circuit.n_qubits)).difference(*(gate.qubits for gate in lowered))
    return cirq.Circuit(
        cirq.I.on_each(circuits.line_qubits(sorted(idle))),
        (
            circuits.gate(g.name, None if g.angle is None else next(angles)).on(
                *circuits.line_qubits(g.qubits)
            )
            for g in lowered
        ),
    )


def _flattened(operations: Iterable[cirq.Operation], assembly: Assembly) -> Iterator[cirq.Operation]:
    for op in (op.untagged for op in operations):
        if not isinstance(op, cirq.CircuitOperation):
            yield op
        elif op.repeat_until or cirq.is_parameterized(op.repetitions):
            raise InputError("Cannot convert a CircuitOperation that repeats conditionally. Fix the count.")
        else:
            times = int(op.repetitions)
            assembly.spend(abs(times))
            once = op.replace(repetitions=-1 if times < 0 else 1, repetition_ids=None).mapped_circuit()
            for _ in range(abs(times)):
                yield from _flattened(once.all_operations(), assembly)


def _steps(gate: Any, on: list[int], symbol: Callable[[str], Expr], under_control: bool) -> list[Step]:
    """The gate's steps. Their global phase is right where it can matter, which is `under_control`."""
    if not isinstance(gate, cirq.Gate) or cirq.is_measurement(gate):
        raise _refusal(gate)
    if isinstance(gate, cirq.EigenGate | cirq.IdentityGate | cirq.CSwapGate) and gate in _NAMES:
        return [Gate(_NAMES[gate], on)]
    if isinstance(gate, cirq.ControlledGate):
        n = gate.num_controls()
        inner = _steps(gate.sub_gate, on[n:], symbol, under_control=True)
        return [s for bits in gate.control_values.expand() for s in controlled(inner, on[:n], bits)]
    if isinstance(gate, cirq.GlobalPhaseGate) and not under_control:
        return []
    if isinstance(gate, (*_ROTATIONS, cirq.CZPowGate)):
        return _power_steps(gate, on, symbol)
    if len(on) <= 1 and cirq.has_unitary(gate):
        matrix = cirq.unitary(gate)
        return one_qubit_unitary(on[0], matrix) if on else [Phase(float(np.angle(matrix[0, 0])))]
    qubits: list[cirq.Qid] = [*cirq.LineQubit.range(len(on))]
    parts = cirq.decompose_once(gate.on(*qubits), None)
    if parts is None or not {qubit for part in parts for qubit in part.qubits} <= set(qubits):
        raise _refusal(gate)
    steps = [
        step
        for part in _flattened(parts, Assembly())
        for step in _steps(
            part.gate or part, [on[qubits.index(q)] for q in part.qubits], symbol, under_control
        )
    ]
    return [*steps, *_lost_phase(gate.on(*qubits), cirq.Circuit(parts))] if under_control else steps


def _power_steps(gate: Any, on: list[int], symbol: Callable[[str], Expr]) -> list[Step]:
    """P^e with the global shift s is exp(iπe(s + ½)) exp(−iπeP/2)."""
    angle = from_sympy(gate.exponent * (sympy.pi if cirq.is_parameterized(gate) else np.pi), symbol)
    if isinstance(gate, cirq.CZPowGate):
        name, share = "cp", gate.global_shift
    elif isinstance(gate, cirq.ZPowGate) and gate.global_shift == 0:
        name, share = "p", 0
    else:
        name = next(name for kind, name in _ROTATIONS.items() if isinstance(gate, kind))
        share = gate.global_shift + 0.5
    return [Gate(name, on, angle), *([Phase(share * angle)] if share else [])]


def _lost_phase(op: cirq.Operation, parts: cirq.Circuit) -> list[Step]:
    """Cirq promises its decompositions only up to a global phase, so compare them at a generic point."""
    if len(op.qubits) <= _MAX_CHECKED_QUBITS:
        point = {name: 0.3 + 0.07 * i for i, name in enumerate(sorted(cirq.parameter_names(op)))}
        whole = cirq.unitary(cirq.resolve_parameters(op, point))
        phase = float(np.angle(np.vdot(cirq.resolve_parameters(parts, point).unitary(op.qubits), whole)))
        if abs(phase) < 1e-12:
            return []
        if not point:
            return [Phase(phase)]
    raise InputError(f"Cannot convert a controlled {op.gate}. Write it with controlled rotations.")


def _refusal(gate: Any) -> InputError:
    return InputError(
        f"Cannot convert {type(gate).__name__} ({str(gate)[:60]}): it does not decompose into unitary gates. "
        "Remove it, and give any noise to the kernel as a qk.NoiseModel."
    )
