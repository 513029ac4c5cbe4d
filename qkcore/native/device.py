"""Where arrays live, and in which precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qkcore.errors import BackendError, check_choice

Array = Any
"""An array of a device's namespace."""

COMPILE_ABOVE = 500_000
"""Array work, in amplitudes visited, past which the compiled loops repay loading Numba: a few ms."""
_CARD_SHARE = 0.8
"""The rest of a card's free memory is left for cuBLAS and for the pool's fragments."""


@dataclass(frozen=True)
class Device:
    name: str = "cpu"
    precision: str = "double"

    def __post_init__(self) -> None:
        check_choice("device", self.name, ("cpu", "cuda"))
        check_choice("precision", self.precision, ("double", "single"))
        if not self.on_host:
            _check_card()

    @property
    def on_host(self) -> bool:
        return self.name == "cpu"

    @property
    def xp(self) -> Any:
        """The array namespace: NumPy or CuPy."""
        if self.on_host:
            return np
        import cupy

        return cupy

    @property
    def real(self) -> np.dtype:
        return np.dtype(np.float64 if self.precision == "double" else np.float32)

    @property
    def complex(self) -> np.dtype:
        return np.result_type(self.real, np.complex64)

    def to_host(self, array: Array) -> np.ndarray:
        return array if self.on_host else self.xp.asnumpy(array)

    def usable(self, memory_bytes: int) -> int:
        """As much of a budget as the device has room for now. CuPy's pool holds freed arrays for reuse."""
        if self.on_host:
            return memory_bytes
        free = self.xp.cuda.runtime.memGetInfo()[0] + self.xp.get_default_memory_pool().free_bytes()
        return min(memory_bytes, int(_CARD_SHARE * free))

    def compiles(self, work: float) -> bool:
        """Whether to use the Numba loops. It depends on the job alone, so a call repeats bit for bit."""
        return self.on_host and work > COMPILE_ABOVE


def _check_card() -> None:
    try:
        import cupy
    except ImportError as error:
        raise BackendError(
            f'device="cuda" needs CuPy ({error}). In a clone of qkcore, run: pip install ".[gpu]". '
            'Or use device="cpu".'
        ) from error
    try:
        cupy.cuda.runtime.getDeviceCount()  # It raises if there is no card, or no driver.
    except RuntimeError as error:
        raise BackendError(
            f'device="cuda" found no CUDA card ({error}). Check the driver with nvidia-smi, '
            'or use device="cpu".'
        ) from error
