"""Amazon Braket for qkcore: the backends `braket.local` and `braket.aws`, a converter, and calibrations."""

import sys
from typing import Any

from qkcore.backend import BackendSpec, ConverterSpec, hookimpl
from qkcore.errors import BackendError
from qkcore_braket.names import arn_of

_INSTALL = 'pip install ".[braket]" in a clone of qkcore'
_AWS = BackendSpec(
    "braket.aws", "qkcore_braket.aws:AwsBackend", "Amazon Braket's gate-model devices", ("braket",), _INSTALL
)


def _is_circuit(native: object) -> bool:
    return "braket.circuits" in sys.modules and isinstance(native, sys.modules["braket.circuits"].Circuit)


@hookimpl
def qkcore_backends() -> list[BackendSpec]:
    summary = "Amazon Braket's local simulators"
    local = BackendSpec("braket.local", "qkcore_braket.local:LocalBackend", summary, ("braket",), _INSTALL)
    return [local, _AWS]


@hookimpl
def qkcore_converters() -> list[ConverterSpec]:
    return [ConverterSpec("braket", "qkcore_braket.convert", _is_circuit, ("braket",), _INSTALL)]


@hookimpl
def qkcore_calibration(device: object) -> Any:
    is_device = "braket.aws" in sys.modules and isinstance(device, sys.modules["braket.aws"].AwsDevice)
    if not is_device and not (isinstance(device, str) and arn_of(device)):
        return None
    try:
        from qkcore_braket.calibration import calibration_of
    except ImportError as error:
        raise BackendError(f"Braket's calibrations need {error.name}. Install it with: {_INSTALL}") from error
    return calibration_of(device)
