"""Amazon Braket for qkcore: the backend `braket.local` and the converter "braket"."""

import sys

from qkcore.backend import BackendSpec, ConverterSpec, hookimpl

_INSTALL = 'pip install ".[braket]" in a clone of qkcore'


def _is_circuit(native: object) -> bool:
    return "braket.circuits" in sys.modules and isinstance(native, sys.modules["braket.circuits"].Circuit)


@hookimpl
def qkcore_backends() -> list[BackendSpec]:
    summary = "Amazon Braket's local simulators"
    return [BackendSpec("braket.local", "qkcore_braket.local:LocalBackend", summary, ("braket",), _INSTALL)]


@hookimpl
def qkcore_converters() -> list[ConverterSpec]:
    return [ConverterSpec("braket", "qkcore_braket.convert", _is_circuit, ("braket",), _INSTALL)]
