"""OpenQASM 3 text to and from `Circuit`. The text is parsed, never executed, and opens no file."""

import re
from collections.abc import Callable

from qkcore.circuit import Circuit, Expr
from qkcore.interop.qasm import syntax
from qkcore.interop.qasm.library import STANDARD_GATES, portable_angles
from qkcore.interop.qasm.reader import Reader


def read(native: str, symbol: Callable[[str], Expr]) -> Circuit:
    program = syntax.parse(native)
    try:
        return Reader(symbol).read(program)
    except RecursionError:
        raise syntax.nested_too_deeply() from None


def write(circuit: Circuit) -> str:
    """In the gates of stdgates.inc, with scalar inputs x0, x1, … and t0, t1, …, which most tools can read."""
    lowered = circuit.lower(STANDARD_GATES)
    angles = (re.sub(r"[][]", "", str(a)) for a in portable_angles(lowered.angles, "OpenQASM 3"))
    lines = [
        "OPENQASM 3.0;",
        'include "stdgates.inc";',
        *(f"input float[64] x{i};" for i in range(circuit.n_features)),
        *(f"input float[64] t{i};" for i in range(circuit.n_parameters)),
        f"qubit[{circuit.n_qubits}] q;",
    ]
    for gate in lowered:
        angle = "" if gate.angle is None else f"({next(angles)})"
        lines.append(f"{gate.name}{angle} {', '.join(f'q[{q}]' for q in gate.qubits)};")
    return "\n".join(lines) + "\n"
