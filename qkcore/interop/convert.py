"""`from_native` and `to_native`, over the converters that plugins register."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qkcore.circuit import Circuit, Expr, x
from qkcore.circuit.limits import MAX_JSON_CHARACTERS
from qkcore.discovery import load
from qkcore.errors import InputError, check_choice, check_count
from qkcore.execution import registry
from qkcore.interop.naming import assign_roles


def from_native(native: Any, features: Iterable[Any] | None = None, **options: Any) -> Circuit:
    """Import a parametrised circuit of an SDK, OpenQASM 3 text, or the `Path` of a QASM or JSON file.

    `features` lists, in order, the parameters or parameter vectors that take the data; the rest become
    trainable. By default they are those named x, so that x10 is feature 10, or else all of them.
    """
    if isinstance(native, os.PathLike):
        native = _read(Path(native))
    if isinstance(native, Circuit):
        return native
    specs = registry.converter_specs()
    spec = next((spec for spec in specs.values() if spec.accepts(native)), None)
    if spec is None:
        raise InputError(
            f"Cannot import a {type(native).__name__}. There are converters for: {', '.join(specs)}."
        )
    placeholders: dict[str, Expr] = {}

    def symbol(name: str) -> Expr:
        return placeholders.setdefault(name, x[len(placeholders)])

    circuit = load(spec, spec.module).read(native, symbol, **options)
    return circuit.substitute(x=assign_roles(list(placeholders), features))


def to_native(circuit: Circuit, sdk: str) -> Any:
    """Export to "qiskit", "cirq", "braket", "pennylane", "qasm" or a plugin's converter."""
    specs = registry.converter_specs()
    check_choice("converter", sdk, specs)
    if not isinstance(circuit, Circuit):
        raise InputError("to_native takes a qk.Circuit. For a feature map, pass map.circuit(n_features).")
    return load(specs[sdk], specs[sdk].module).write(circuit)


def _read(path: Path) -> Circuit | str:
    try:
        check_count(f"The size of {path} in bytes", path.stat().st_size, 0, MAX_JSON_CHARACTERS)
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot read {path} as UTF-8 text ({error}). Check the path and encoding."
        ) from None
    return Circuit.from_json(text) if path.suffix.lower() == ".json" else text
