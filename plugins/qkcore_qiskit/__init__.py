"""Qiskit for qkcore: the Aer simulator, and circuits in and out."""

import sys

from qkcore.backend import BackendSpec, ConverterSpec, hookimpl

INSTALL = 'pip install ".[qiskit]" in a clone of qkcore'


@hookimpl
def qkcore_backends() -> list[BackendSpec]:
    summary = "Qiskit Aer: statevectors, density matrices and matrix product states"
    return [BackendSpec("qiskit.aer", "qkcore_qiskit.aer:AerBackend", summary, ("qiskit_aer",), INSTALL)]


@hookimpl
def qkcore_converters() -> list[ConverterSpec]:
    return [ConverterSpec("qiskit", "qkcore_qiskit.convert", _is_circuit, ("qiskit", "sympy"), INSTALL)]


def _is_circuit(native: object) -> bool:
    return isinstance(native, getattr(sys.modules.get("qiskit"), "QuantumCircuit", ()))
