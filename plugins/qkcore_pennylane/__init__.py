"""PennyLane for qkcore: its devices, and quantum functions in and out."""

import sys
from functools import partial
from inspect import isroutine

from qkcore.backend import BackendSpec, ConverterSpec, hookimpl

INSTALL = 'pip install ".[pennylane]" in a clone of qkcore'


@hookimpl
def qkcore_backends() -> list[BackendSpec]:
    factory, summary = "qkcore_pennylane.backend:PennyLaneBackend", "Any installed PennyLane device"
    return [BackendSpec("pennylane", factory, summary, ("pennylane",), INSTALL)]


@hookimpl
def qkcore_converters() -> list[ConverterSpec]:
    return [ConverterSpec("pennylane", "qkcore_pennylane.convert", _is_function, ("pennylane",), INSTALL)]


def _is_function(native: object) -> bool:
    qnode = getattr(sys.modules.get("pennylane"), "QNode", partial)
    return isroutine(native) or isinstance(native, partial | qnode)
