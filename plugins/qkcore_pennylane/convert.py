"""PennyLane quantum functions in and out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from inspect import Parameter, signature
from itertools import compress, product
from math import prod
from numbers import Integral
from traceback import walk_tb
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.operation import Operator

from qkcore.circuit import Circuit, Expr, Gate
from qkcore.circuit.expr import FUNCTIONS
from qkcore.circuit.limits import MAX_SYMBOL_INDEX, check_gate_count
from qkcore.errors import InputError, TooLargeError, check_count
from qkcore.interop import rebuild
from qkcore_pennylane.gates import CLASSES, operation
from qkcore_pennylane.tracing import argument, untraced

_NAMES = {kind: name for name, kind in CLASSES.items()}


def read(
    native: Any,
    symbol: Callable[[str], Expr],
    n_features: int | None = None,
    n_parameters: int | Sequence[int] | None = None,
) -> Circuit:
    """Trace `f(x)` or `f(x, t)`. `n_parameters` can be a shape, whose entries become t[i] in row order."""
    wires = None
    if isinstance(native, qml.QNode):
        if native.compile_pipeline:
            raise InputError("Cannot convert a QNode's transforms. Pass its plain function, qnode.func.")
        native, wires = native.func, native.device.wires
    arguments = [argument("x", "n_features", _shape("n_features", n_features), symbol)]
    if n_parameters is not None or _required_arguments(native) > 1:
        arguments.append(argument("t", "n_parameters", _shape("n_parameters", n_parameters), symbol))
    try:
        tape = qml.tape.make_qscript(native)(*arguments)
    except Exception as error:
        owners = (frame.f_locals.get("self") for frame, _ in walk_tb(error.__traceback__))
        if failed := [type(owner).__name__ for owner in owners if isinstance(owner, Operator)]:
            raise _refusal(failed[0], error) from error
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"Cannot trace the function as f(x) or f(x, t) ({type(error).__name__}: {error}). If it uses x "
            "or t as a whole, pass n_features= or n_parameters=, and bind other arguments beforehand."
        ) from error
    if not tape.operations:
        raise InputError("The function applies no PennyLane operation. Pass a quantum function or a QNode.")
    places = _places(tape.wires, wires)
    gates = (gate for op in tape.operations for gate in _named_gates(op, places))
    return Circuit(max(places.values()) + 1, gates)


def write(circuit: Circuit) -> Callable[..., None]:
    """A quantum function `f(x)`, or `f(x, t)` if the circuit has trainable parameters."""
    functions = {name: getattr(qml.math, name) for name in FUNCTIONS}
    idle = sorted(set(range(circuit.n_qubits)).difference(*(gate.qubits for gate in circuit)))

    def trainable_map(x: Any, t: Any) -> None:
        values = {"x": x, "t": t}
        angles = iter(rebuild(circuit.angles, lambda kind, i: values[kind][i], functions, "PennyLane"))
        if idle:
            qml.Barrier(idle, only_visual=True)
        for gate in circuit:
            operation(gate.name, gate.qubits, *([] if gate.angle is None else [next(angles)]))

    def feature_map(x: Any) -> None:
        trainable_map(x, ())

    return trainable_map if circuit.n_parameters else feature_map


def _shape(option: str, size: Any) -> list[int] | None:
    if size is None:
        return None
    shape = [check_count(option, length) for length in (size if np.iterable(size) else [size])]
    check_count(option, prod(shape), 1, MAX_SYMBOL_INDEX)
    return shape


def _required_arguments(function: Callable[..., Any]) -> int:
    parameters = signature(function).parameters.values()
    return sum(p.default is p.empty and p.kind < Parameter.VAR_POSITIONAL for p in parameters)


def _places(used: Sequence[Any], device: Sequence[Any] | None) -> dict[Any, int]:
    """Wires in the device's order, or else by their numbers, or else in order of first use."""
    if device is None and all(isinstance(wire, Integral) and int(wire) >= 0 for wire in used):
        return {wire: int(wire) for wire in used}
    if device is not None and (absent := [wire for wire in used if wire not in device]):
        raise InputError(f"The QNode uses the wires {absent}, which its device lacks. Add them to it.")
    return {wire: index for index, wire in enumerate(device or used)}


def _named_gates(op: Operator, places: Mapping[Any, int]) -> Iterator[Gate]:
    try:
        yield from _gates(op, places)
    except TooLargeError:
        raise
    except Exception as error:
        raise _refusal(op.name, error) from error


def _refusal(name: str, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return InputError(f"Cannot convert PennyLane's {name}. {error}")
    return InputError(
        f"Cannot convert PennyLane's {name} ({str(error) or 'it has no decomposition'}). Remove it, or "
        "replace it by unitary gates with one angle each."
    )


def _gates(op: Operator, places: Mapping[Any, int]) -> Iterator[Gate]:
    qubits = [places[wire] for wire in op.wires]
    if isinstance(op, qml.PauliRot | qml.MultiRZ):
        word = op.hyperparameters.get("pauli_word", "Z" * len(qubits)).lower()
        if turned := [qubit for qubit, letter in zip(qubits, word, strict=True) if letter != "i"]:
            yield Gate("r" + word.replace("i", ""), turned, untraced(op.data[0]))
    elif isinstance(op, qml.Identity):
        yield from (Gate("id", qubit) for qubit in qubits)
    elif type(op) in _NAMES:
        yield Gate(_NAMES[type(op)], qubits, *map(untraced, op.data))
    elif isinstance(op, qml.ops.Adjoint):
        yield from (part for gate in reversed(list(_gates(op.base, places))) for part in gate.inverse())
    elif isinstance(op, qml.ops.Controlled) and isinstance(op.base, qml.RX | qml.RY | qml.RZ):
        yield from _controlled_rotation(next(_gates(op.base, places)), qubits[:-1], op.control_values)
    elif not isinstance(op, qml.GlobalPhase):
        with qml.QueuingManager.stop_recording():
            parts = op.decomposition()
        yield from (gate for part in parts for gate in _gates(part, places))


def _controlled_rotation(gate: Gate, controls: Sequence[int], values: Sequence[bool]) -> Iterator[Gate]:
    """Expand each control's projector, (I ± Z)/2. PennyLane's own decomposition needs the angle's value."""
    assert gate.angle is not None
    check_gate_count(2 ** len(controls))
    for chosen in product((False, True), repeat=len(controls)):
        qubits = list(compress(controls, chosen))
        share = (-1) ** sum(map(bool, compress(values, chosen))) / 2 ** len(controls)
        yield Gate(f"r{'z' * len(qubits)}{gate.name[1:]}", [*qubits, *gate.qubits], share * gate.angle)
