"""Contract a sequence of tables, some from a left row and some from a right one, for all pairs of rows.

A step multiplies the environment, an array over the variables in use, by a table, and sums the variables
that no later table has.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qkcore.native.device import Array, Device

PACK_BYTES = 128
"""The compiled loop takes right rows in packs of four SIMD vectors."""
_FLUSH_EVERY = 16
_FLOORS = {4: 1e-11, 8: 1e-130}
"""Adding and subtracting this leaves 0 of whatever is too small to be squared without a denormal."""
_CACHED_BYTES = 2**14
_BEFORE, _IN_TABLE, _AFTER = 1, 2, 4

LEFT, RIGHT, PAIR, PAIRED = range(4)
"""A step's table is the left row's, the right row's, or what the step before it made. That is a `PAIR`,
which leaves the environment alone and multiplies the two rows' tables."""


class Step(NamedTuple):
    variables: tuple[int, ...]
    kind: int
    offset: int
    """Where the table starts among a row's entries."""


@dataclass(frozen=True, eq=False)
class Sweep:
    """Its sizes are known at once, and its indices are worked out when it first runs."""

    steps: Sequence[Step]

    @cached_property
    def _patterns(self) -> list[tuple[int, ...]]:
        """For each step, the role of each variable that it meets, in rising order."""
        closes = {variable: i for i, step in enumerate(self.steps) for variable in step.variables}
        held: set[int] = set()
        patterns = []
        for i, (variables, kind, _) in enumerate(self.steps):
            if kind == PAIR:
                patterns.append(tuple(_BEFORE + _IN_TABLE + _AFTER * (closes[v] > i) for v in variables))
                continue
            met = sorted(held.union(variables))
            patterns.append(
                tuple(
                    _BEFORE * (v in held) + _IN_TABLE * (v in variables) + _AFTER * (closes[v] > i)
                    for v in met
                )
            )
            held = {variable for variable in met if closes[variable] > i}
        return patterns

    @cached_property
    def sizes(self) -> list[int]:
        """The entries at the start, and those that each step makes."""
        return [1, *(1 << sum(role >= _AFTER for role in pattern) for pattern in self._patterns)]

    @cached_property
    def products(self) -> list[int]:
        """The multiplications in each step."""
        return [1 << len(pattern) for pattern in self._patterns]

    @cached_property
    def index_bytes(self) -> int:
        return sum(16 << len(pattern) for pattern in set(self._patterns))

    @cached_property
    def _code(self) -> tuple[np.ndarray, np.ndarray]:
        """For each step its kind, offset, first product, outputs and products an output. For each product,
        its entries of the environment and of the table."""
        starts: dict[tuple[int, ...], int] = {}
        count, code = 0, []
        for step, pattern, size in zip(self.steps, self._patterns, self.sizes[1:], strict=True):
            if pattern not in starts:
                starts[pattern], count = count, count + (1 << len(pattern))
            code.append((step.kind, step.offset, starts[pattern], size, (1 << len(pattern)) // size))
        return np.array(code, np.int64), np.concatenate([_operands(pattern) for pattern in starts])

    def pair_bytes(self, dtype: np.dtype) -> int:
        """The scratch that `run_arrays` needs for each pair of rows."""
        return 4 * max(self.products) * dtype.itemsize

    def pack_bytes(self) -> int:
        """The scratch that `run_compiled` needs."""
        return 4 * max(_CACHED_BYTES, 3 * PACK_BYTES * max(self.sizes))

    def run_arrays(self, steps: slice, start: Array, left: Array, right: Array, device: Device) -> Array:
        """From the environment `(size, right rows)` before the steps, that after them for each left row,
        `(size, left rows, right rows)`. `left` and `right` are `(entries, rows)`."""
        code, operands = self._code
        operands, floor = device.xp.asarray(operands), _floor(right)
        environment, tables = start[:, None], {LEFT: left[:, :, None], RIGHT: right[:, None]}
        for i, (kind, offset, first, size, fan) in enumerate(code[steps].tolist(), 1):
            x, y = (operands[first : first + size * fan, k] for k in (0, 1))
            if kind == PAIR:
                made = tables[LEFT][offset:][x] * tables[RIGHT][offset:][y]
            else:
                made = environment[x] * tables[kind][offset:][y]
            if fan > 1:
                made = made.reshape(size, fan, *made.shape[1:]).sum(axis=1)
            if kind == PAIR:
                tables[PAIRED] = made
            else:
                environment = made
            if i % _FLUSH_EVERY == 0:
                environment = environment + floor - floor
        return environment + floor - floor

    def run_compiled(
        self, steps: slice, start: np.ndarray, left: np.ndarray, packs: np.ndarray, upper: bool = False
    ) -> np.ndarray:
        """As `run_arrays`, with the right rows `packed`. If `upper`, pairs below the diagonal may stay 0."""
        from qkcore.native.chain import loops
        from qkcore.native.dense_lanes import aligned

        code, operands = self._code
        sizes = self.sizes[steps.start : steps.stop + 1]
        parts, lanes = start.itemsize // packs.itemsize, packs.shape[-1]
        block = max(_CACHED_BYTES // (2 * parts * PACK_BYTES * max(sizes)), 1)
        work = aligned(((3 * block + 1) * (4 * max(sizes) + 1), *packs.shape[2:]), packs.dtype)
        end = np.zeros((sizes[-1], left.shape[1], start.shape[1]), start.dtype)
        before, after = (a.view(packs.dtype).reshape(*a.shape, parts) for a in (start, end))
        numbers = work.reshape(-1, parts, lanes)
        inputs = code[steps], operands, np.ascontiguousarray(left.T), packs, before
        loops.sweep(*inputs, work, numbers, block, _FLUSH_EVERY, _floor(start), upper, after)
        return end


def packed(right: np.ndarray) -> np.ndarray:
    """`(entries, rows)` as SIMD values, `(packs, 4 * entries, [2,] lanes)`."""
    from qkcore.native.dense_lanes import aligned

    planes = [right.real, right.imag] if right.dtype.kind == "c" else [right]
    width = PACK_BYTES // planes[0].itemsize
    whole, rest = divmod(right.shape[1], width)
    out = aligned((whole + bool(rest), len(right), 4, len(planes), width // 4), planes[0].dtype)
    for part, plane in enumerate(planes):
        into = out[:, :, :, part].transpose(1, 0, 2, 3)
        into[:, :whole] = plane[:, : whole * width].reshape(len(right), whole, 4, width // 4)
        if rest:
            into[:, whole] = np.pad(plane[:, -rest:], [(0, 0), (0, width - rest)]).reshape(-1, 4, width // 4)
    return out.reshape(len(out), -1, *out.shape[3 + (len(planes) == 1) :])


def _floor(like: Array) -> complex:
    return _FLOORS[like.dtype.itemsize // 2] * (1 + 1j) if like.dtype.kind == "c" else _FLOORS[like.itemsize]


def _operands(pattern: tuple[int, ...]) -> np.ndarray:
    """`(products, 2)`, with the products of one output together."""
    roles = np.array(pattern, int)[:, None] & [_BEFORE, _IN_TABLE] > 0
    strides = (roles << (roles[::-1].cumsum(axis=0)[::-1] - roles)).astype(np.uint32)
    operands = np.zeros((1, 2), np.uint32)
    for i in sorted(range(len(pattern)), key=lambda i: (pattern[i] >= _AFTER, -i)):
        operands = np.concatenate([operands, operands + strides[i]])
    return operands
