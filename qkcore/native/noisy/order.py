"""Choose the order in which to contract a network, from its shape alone.

Time order never holds more than a density matrix. Other orders hold far less where the circuit is shallow,
or where few of its wires are read.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from heapq import heapify, heappop, heappush

from qkcore.native.noisy.network import Block

MOST_BITS = 40
"""No machine holds a tensor of more than 2 to this power entries, so the search stops there."""
FOLDED_BITS = 14
"""Products that read no angle are taken once, and kept, up to this size."""
_CACHED_BITS = 18
_SECONDS_A_PRODUCT, _SECONDS_AN_ENTRY, SECONDS_A_MULTIPLY = 2e-7, 4e-10, 5e-11


@dataclass(frozen=True)
class Order:
    """Tensors are numbered from the blocks on: merge k of two tensors makes tensor `len(blocks) + k`."""

    merges: tuple[tuple[int, int], ...]
    sizes: tuple[int, ...]
    """The most entries that each tensor has."""
    seconds: float
    """An estimate, for one row on one core."""


class _TooWideError(Exception):
    pass


class _Search:
    """A network part-way through its contraction. A tensor is the set of the bits that index it."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.bits = [
            frozenset(2 * leg.name + bit for leg in block.legs for bit in range(1 + (leg.size > 2)))
            for block in blocks
        ]
        self.varies = [bool(block.waves) for block in blocks]
        self.times = list(range(len(blocks)))
        self.places = [min(block.qubits) for block in blocks]
        self.merges: list[tuple[int, int]] = []
        self.seconds, self.widest = _SECONDS_A_PRODUCT, 0
        holders = defaultdict(set)
        for tensor, bits in enumerate(self.bits):
            for bit in bits:
                holders[bit].add(tensor)
        self.neighbours = {
            tensor: frozenset(other for bit in bits for other in holders[bit] if other != tensor)
            for tensor, bits in enumerate(self.bits)
        }

    def branch(self) -> "_Search":
        branch = copy(self)
        vars(branch).update((name, copy(value)) for name, value in vars(self).items())
        return branch

    def merge(self, a: int, b: int) -> int:
        new, bits = len(self.bits), self.bits[a] ^ self.bits[b]
        if len(bits) > MOST_BITS:
            raise _TooWideError
        self.bits.append(bits)
        self.varies.append(self.varies[a] or self.varies[b] or len(bits) > FOLDED_BITS)
        self.times.append(max(self.times[a], self.times[b]))
        self.places.append(min(self.places[a], self.places[b]))
        self.merges.append((a, b))
        self.widest = max(self.widest, len(bits))
        if self.varies[new]:
            entries = sum(1 << len(self.bits[tensor]) for tensor in (a, b, new))
            multiplies = 1 << len(self.bits[a] | self.bits[b])
            self.seconds += _SECONDS_A_PRODUCT + _SECONDS_AN_ENTRY * entries + SECONDS_A_MULTIPLY * multiplies
        self.neighbours[new] = (self.neighbours.pop(a) | self.neighbours.pop(b)) - {a, b}
        for other in self.neighbours[new]:
            self.neighbours[other] = self.neighbours[other] - {a, b} | {new}
        return new

    def sweep(self, tensors: Iterable[int]) -> None:
        """Merge each tensor in turn with what its earlier neighbours have become."""
        passed: set[int] = set()
        for tensor in tensors:
            for other in sorted(self.neighbours[tensor] & passed, key=lambda t: (len(self.bits[t]), t)):
                tensor = self.merge(other, tensor)
            passed.add(tensor)

    def greedy(self, score: Callable[["_Search", int, int], float | None]) -> None:
        """Keep merging the neighbours with the lowest score. Those without a score stay apart."""

        def scored(a: int) -> list[tuple[float, int, int]]:
            pairs = ((score(self, b, a), b) for b in self.neighbours[a] if b < a)
            return [(value, b, a) for value, b in pairs if value is not None]

        heap = [entry for tensor in self.neighbours for entry in scored(tensor)]
        heapify(heap)
        while heap:
            _, a, b = heappop(heap)
            if a in self.neighbours and b in self.neighbours:
                for entry in scored(self.merge(a, b)):
                    heappush(heap, entry)

    def finish(self) -> None:
        self.greedy(_growth)
        while len(self.neighbours) > 1:
            self.merge(*sorted(self.neighbours, key=lambda tensor: len(self.bits[tensor]))[:2])


def _growth(search: _Search, a: int, b: int) -> float:
    first, second = search.bits[a], search.bits[b]
    return (1 << len(first ^ second)) - (1 << len(first)) - (1 << len(second))


def _absorption(search: _Search, a: int, b: int) -> float | None:
    """Only merges that make nothing larger: first those that read no angle, then the smallest."""
    first, second = search.bits[a], search.bits[b]
    if len(first ^ second) > max(len(first), len(second)):
        return None
    return MOST_BITS * (search.varies[a] + search.varies[b]) + len(first | second)


def _in_time(search: _Search, varying_only: bool = False) -> None:
    tensors = (tensor for tensor in search.neighbours if search.varies[tensor] or not varying_only)
    search.sweep(sorted(tensors, key=search.times.__getitem__))


def _across(search: _Search, parts: int) -> None:
    """Qubit by qubit, from the first, or from both ends towards the middle."""
    tensors = sorted(search.neighbours, key=lambda tensor: (search.places[tensor], search.times[tensor]))
    middle = len(tensors) // parts
    search.sweep(tensors[:middle])
    search.sweep(reversed(tensors[middle:]))


_STRATEGIES: tuple[Callable[[_Search], None], ...] = (
    _in_time,
    partial(_in_time, varying_only=True),
    partial(_across, parts=1),
    partial(_across, parts=2),
    _Search.finish,
)


def best_order(blocks: Sequence[Block]) -> Order | None:
    """The quickest of a few orders that hold about as little as any, or None if all are far too wide."""
    plain = _Search(blocks)
    absorbed = plain.branch()
    absorbed.greedy(_absorption)
    found = []
    for search, strategy in ((plain, _in_time), *((absorbed.branch(), each) for each in _STRATEGIES)):
        with suppress(_TooWideError):
            strategy(search)
            search.finish()
            found.append(search)
    if not found:
        return None
    allowed = max(min(search.widest for search in found), _CACHED_BITS)
    best = min((search for search in found if search.widest <= allowed), key=lambda search: search.seconds)
    return Order(tuple(best.merges), tuple(1 << len(bits) for bits in best.bits), best.seconds)
