"""IBM Quantum for qkcore: Runtime's Sampler on real and fake devices, and their calibrations."""

import sys
from typing import TYPE_CHECKING

from qkcore.backend import BackendSpec, hookimpl
from qkcore.errors import BackendError

if TYPE_CHECKING:
    from qkcore.noise.calibration import Calibration

_INSTALL = 'pip install ".[ibm]" in a clone of qkcore'


@hookimpl
def qkcore_backends() -> list[BackendSpec]:
    summary = "IBM Quantum through Runtime's Sampler, and its fake devices offline"
    requires = ("qiskit_ibm_runtime", "qiskit_aer")
    return [BackendSpec("qiskit.ibm", "qkcore_ibm.backend:RuntimeBackend", summary, requires, _INSTALL)]


@hookimpl
def qkcore_calibration(device: object) -> "Calibration | None":
    named = isinstance(device, str) and device.lower().startswith(("fake_", "ibm_"))
    if not named and not isinstance(device, getattr(sys.modules.get("qiskit.providers"), "BackendV2", ())):
        return None
    try:
        from qkcore_ibm.devices import open_device
    except ImportError as error:
        raise BackendError(f"IBM's calibrations need {error.name}. Install it with: {_INSTALL}") from error
    return open_device(device).calibration
