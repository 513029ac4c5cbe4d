"""Sources of dense states, for the code that tiles over rows.

States are kept as planes: a real array `(parts, rows, 2 ** n_qubits)` of the real part and, unless the
circuit is real, the imaginary part.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from qkcore.backend import Template
from qkcore.native import dense_arrays
from qkcore.native.device import Array, Device
from qkcore.native.fusion import fuse
from qkcore.native.program import Program, with_ones
from qkcore.native.threads import spans, thread_count

_BATCH_BYTES = {"cpu": 2**23, "cuda": 2**32}
_SDK_COPIES = 2


@dataclass(frozen=True)
class Source:
    """Turns rows of angles into an array whose second axis is the rows."""

    load: Callable[[np.ndarray, int], Array]
    """Takes the angles, and the scratch bytes that it may use."""
    row_bytes: int
    least_scratch: int

    def batches(self, angles: np.ndarray, budget: int, copies: int = 1) -> Iterator[tuple[slice, Array]]:
        """The rows a batch at a time, leaving room for the caller to keep so many `copies` of each."""
        share = min(budget - self.least_scratch, budget * 3 // 4, max(2**26, 16 * copies * self.row_bytes))
        # One more copy: the caller still holds a batch while the next is loaded.
        for rows in spans(len(angles), share // ((copies + 1) * self.row_bytes)):
            yield rows, self.load(angles[rows], budget - share)


def native_source(template: Template, device: Device) -> Source:
    program = fuse(template)
    size = 2**program.n_qubits
    row_scratch = dense_arrays.COPIES * device.complex.itemsize * size + 16 * template.n_columns + 256

    def load(angles: np.ndarray, scratch: int) -> Array:
        planes = device.xp.empty((program.parts, len(angles), size), device.real)
        padded = with_ones(angles)
        if compiles(program, len(angles), device):
            from qkcore.native import dense_lanes

            dense_lanes.run(program, padded, planes, thread_count(), scratch)
        else:
            for rows in spans(len(angles), min(scratch, _BATCH_BYTES[device.name]) // row_scratch):
                _split(dense_arrays.run(program, padded[rows], device), planes[:, rows])
        return planes

    row_bytes = program.parts * device.real.itemsize * size + 8 * (template.n_columns + 1)
    return Source(load, row_bytes, least_scratch(program.n_qubits, device))


def compiles(program: Program, rows: int, device: Device) -> bool:
    return device.compiles((program.size + 1) * (rows * (2**program.n_qubits + 16) + 2000))


def least_scratch(n_qubits: int, device: Device) -> int:
    """The compiled loops hold a cache line for each amplitude. Only narrower states can take the arrays."""
    per_amplitude = 64 if device.compiles(2**n_qubits) else dense_arrays.COPIES * device.complex.itemsize
    return (per_amplitude << n_qubits) + min(192 << n_qubits, 2**20)


def sdk_source(simulate: Callable[[np.ndarray], np.ndarray], n_qubits: int) -> Source:
    row_bytes = 16 * 2**n_qubits

    def load(angles: np.ndarray, scratch: int) -> Array:
        planes = np.empty((2, len(angles), 2**n_qubits))
        for rows in spans(len(angles), scratch // (_SDK_COPIES * row_bytes)):
            _split(np.asarray(simulate(angles[rows])), planes[:, rows])
        return planes

    return Source(load, row_bytes, 0)


def _split(states: Array, planes: Array) -> None:
    planes[0] = states.real
    if len(planes) == 2:
        planes[1] = states.imag
