"""Templates as Cirq circuits on the line qubits 0, 1, …."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import cirq
import numpy as np
import sympy

from qkcore.backend import Channel, Counts, Op, Template, fuse_channels
from qkcore_cirq.channels import FusedChannel

MEASUREMENT_KEY = "m"


def _half_turns(angle: Any) -> Any:
    return angle / (sympy.pi if isinstance(angle, sympy.Basic) else np.pi)


FIXED: dict[str, cirq.Gate] = {
    "id": cirq.I,
    "x": cirq.X,
    "y": cirq.Y,
    "z": cirq.Z,
    "h": cirq.H,
    "s": cirq.S,
    "sdg": cirq.S**-1,
    "t": cirq.T,
    "tdg": cirq.T**-1,
    "sx": cirq.X**0.5,
    "sxdg": cirq.X**-0.5,
    "cx": cirq.CNOT,
    "cy": cirq.ControlledGate(cirq.Y),
    "cz": cirq.CZ,
    "ch": cirq.ControlledGate(cirq.H),
    "swap": cirq.SWAP,
    "iswap": cirq.ISWAP,
    "ccx": cirq.CCX,
    "cswap": cirq.CSWAP,
}
_ANGLED: dict[str, Callable[[Any], cirq.Gate]] = {
    "rx": cirq.rx,
    "ry": cirq.ry,
    "rz": cirq.rz,
    "p": lambda angle: cirq.ZPowGate(exponent=_half_turns(angle)),
    "cp": lambda angle: cirq.CZPowGate(exponent=_half_turns(angle)),
    "rxx": lambda angle: cirq.XXPowGate(exponent=_half_turns(angle), global_shift=-0.5),
    "ryy": lambda angle: cirq.YYPowGate(exponent=_half_turns(angle), global_shift=-0.5),
    "rzz": lambda angle: cirq.ZZPowGate(exponent=_half_turns(angle), global_shift=-0.5),
    "crx": lambda angle: cirq.ControlledGate(cirq.rx(angle)),
    "cry": lambda angle: cirq.ControlledGate(cirq.ry(angle)),
    "crz": lambda angle: cirq.ControlledGate(cirq.rz(angle)),
}
GATES = frozenset({*FIXED, *_ANGLED})


def gate(name: str, angle: Any = None) -> cirq.Gate:
    """One of `GATES`. The angle is a number or a SymPy expression."""
    return FIXED[name] if angle is None else _ANGLED[name](angle)


def line_qubits(indices: Iterable[int]) -> list[cirq.LineQubit]:
    return [cirq.LineQubit(index) for index in indices]


def build(template: Template, columns: Any) -> cirq.Circuit:
    """The circuit, unmeasured, for one row of angles or one SymPy symbol a column.

    Putting numbers into the cached moments is several times quicker than Cirq's resolving of symbols.
    """
    return cirq.Circuit.from_moments(
        *(
            cirq.Moment.from_ops(*fixed, *(gate(op.name, *op.args(columns)).on(*on) for op, on in varying))
            if varying
            else fixed
            for fixed, varying in _moments(template)
        )
    )


def measurement(template: Template) -> cirq.Moment:
    return cirq.Moment(cirq.measure(*line_qubits(template.measured), key=MEASUREMENT_KEY))


def counts(result: cirq.Result) -> Counts:
    """The counts of `measurement`, in the template's order of qubits."""
    digits = np.ascontiguousarray(result.measurements[MEASUREMENT_KEY] + ord("0"), dtype=np.uint8)
    strings, totals = np.unique(digits.view(f"S{digits.shape[1]}"), return_counts=True)
    return dict(zip(strings.astype(str).tolist(), totals.tolist(), strict=True))


@lru_cache(maxsize=32)
def _moments(template: Template) -> list[tuple[cirq.Moment, list[tuple[Op, list[cirq.LineQubit]]]]]:
    """Each moment's fixed operations, and the gates in it that read a column."""
    used = {q for op in template.ops for q in op.qubits}
    idle = [Op("id", (q,)) for q in range(template.n_qubits) if q not in used]  # Else Cirq drops them.
    placed = cirq.Circuit(map(_operation, fuse_channels((*idle, *template.ops))))
    return [
        (
            cirq.Moment(op for op in moment if not op.tags),
            [(op.tags[0], op.qubits) for op in moment if op.tags],  # type: ignore[misc]
        )
        for moment in placed
    ]


def _operation(step: Op | Channel) -> cirq.Operation:
    """A gate that reads a column holds a stand-in symbol, and its `Op` as a tag."""
    qubits = line_qubits(step.qubits)
    if isinstance(step, Channel):
        return FusedChannel(step).on(*qubits)
    if step.column is None:
        return gate(step.name, step.fixed).on(*qubits)
    return gate(step.name, sympy.Symbol("angle")).on(*qubits).with_tags(step)
