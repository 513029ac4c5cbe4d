"""Cirq for qkcore: the backend `cirq` and the converter "cirq"."""

import sys

from qkcore.backend import BackendSpec, ConverterSpec, hookimpl

_INSTALL = 'pip install ".[cirq]" in a clone of qkcore'


def _is_circuit(native: object) -> bool:
    return "cirq" in sys.modules and isinstance(native, sys.modules["cirq"].AbstractCircuit)


@hookimpl
def qkcore_backends() -> list[BackendSpec]:
    summary = "Cirq's simulators and qsim"
    return [BackendSpec("cirq", "qkcore_cirq.backend:CirqBackend", summary, ("cirq",), _INSTALL)]


@hookimpl
def qkcore_converters() -> list[ConverterSpec]:
    return [ConverterSpec("cirq", "qkcore_cirq.convert", _is_circuit, ("cirq",), _INSTALL)]
