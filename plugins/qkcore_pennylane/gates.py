"""qkcore's gates as PennyLane operations."""

from collections.abc import Sequence
from typing import Any

import pennylane as qml

CLASSES: dict[str, Any] = {
    "id": qml.Identity,
    "x": qml.PauliX,
    "y": qml.PauliY,
    "z": qml.PauliZ,
    "h": qml.Hadamard,
    "s": qml.S,
    "t": qml.T,
    "sx": qml.SX,
    "p": qml.PhaseShift,
    "rx": qml.RX,
    "ry": qml.RY,
    "rz": qml.RZ,
    "rxx": qml.IsingXX,
    "ryy": qml.IsingYY,
    "rzz": qml.IsingZZ,
    "cx": qml.CNOT,
    "cy": qml.CY,
    "cz": qml.CZ,
    "ch": qml.CH,
    "swap": qml.SWAP,
    "iswap": qml.ISWAP,
    "ecr": qml.ECR,
    "cp": qml.ControlledPhaseShift,
    "crx": qml.CRX,
    "cry": qml.CRY,
    "crz": qml.CRZ,
    "ccx": qml.Toffoli,
    "cswap": qml.CSWAP,
}


def operation(name: str, qubits: Sequence[int], *angle: Any) -> qml.operation.Operator:
    if name in CLASSES:
        return CLASSES[name](*angle, wires=qubits)
    if name.endswith("dg"):
        return qml.adjoint(operation(name.removesuffix("dg"), qubits))
    return qml.PauliRot(*angle, name[1:].upper(), wires=qubits)
