"""The gates and functions that OpenQASM text can use undefined: those of stdgates.inc and of Braket."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import pi

import numpy as np

from qkcore.circuit import GATES, Expr, Gate, t, x
from qkcore.circuit.expr import FUNCTIONS
from qkcore.circuit.parse import as_expr
from qkcore.interop.angles import euler_gates, rebuild
from qkcore.interop.qasm.modifiers import Phase, Step, controlled

STANDARD_GATES = frozenset(GATES) - {"sxdg", "rxx", "ryy", "rzz", "rzx", "iswap", "ecr"}
"""Those of our gates that stdgates.inc defines."""

STANDARD_FUNCTIONS = ("sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log", "sqrt")


def portable_angles(angles: Sequence[Expr], target: str) -> list[Expr]:
    """The angles in OpenQASM's functions alone."""
    functions = {name: FUNCTIONS[name] for name in STANDARD_FUNCTIONS} | {"abs": lambda a: np.sqrt(a * a)}
    symbols = {"x": x, "t": t}
    return [as_expr(a) for a in rebuild(angles, lambda kind, i: symbols[kind][i], functions, target)]


@dataclass(frozen=True)
class Definition:
    n_qubits: int
    n_angles: int
    body: Callable[..., Sequence[Step]]
    """Takes the qubits, then the angles. Its global phase is exact."""

    def steps(self, qubits: Sequence[int], angles: Sequence[Expr]) -> list[Step]:
        return list(self.body(*qubits, *angles))


def _ours(name: str) -> Definition:
    n = GATES[name].n_qubits
    return Definition(n, int(GATES[name].has_angle), lambda *args: [Gate(name, args[:n], *args[n:])])


def _u(q: int, theta: Expr | float, phi: Expr, lam: Expr) -> list[Step]:
    """With the phase that Qiskit and Braket give it: the top left entry is cos(θ/2)."""
    return [*euler_gates(q, theta, phi, lam), Phase((phi + lam) / 2)]


def _phase_on(bits: str) -> Definition:
    def body(a: int, b: int, angle: Expr) -> list[Step]:
        flips = [Gate("x", [q]) for q, bit in zip((a, b), bits, strict=True) if bit == "0"]
        return [*flips, Gate("cp", [a, b], angle), *flips]

    return Definition(2, 1, body)


def _about_axis(
    name: str, qubits: Sequence[int], axes: Sequence[Expr], angle: Expr | float | None
) -> list[Step]:
    """A gate about X, with each qubit's axis turned towards Y."""
    turns = [Gate("rz", [q], axis) for q, axis in zip(qubits, axes, strict=True)]
    return [*(turn.inverse()[0] for turn in turns), Gate(name, qubits, angle), *turns]


def _pswap(a: int, b: int, angle: Expr) -> list[Step]:
    return [Gate("swap", [a, b]), Gate("rzz", [a, b], angle), Phase(angle / 2)]


_ALIASES = {
    **{"phase": "p", "u1": "p", "cphase": "cp", "cu1": "cp", "CX": "cx"},
    **{"i": "id", "si": "sdg", "ti": "tdg", "v": "sx", "vi": "sxdg", "cnot": "cx", "ccnot": "ccx"},
    **{"phaseshift": "p", "cphaseshift": "cp", "xx": "rxx", "yy": "ryy", "zz": "rzz"},
}
LIBRARY: dict[str, Definition] = {
    **{name: _ours(name) for name in GATES},
    **{alias: _ours(name) for alias, name in _ALIASES.items()},
    **dict.fromkeys(("U", "u", "u3"), Definition(1, 3, _u)),
    "u2": Definition(1, 2, lambda q, phi, lam: _u(q, pi / 2, phi, lam)),
    "cu": Definition(
        2, 4, lambda c, q, a, b, d, gamma: controlled([*_u(q, a, b, d), Phase(gamma)], [c], [1])
    ),
    "gphase": Definition(0, 1, lambda angle: [Phase(angle)]),
    **{f"cphaseshift{bits}": _phase_on(bits) for bits in ("00", "01", "10")},
    "cv": Definition(2, 0, lambda c, q: controlled([Gate("sx", [q])], [c], [1])),
    "xy": Definition(2, 1, lambda a, b, angle: [Gate(name, [a, b], -angle / 2) for name in ("rxx", "ryy")]),
    "pswap": Definition(2, 1, _pswap),
    "prx": Definition(1, 2, lambda q, angle, axis: _about_axis("rx", [q], [axis], angle)),
    "gpi": Definition(1, 1, lambda q, axis: _about_axis("x", [q], [axis], None)),
    "gpi2": Definition(1, 1, lambda q, axis: _about_axis("rx", [q], [axis], pi / 2)),
    "ms": Definition(
        2, 3, lambda a, b, first, second, angle: _about_axis("rxx", [a, b], [first, second], angle)
    ),
}
