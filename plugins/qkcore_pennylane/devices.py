"""What is known about PennyLane's devices, by name."""

from collections.abc import Mapping
from typing import Any

import pennylane as qml

from qkcore.errors import BackendError, InputError, UnsupportedError, check_choice

PURE, MIXED = "default.qubit", "default.mixed"
LOCAL = (PURE, MIXED, "lightning.qubit", "lightning.gpu", "lightning.kokkos", "reference.qubit")
"""Exact simulators on this machine. Any other device may be hardware that sends a bill."""

_UNUSABLE = {
    "default.clifford": "it approximates rotations by Clifford gates",
    "default.gaussian": "it does not simulate qubits",
    "default.qutrit": "it does not simulate qubits",
    "default.qutrit.mixed": "it does not simulate qubits",
    "default.tensor": "it gives neither probabilities nor samples",
    "null.qubit": "it simulates nothing",
}
_SET_ELSEWHERE = {
    "wires": "they follow from the feature map",
    "shots": "set the kernel's shots",
    "seed": "set the kernel's seed",
    "readout_prob": "set readout in a qk.NoiseModel",
}


def check_device(name: str | None, options: Mapping[str, Any]) -> None:
    if name is not None:
        check_choice("PennyLane device", name, qml.plugin_devices)
    if name in _UNUSABLE:
        raise UnsupportedError(f"{name} cannot compute a kernel: {_UNUSABLE[name]}. Use {PURE}.")
    if not isinstance(options, Mapping):
        raise InputError(f"device_options must be a table of keywords, not a {type(options).__name__}.")
    for option in options:
        if option in _SET_ELSEWHERE:
            raise UnsupportedError(f"Remove {option} from device_options: {_SET_ELSEWHERE[option]}.")


def make_device(name: str, n_qubits: int, options: Mapping[str, Any], seed: int = 0) -> Any:
    """A device with every wire, idle ones too. Without a seed it would draw on NumPy's global state."""
    try:
        return qml.device(name, wires=n_qubits, **options, **({"seed": seed} if name in LOCAL else {}))
    except (TypeError, ValueError, ImportError, qml.exceptions.DeviceError) as error:
        raise BackendError(f"PennyLane cannot make {name} ({error}). Check device_options.") from error
