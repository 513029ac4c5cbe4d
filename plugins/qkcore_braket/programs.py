"""Templates as OpenQASM programs for a device, with a list of values for each input."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from braket.circuits import Circuit, FreeParameter, Instruction, gates
from braket.circuits.serialization import IRType

from qkcore import chips
from qkcore.backend import Op, Template
from qkcore_braket import circuits

_ENTANGLERS = {"cz": "cz", "zz": "rzz", "ms": "rxx", "xx": "rxx"}
Step = tuple[str, tuple[int, ...], tuple[chips.Angle, ...]]
"""The name of a Braket gate, its qubits and its angles."""


@dataclass(frozen=True)
class Program:
    source: str
    inputs: dict[str, list[float]]
    measured: tuple[int, ...]
    """The program's numbers for the template's measured qubits."""


@dataclass(frozen=True)
class Dialect:
    """The native gates that turn one qubit, and that entangle two."""

    drive: str
    entangler: str

    @classmethod
    def of(cls, native: Collection[str]) -> "Dialect | None":
        drive = next((name for name in ("prx", "gpi2", "rx") if name in native), None)
        entangler = next((name for name in _ENTANGLERS if name in native), None)
        if not drive or not entangler or ((drive == "rx" or entangler == "xx") and "rz" not in native):
            return None
        return cls(drive, entangler)


def abstract(template: Template, angles: np.ndarray) -> Program:
    """For Braket's compiler, or a simulator."""
    used = {op.column for op in template.ops if isinstance(op, Op)}
    inputs = {f"p{c}": column for c, column in enumerate(angles.T.tolist()) if c in used}
    return Program(_abstract_source(template), inputs, template.measured)


@lru_cache(maxsize=32)
def _abstract_source(template: Template) -> str:
    return circuits.build(template).measure(range(template.n_qubits)).to_ir(IRType.OPENQASM).source


def verbatim(
    placed: chips.Placed, measured: tuple[int, ...], angles: np.ndarray, dialect: Dialect
) -> Program:
    """Native gates on physical qubits, in a box that no compiler touches."""
    runs = chips.merge_runs(placed, chips.CZ_FROM[_ENTANGLERS[dialect.entangler]])
    pulses = chips.pulses(runs, len(placed.qubits), angles, quarters=dialect.drive != "prx")
    sites = tuple(map(int, placed.qubits))
    inputs: dict[str, list[float]] = {}

    def argument(angle: Any) -> float | str:
        if not np.ndim(angle):
            return float(angle)
        inputs[name := f"p{len(inputs)}"] = angle.tolist()
        return name

    steps = tuple(
        (name, tuple(sites[q] for q in qubits), tuple(map(argument, values)))
        for name, qubits, values in _native(pulses, dialect)
    )
    return Program(_verbatim_source(steps, sites), inputs, tuple(sites[q] for q in measured))


def _native(pulses: list[chips.Pulse], dialect: Dialect) -> Iterator[Step]:
    """rx and xx act about X alone, so rz turns the qubit until the pulse's axis lies there."""
    turned: dict[int, chips.Angle] = {}

    def relative(qubit: int, axis: chips.Angle) -> chips.Angle:
        return (axis - turned.get(qubit, 0.0)) % (2 * np.pi)

    for pulse in pulses:
        name = dialect.drive if len(pulse.qubits) == 1 else dialect.entangler
        axes = tuple(map(relative, pulse.qubits, pulse.axes))
        if name in ("rx", "xx"):
            yield from (
                ("Rz", (q,), (np.pi - (axis + np.pi) % (2 * np.pi),))
                for q, axis in zip(pulse.qubits, axes, strict=True)
            )
            turned.update(zip(pulse.qubits, pulse.axes, strict=True))
        gate, values = _GATES[name]
        yield gate, pulse.qubits, values(pulse.angle, axes)


_GATES: dict[str, tuple[str, Callable[[Any, tuple], tuple]]] = {
    "prx": ("PRx", lambda angle, axes: (angle, *axes)),
    "gpi2": ("GPi2", lambda angle, axes: axes),
    "rx": ("Rx", lambda angle, axes: (angle,)),
    "cz": ("CZ", lambda angle, axes: ()),
    "zz": ("ZZ", lambda angle, axes: (angle,)),
    "xx": ("XX", lambda angle, axes: (angle,)),
    "ms": ("MS", lambda angle, axes: (*axes, angle)),
}


@lru_cache(maxsize=32)
def _verbatim_source(steps: tuple[tuple[str, tuple[int, ...], tuple], ...], sites: tuple[int, ...]) -> str:
    box = Circuit(
        Instruction(
            getattr(gates, name)(*(FreeParameter(v) if isinstance(v, str) else v for v in values)), on
        )
        for name, on, values in steps
    )
    return Circuit().add_verbatim_box(box).measure(sorted(sites)).to_ir(IRType.OPENQASM).source
