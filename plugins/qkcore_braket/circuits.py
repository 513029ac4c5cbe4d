"""Templates as Braket circuits."""

from collections.abc import Iterable
from typing import Any

from braket.circuits import Circuit, FreeParameter, Instruction, gates, noises

from qkcore.backend import Channel, Template

OPERATORS: dict[str, Any] = {
    "id": gates.I,
    "x": gates.X,
    "y": gates.Y,
    "z": gates.Z,
    "h": gates.H,
    "s": gates.S,
    "sdg": gates.Si,
    "t": gates.T,
    "tdg": gates.Ti,
    "sx": gates.V,
    "sxdg": gates.Vi,
    "p": gates.PhaseShift,
    "rx": gates.Rx,
    "ry": gates.Ry,
    "rz": gates.Rz,
    "rxx": gates.XX,
    "ryy": gates.YY,
    "rzz": gates.ZZ,
    "cx": gates.CNot,
    "cy": gates.CY,
    "cz": gates.CZ,
    "cp": gates.CPhaseShift,
    "swap": gates.Swap,
    "iswap": gates.ISwap,
    "ecr": gates.ECR,
    "ccx": gates.CCNot,
    "cswap": gates.CSwap,
}
GATES = frozenset(OPERATORS)
"""None needs a control modifier, which not every AWS device takes."""


def build(template: Template) -> Circuit:
    """The circuit, unmeasured, with the free parameter p0, p1, … for each column."""
    columns = [FreeParameter(f"p{column}") for column in range(template.n_columns)]
    instructions = (
        Instruction(
            noises.Kraus(list(op.kraus))
            if isinstance(op, Channel)
            else OPERATORS[op.name](*op.args(columns)),
            op.qubits,
        )
        for op in template.ops
    )
    return on_all_qubits(template.n_qubits, instructions)


def column_of(parameter: FreeParameter) -> int:
    return int(parameter.name.removeprefix("p"))


def on_all_qubits(n_qubits: int, instructions: Iterable[Instruction]) -> Circuit:
    """A circuit with an identity gate on each idle qubit, which Braket would otherwise squeeze out."""
    circuit = Circuit(instructions)
    idle = sorted(set(range(n_qubits)) - set(circuit.qubits))
    return circuit.i(idle) if idle else circuit
