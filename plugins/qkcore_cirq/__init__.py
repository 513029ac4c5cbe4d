"""Cirq for qkcore: the backend `cirq`, the converter "cirq", and Google's calibrations."""

import sys
from pkgutil import resolve_name
from typing import Any

from qkcore.backend import BackendSpec, ConverterSpec, hookimpl
from qkcore.errors import BackendError

GOOGLE_DEVICES = ("rainbow", "weber", "willow_pink")

_INSTALL = 'pip install ".[cirq]" in a clone of qkcore'


def load(path: str) -> Any:
    """Import this plugin's "module:name", or say how to install the SDK that it needs."""
    try:
        return resolve_name(f"qkcore_cirq.{path}")
    except ImportError as error:
        raise BackendError(f"This device needs {error.name}. Install it with: {_INSTALL}") from error


def _is_circuit(native: object) -> bool:
    return "cirq" in sys.modules and isinstance(native, sys.modules["cirq"].AbstractCircuit)


@hookimpl
def qkcore_backends() -> list[BackendSpec]:
    summary = "Cirq's simulators and samplers, qsim, Google's virtual machine and IonQ"
    return [BackendSpec("cirq", "qkcore_cirq.devices:make_backend", summary, ("cirq",), _INSTALL)]


@hookimpl
def qkcore_converters() -> list[ConverterSpec]:
    return [ConverterSpec("cirq", "qkcore_cirq.convert", _is_circuit, ("cirq",), _INSTALL)]


@hookimpl
def qkcore_calibration(device: object) -> Any:
    named = isinstance(device, str) and device in GOOGLE_DEVICES
    if not named and not type(device).__module__.startswith("cirq_google."):
        return None
    return load("google:calibration_of")(device)
