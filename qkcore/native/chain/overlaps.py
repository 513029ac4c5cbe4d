"""Squared overlaps of a connected group, by one sweep for each pair of rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import isqrt

from qkcore.backend import Template
from qkcore.native.chain.state import line
from qkcore.native.chain.sweep import LEFT, PAIR, PAIRED, RIGHT, Step, Sweep, packed
from qkcore.native.chain.tables import Effort, Table, effort, tabulate
from qkcore.native.dense import Source
from qkcore.native.device import Array, Device
from qkcore.native.gram import Emit, entries, tiles
from qkcore.native.threads import team, thread_count

_TILE_SIDE = {"cpu": 256, "cuda": 4096}
_ARRAY_BYTES = {"cpu": 2**21, "cuda": 2**31}
_TASK_PRODUCTS = 10**9
"""Short tasks let an interrupt through, and keep the threads level."""
THREADED_PRODUCTS = 2 * 10**7


@dataclass(frozen=True, eq=False)
class Sandwich:
    """Each table of a state, followed by its twin in the conjugate state. They share the final variables."""

    tables: list[Table]
    sweep: Sweep

    @cached_property
    def entries(self) -> int:
        return sum(table.size for table in self.tables)

    @cached_property
    def products(self) -> int:
        return sum(self.sweep.products)

    @cached_property
    def effort(self) -> Effort:
        return effort(self.tables)

    def compiles(self, pairs: float, device: Device) -> bool:
        return device.compiles(pairs * self.products)

    def source(self, n_columns: int, device: Device) -> Source:
        largest = max(1 << len(table.axes) for table in self.tables)
        row = self.entries * device.complex.itemsize
        scratch = self.sweep.pack_bytes() + 20 * row if device.on_host else 0
        return Source(
            lambda angles, _: tabulate(self.tables, angles, device.complex, device),
            row + 16 * n_columns + 64 * largest,
            self.sweep.index_bytes + max(scratch, self.sweep.pair_bytes(device.complex)),
        )

    def gram(
        self, left: Array, right: Array | None, device: Device, scratch: int, emit: Emit
    ) -> Iterator[int]:
        other, steps = left if right is None else right, slice(0, len(self.sweep.steps))
        pairs = left.shape[1] * other.shape[1]
        compiled, scratch = self.compiles(pairs, device), max(scratch - self.sweep.index_bytes, 1)
        row = self.entries * left.itemsize
        if compiled:
            each = self.sweep.pack_bytes() + 20 * row
            wanted = thread_count() if pairs * self.products > THREADED_PRODUCTS else 1
            threads = max(min(wanted, scratch // each), 1)
            room = scratch // threads - self.sweep.pack_bytes()
            side = min(
                room // (6 * row), isqrt(max(room, 0) // 80), isqrt(_TASK_PRODUCTS // self.products) + 16
            )
            side = min(side, max(-(-max(left.shape[1], other.shape[1]) // threads), 16))
        else:
            threads, room = 1, min(scratch, _ARRAY_BYTES[device.name])
            side = isqrt(room // self.sweep.pair_bytes(left.dtype))

        def whole(tile: tuple[slice, slice]) -> int:
            a, b = left[:, tile[0]], other[:, tile[1]]
            upper = right is None and tile[0] == tile[1]
            flipped = b.shape[1] < min(a.shape[1], 32)  # The side with the rows to fill the vectors.
            a, b = (b, a.conj()) if flipped else (a, b.conj())
            start = device.xp.ones((1, b.shape[1]), left.dtype)
            if compiled:
                (end,) = self.sweep.run_compiled(steps, start, a, packed(b), upper)
            else:
                (end,) = self.sweep.run_arrays(steps, start, a, b, device)
            squares = end.real**2
            squares += end.imag**2
            emit(*tile, squares.T if flipped else squares)
            return entries(*tile, right is None)

        side = max(min(side, _TILE_SIDE[device.name]), 1)
        cover = tiles(left.shape[1], None if right is None else other.shape[1], side)
        with team(min(threads, len(cover))) as each_of:
            yield from each_of(whole, cover)


@lru_cache(maxsize=256)
def sandwich(template: Template) -> Sandwich:
    state = line(template, fixed_tail=False)
    final, steps, offset = set(state.last), list[Step](), 0
    holders = Counter(variable for table in state.tables for variable in table.variables)
    for table in state.tables:
        ket, bra = (tuple(2 * v + (twin and v not in final) for v in table.variables) for twin in (0, 1))
        outer = tuple(2 * v for v in table.variables if holders[v] > 1)
        if ket == bra != outer:
            steps += Step(ket, PAIR, offset), Step(outer, PAIRED, 0)
        else:
            steps += Step(ket, LEFT, offset), Step(bra, RIGHT, offset)
        offset += table.size
    return Sandwich(state.tables, Sweep(steps))
