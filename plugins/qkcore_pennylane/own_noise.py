"""PennyLane's own noise models, whose conditions and noise are Python functions of each operation."""

from inspect import getclosurevars, isfunction
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.tape import QuantumScript

from qkcore.errors import UnsupportedError


def check_matches(model: qml.NoiseModel, tape: QuantumScript) -> None:
    on_gates = any(condition(op) for condition in model.model_map for op in tape.operations)
    if not on_gates and not any(condition(m) for condition in model.meas_map for m in tape.measurements):
        raise UnsupportedError(
            "noise_model matches no gate. The circuit, lowered to one-qubit gates and CNOT, has "
            f"{', '.join(sorted({op.name for op in tape.operations}))} on wires up to {max(tape.wires)}. "
            "Correct its conditions, or remove it."
        )


def content(model: qml.NoiseModel) -> list[Any]:
    """What tells one model from another in any process: its text, and what its functions hold."""
    rules = [*model.model_map.items(), *model.meas_map.items()]
    return [repr(model), *(_content(f) for condition, noise in rules for f in (condition.fn, noise))]


def _content(function: Any) -> Any:
    if not isfunction(function):
        return type(function).__name__
    code, outer = function.__code__, getclosurevars(function)
    values = [*code.co_consts, function.__defaults__, *outer.nonlocals.values(), *outer.globals.values()]
    texts = [repr(value.tolist() if isinstance(value, np.ndarray) else value) for value in values]
    return code.co_names, [text for text in texts if "<" not in text]  # Those hold addresses or paths.
