"""The 2N method: cut a network between what two rows touch, so that all pairs are one matrix product.

In the inversion test the halves are a state run forward and an observable run backward. In the swap test
they are one state, and the other state carried through the fixed tail, with the ancilla as its only bond.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from qkcore.backend import Observable, Template, Workspace
from qkcore.native.device import Array, Device
from qkcore.native.noisy.contraction import THREADED_SECONDS, Contraction
from qkcore.native.noisy.network import Block, Leg, network
from qkcore.native.noisy.order import MOST_BITS, SECONDS_A_MULTIPLY
from qkcore.native.threads import spans, team, thread_count

_STREAMED_ROWS, _STREAMED_BYTES = 256, 2**25
_TILE_SIDE = {"cpu": 256, "cuda": 4096}
_SECONDS_A_PAIR = 1e-9


@dataclass(frozen=True)
class Halves:
    """Two contractions with the same open legs. Rows of `held` stay while rows of `streamed` pass by."""

    held: Contraction
    streamed: Contraction
    size: int
    """The entries of a row's half."""

    def least_bytes(self, device: Device) -> int:
        return self._scratch(device) + 2 * self.size * device.real.itemsize

    def ample_bytes(self, shape: tuple[int, int], device: Device) -> int:
        vector = self.size * device.real.itemsize
        rows = shape[0] + min(shape[1], max(_STREAMED_ROWS, _STREAMED_BYTES // vector))
        return rows * vector + max(2 * self._scratch(device), rows * vector // 7)

    def seconds(self, shape: tuple[int, int], device: Device, budget: int) -> float:
        """An estimate for one core, where `shape` counts the held rows and then the streamed."""
        passes = -(-shape[0] // self._panels(shape, device, budget)[0])
        each_streamed = passes * self.streamed.seconds + shape[0] * self._pair_seconds
        return shape[0] * self.held.seconds + shape[1] * each_streamed

    def multiply(
        self, out: np.ndarray, held: np.ndarray, streamed: np.ndarray, device: Device, workspace: Workspace
    ) -> None:
        """Multiply `out[i, j]` by the mean for `held[i]` and `streamed[j]`, which have all columns."""
        shape, legs = (len(held), len(streamed)), self.streamed.legs
        most_held, most_streamed, scratch = self._panels(shape, device, workspace.memory_bytes)
        total = self.seconds(shape, device, workspace.memory_bytes)

        def load(half: Contraction, angles: np.ndarray, panel: Array) -> Array:
            share = len(angles) * half.seconds / total
            inner = Workspace(scratch, lambda done: workspace.advance(done * share))
            half.run(angles, legs, device, inner, panel.__setitem__)
            return panel[: len(angles)].reshape(len(angles), -1)

        def product(into: np.ndarray, a: Array, b: Array, tile: tuple[slice, slice]) -> int:
            into[tile] *= device.to_host(a[tile[0]] @ b[tile[1]].T)
            return into[tile].size

        first, second = (
            device.xp.empty((most, *(leg.size for leg in legs)), device.real)
            for most in (most_held, most_streamed)
        )
        for rows in spans(len(held), most_held):
            a = load(self.held, held[rows], first)
            for columns in spans(len(streamed), most_streamed):
                b = load(self.streamed, streamed[columns], second)
                busy = device.on_host and len(a) * len(b) * self._pair_seconds > THREADED_SECONDS / 2
                threads = thread_count() if busy else 1
                side = max(min(_TILE_SIDE[device.name], int((scratch / (24 * threads)) ** 0.5)), 1)
                across = spans(len(b), min(side, -(-len(b) // threads)))
                tiles = [(down, span) for down in spans(len(a), side) for span in across]
                with team(threads) as each_of:
                    for pairs in each_of(partial(product, out[rows, columns], a, b), tiles):
                        workspace.advance(pairs * self._pair_seconds / total)

    @property
    def _pair_seconds(self) -> float:
        return _SECONDS_A_PAIR + SECONDS_A_MULTIPLY * self.size

    def _scratch(self, device: Device) -> int:
        return max(self.held.row_bytes(device), self.streamed.row_bytes(device))

    def _panels(self, shape: tuple[int, int], device: Device, budget: int) -> tuple[int, int, int]:
        """The most rows to hold and to stream at once, and the bytes that are left to work in."""
        vector = self.size * device.real.itemsize
        room = max((budget - max(self._scratch(device), budget // 8)) // vector, 2)
        held = min(shape[0], room - min(max(room // 4, 1), shape[1]))
        streamed = min(shape[1], room - held, max(_STREAMED_ROWS, _STREAMED_BYTES // vector))
        return held, streamed, max(budget - (held + streamed) * vector, 0)


@lru_cache(maxsize=64)
def halves(template: Template, observable: Observable, streamed: frozenset[int]) -> Halves | None:
    """Cut the `streamed` columns from the rest, or None if far too many wires join them.

    Where there is a choice, what reads no angle goes with the held rows, which are the fewer.
    """
    blocks = network(template, {qubit: (factor,) for qubit, factor in observable}, streamed)
    if (cut := _least_cut(blocks, streamed)) is None:
        return None
    side, wires = cut
    rest = [block for block in blocks if block not in side]
    return Halves(Contraction(rest), Contraction([block for block in blocks if block in side]), 4**wires)


def _least_cut(blocks: Sequence[Block], columns: frozenset[int]) -> tuple[set[Block], int] | None:
    """The smallest side of a minimum cut that holds the readers of `columns` and no other readers, and the
    number of wires that it cuts. It routes paths between the two kinds, one to a wire, until none is left."""
    ends: dict[Leg, list[Block]] = defaultdict(list)
    for block in blocks:
        for leg in block.legs:
            ends[leg].append(block)
    sources = [block for block in blocks if block.waves and block.waves[0][0] in columns]
    flows_from: dict[Leg, Block] = {}
    for wires in range(MOST_BITS // 2):
        came: dict[Block, tuple[Leg, Block] | None] = dict.fromkeys(sources)
        queue = deque(sources)
        while queue and not (queue[0].waves and came[queue[0]]):
            block = queue.popleft()
            for leg in block.legs:
                other = ends[leg][ends[leg][0] is block]
                if other not in came and flows_from.get(leg) is not block:
                    came[other] = leg, block
                    queue.append(other)
        if not queue:
            return set(came), wires
        block = queue[0]
        while step := came[block]:
            leg, block = step
            if flows_from.pop(leg, None) is None:
                flows_from[leg] = block
    return None
