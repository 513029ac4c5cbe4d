"""Turn an ordered network into batched matrix products for a stack machine, with few transpositions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from qkcore.native.device import Array
from qkcore.native.noisy.network import MOST_WAVES, Block, Leg
from qkcore.native.noisy.order import FOLDED_BITS, Order
from qkcore.native.program import Wave

Legs = tuple[Leg, ...]

_LEAST_RUN = 16
"""Legs in the middle of a tensor are summed in place if at least so many entries follow them."""
_BLOCK_SIZE = 256


@dataclass(eq=False)
class Load:
    """Push a tensor that is a sum of `terms`, as those of a block."""

    terms: np.ndarray
    waves: list[Wave]


@dataclass(frozen=True)
class View:
    """The legs of a tensor, after its axis of rows, and the order in which they are wanted."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]

    @classmethod
    def of(cls, legs: Legs, wanted: Legs) -> "View":
        return cls((-1, *(leg.size for leg in legs)), (0, *(1 + legs.index(leg) for leg in wanted)))

    def __call__(self, tensor: Array) -> Array:
        tensor = tensor.reshape(self.shape)
        if self._short_runs and isinstance(tensor, np.ndarray) and tensor.flags.c_contiguous:
            # NumPy moves a short run three times as fast when it is one item.
            runs = tensor.view(f"V{self.shape[-1] * tensor.itemsize}")
            return runs.transpose(self.axes).copy().view(tensor.dtype)
        return tensor.transpose(self.axes)

    @cached_property
    def _short_runs(self) -> bool:
        """Whether the last leg stays last, but after another leg than before."""
        last = len(self.axes) - 1
        return last > 2 and self.axes[-1] == last and self.axes[-2] != last - 1


@dataclass(frozen=True)
class Product:
    """Replace the top two tensors by their contraction. The larger is seen as `(before, shared, after)`."""

    large: View
    small: View
    before: int
    shared: int
    after: int

    def __call__(self, large: Array, small: Array) -> Array:
        if self.after == 1:
            large = self.large(large).reshape(-1, self.before, self.shared)
            small = self.small(small).reshape(len(small), self.shared, -1)
            if len(small) == 1:
                return (large.reshape(-1, self.shared) @ small[0]).reshape(len(large), -1)
            return large @ small
        large = self.large(large).reshape(-1, self.before, self.shared, self.after)
        return self.small(small).reshape(len(small), 1, -1, self.shared) @ large


def walk(order: Order) -> Iterator[tuple[int, tuple[int, int] | None]]:
    """Each tensor after the two that make it, if any. The larger comes first, so that few wait at once."""
    first = len(order.sizes) - len(order.merges)
    pending: list[tuple[int, tuple[int, int] | None]] = [(len(order.sizes) - 1, None)]
    while pending:
        tensor, parts = pending.pop()
        if parts or tensor < first:
            yield tensor, parts
        else:
            small, large = sorted(order.merges[tensor - first], key=lambda t: (order.sizes[t], t))
            pending += (tensor, (large, small)), (small, None), (large, None)


def peak_entries(order: Order) -> int:
    """The most entries alive at once, if every operand is copied, and the result too."""
    peak = held = 0
    for tensor, parts in walk(order):
        operands = sum(order.sizes[part] for part in parts or ())
        held += order.sizes[tensor]
        peak = max(peak, held + operands)
        held -= operands
    return max(peak, 2 * held)


def assemble(blocks: Sequence[Block], order: Order) -> tuple[list[Load | Product], Legs]:
    """The steps, and the legs of the tensor that they leave."""
    steps: list[Load | Product] = []
    stack: list[tuple[Legs, Load | None]] = []
    due = _due(blocks, order)
    for tensor, parts in walk(order):
        if parts is None:
            load = Load(blocks[tensor].terms(), blocks[tensor].waves)
            steps.append(load)
            stack.append((blocks[tensor].legs, load))
            continue
        (small, small_load), (large, large_load) = stack.pop(), stack.pop()
        if large_load and small_load and _folds(large_load, small_load, order.sizes[tensor]):
            load, legs = _folded(large_load, large, small_load, small)
            steps[-2:] = [load]
            stack.append((legs, load))
            continue
        own = tuple(leg for leg in small if leg not in large)
        if small_load or _size(large) >= _LEAST_RUN * _size(small):
            # The leg that is summed next goes last, where a ladder of gates finds it beside its partner.
            own = tuple(sorted(own, key=lambda leg: -due.get(leg, len(order.sizes))))
        before, shared, after = _layout(large, small)
        views = (
            _view(large, before + shared + after, large_load),
            _view(small, own + shared if after else shared + own, small_load),
        )
        steps.append(Product(*views, _size(before), _size(shared), _size(after)))
        stack.append((before + own + after, None))
    return steps, stack[0][0]


def _size(legs: Legs) -> int:
    return prod(leg.size for leg in legs)


def _due(blocks: Sequence[Block], order: Order) -> dict[Leg, int]:
    """When each leg is summed."""
    due: dict[Leg, int] = {}
    held: dict[int, set[Leg]] = {}
    for time, (tensor, parts) in enumerate(walk(order)):
        first, second = map(held.pop, parts) if parts else (set(blocks[tensor].legs), set())
        due.update(dict.fromkeys(first & second, time))
        held[tensor] = first ^ second
    return due


def _layout(large: Legs, small: Legs) -> tuple[Legs, Legs, Legs]:
    """The larger tensor's legs before, among and after those that it shares, moved only if need be."""
    shared = tuple(leg for leg in large if leg in small)
    rest = tuple(leg for leg in large if leg not in small)
    start = large.index(shared[0]) if shared else 0
    before, after = large[:start], large[start + len(shared) :]
    if before + after == rest and (not before or not after or _size(after) >= _LEAST_RUN):
        return before, shared, after
    return (rest, shared, ()) if large[-1] in shared else ((), shared, rest)


def _view(legs: Legs, wanted: Legs, load: Load | None) -> View:
    """A tensor that is loaded is put in order once, through its terms."""
    if load is None:
        return View.of(legs, wanted)
    load.terms = View.of(legs, wanted)(load.terms)
    return View((-1, _size(legs)), (0, 1))


def _folds(first: Load, second: Load, size: int) -> bool:
    waves = len(first.waves) + len(second.waves)
    return waves <= MOST_WAVES and size <= (_BLOCK_SIZE if waves else 1 << FOLDED_BITS)


def _folded(first: Load, first_legs: Legs, second: Load, second_legs: Legs) -> tuple[Load, Legs]:
    shared = [leg for leg in first_legs if leg in second_legs]
    axes = [[1 + legs.index(leg) for leg in shared] for legs in (first_legs, second_legs)]
    terms = np.tensordot(first.terms, second.terms, (axes[0], axes[1]))
    terms = np.moveaxis(terms, first.terms.ndim - len(shared), 0)
    legs = tuple(leg for leg in first_legs + second_legs if leg not in shared)
    return Load(terms.reshape(-1, *terms.shape[2:]), first.waves + second.waves), legs
