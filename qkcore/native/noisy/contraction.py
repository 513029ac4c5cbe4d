"""Contract one network for many rows of angles: a cached tile of rows at a time, on every core."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qkcore.backend import Workspace
from qkcore.native.device import Array, Device
from qkcore.native.noisy.network import MOST_WAVES, UNIT, Block
from qkcore.native.noisy.order import MOST_BITS, best_order
from qkcore.native.noisy.program import Legs, Load, Product, View, assemble, peak_entries
from qkcore.native.program import Wave
from qkcore.native.threads import spans, team, thread_count

THREADED_SECONDS = 1e-3
_TASK_SECONDS = 0.05
_TILE_BYTES = {"cpu": 2**22, "cuda": 2**31}
_ENTRIES_A_BLOCK = 2 * 3**MOST_WAVES + 8 * MOST_WAVES
"""For a row's cosines and sines, and their products."""


@dataclass(frozen=True)
class _Code:
    """Steps whose arrays are on a device."""

    steps: list[Product | tuple[Array, int | None]]
    """A load is its flattened terms, and its place in `waves` unless it is constant."""
    columns: np.ndarray
    rates: np.ndarray
    waves: Array
    """`(MOST_WAVES, loads)` indices of columns and rates. Those that a load lacks are never read."""


class Contraction:
    """A network with its order. Its needs are known at once, and it is compiled when it first runs."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks or [UNIT]
        self._order = best_order(self._blocks)
        self._codes: dict[Device, _Code] = {}
        self.seconds = self._order.seconds if self._order else float(1 << MOST_BITS)
        """An estimate, for one row on one core."""
        self._entries = peak_entries(self._order) if self._order else 3 << MOST_BITS
        self._entries += _ENTRIES_A_BLOCK * sum(bool(block.waves) for block in blocks)

    def row_bytes(self, device: Device) -> int:
        return self._entries * device.real.itemsize

    @cached_property
    def _assembled(self) -> tuple[list[Load | Product], Legs]:
        if self._order is None:
            raise MemoryError("The noisy circuit is far too wide to simulate.")
        return assemble(self._blocks, self._order)

    @property
    def legs(self) -> Legs:
        """The open legs, in the order that costs no transposition."""
        return self._assembled[1]

    def run(
        self,
        angles: np.ndarray,
        legs: Legs,
        device: Device,
        workspace: Workspace,
        emit: Callable[[slice, Array], None],
    ) -> None:
        """Emit rows and their tensors, `(rows or 1, *legs)`, from several threads. They are read-only."""
        code, view, row_bytes = self._code(device), View.of(self.legs, legs), self.row_bytes(device)
        room = max(workspace.memory_bytes // row_bytes, 1)
        wanted = thread_count() if device.on_host and len(angles) * self.seconds > THREADED_SECONDS else 1
        threads = min(wanted, room, len(angles))
        tile = min(room // threads, max(_TILE_BYTES[device.name] // row_bytes, 1))
        tasks = spans(
            len(angles), min(max(tile, int(_TASK_SECONDS / self.seconds)), -(-len(angles) // threads))
        )

        def work(task: slice) -> float:
            for rows in spans(task.stop, tile, task.start):
                emit(rows, view(_execute(code, angles[rows], device)))
            return (task.stop - task.start) / len(angles)

        # With one large state at a time, the cores go to BLAS.
        with nullcontext(map) if threads == 1 < wanted else team(threads) as each_of:
            for share in each_of(work, tasks):
                workspace.advance(share)

    def _code(self, device: Device) -> _Code:
        if device not in self._codes:
            steps: list[Product | tuple[Array, int | None]] = []
            numbers: dict[Wave, int] = {}
            waves: list[list[int]] = []
            for step in self._assembled[0]:
                if isinstance(step, Product):
                    steps.append(step)
                    continue
                terms = device.xp.asarray(step.terms.reshape(len(step.terms), -1), device.real, order="C")
                steps.append((terms, len(waves) if step.waves else None))
                if step.waves:
                    own = [numbers.setdefault(wave, len(numbers)) for wave in step.waves]
                    waves.append(own + [0] * (MOST_WAVES - len(own)))
            self._codes[device] = _Code(
                steps,
                np.array([column for column, _ in numbers], np.intp),
                np.array([rate for _, rate in numbers], float),
                device.xp.asarray(np.array(waves, np.intp).reshape(-1, MOST_WAVES).T),
            )
        return self._codes[device]


def _execute(code: _Code, angles: np.ndarray, device: Device) -> Array:
    weights = _weights(code, angles, device)
    stack: list[Array] = []
    for step in code.steps:
        if isinstance(step, Product):
            stack[-2:] = [step(*stack[-2:])]
        else:
            terms, place = step
            stack.append(terms if place is None else weights[place, : len(terms)].T @ terms)
    return stack[0]


def _weights(code: _Code, angles: np.ndarray, device: Device) -> Array:
    """The weight of each term of each load, `(loads, 3 ** MOST_WAVES, rows)`."""
    xp = device.xp
    phases = xp.asarray(angles.T[code.columns] * code.rates[:, None])
    table = xp.ones((len(phases), 3, len(angles)), device.real)
    table[:, 1], table[:, 2] = xp.cos(phases), xp.sin(phases)
    weights = table[code.waves[0]]
    for waves in code.waves[1:]:
        weights = table[waves][:, :, None] * weights[:, None]
        weights = weights.reshape(len(waves), 3 * weights.shape[2], len(angles))
    return weights
