"""Picks the class behind the backend `cirq` from its options."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

from qkcore.backend import Backend
from qkcore.errors import UnsupportedError, unknown
from qkcore_cirq import GOOGLE_DEVICES, load
from qkcore_cirq.backend import DEVICES


def make_backend(
    device: str | None = None,
    noise_model: Any = None,
    sampler: Any = None,
    target: Any = None,
    qubits: Sequence[int | str] | None = None,
    max_batch: int | None = None,
) -> Backend:
    given = {name: value for name, value in locals().items() if value is not None}
    if sampler is not None:
        kind = load("sampler:SamplerBackend")
    elif device is None or device in DEVICES:
        kind = load("backend:CirqBackend")
    elif device in GOOGLE_DEVICES:
        kind = load("virtual:VirtualMachine")
    elif str(device).startswith("ionq."):
        kind = load("ionq:IonQBackend")
    else:
        raise unknown(
            "Cirq device", device, [*DEVICES, *GOOGLE_DEVICES, "ionq.simulator", "ionq.qpu.forte-1"]
        )
    if extra := sorted(set(given) - set(signature(kind.__init__).parameters)):
        what = "a sampler" if sampler is not None else f"the Cirq device {device or 'auto'!r}"
        raise UnsupportedError(f"The option {extra[0]} does not apply to {what}. Remove it.")
    return kind(**given)
