"""The JSON form of a circuit."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from qkcore.circuit.limits import MAX_JSON_CHARACTERS, check_gate_count
from qkcore.errors import InputError, check_count
from qkcore.storage import check_stamp, stamp

VERSION = 1

Record = tuple[str, Sequence[int], str | None]
"""A gate's name, qubits and angle text."""


def write(n_qubits: int, records: Iterable[Record]) -> dict[str, Any]:
    gates = [
        {"name": name, "qubits": list(qubits), **({} if angle is None else {"angle": angle})}
        for name, qubits, angle in records
    ]
    return {**stamp("circuit", VERSION), "n_qubits": n_qubits, "gates": gates}


def read(data: Any) -> tuple[int, list[Record]]:
    check_stamp(data, "circuit", VERSION, "The JSON document")
    if set(data) != {"format", "version", "n_qubits", "gates"} or not isinstance(data["gates"], list):
        raise InputError('A circuit holds just "format", "version", "n_qubits" and a list of "gates".')
    check_gate_count(len(data["gates"]))
    for index, gate in enumerate(data["gates"]):
        if not isinstance(gate, dict) or set(gate) - {"angle"} != {"name", "qubits"}:
            raise InputError(f'Gate {index} must hold just "name", "qubits" and, for a rotation, "angle".')
    return data["n_qubits"], [(gate["name"], gate["qubits"], gate.get("angle")) for gate in data["gates"]]


def dumps(data: dict[str, Any]) -> str:
    return json.dumps(data, indent=1)


def loads(text: str | bytes) -> Any:
    check_count("The length of the circuit's JSON", len(text), 0, MAX_JSON_CHARACTERS)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The circuit is not valid JSON ({error}). Check that the file is whole.") from None
