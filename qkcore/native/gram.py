"""Squared overlaps between two sets of rows that are in memory, a tile at a time.

With states A + iB, a set against itself takes one general product, P = A·Bᵀ, and one symmetric one,
S = (A+B)(A+B)ᵀ: the real part is S − P − Pᵀ and the imaginary part P − Pᵀ. Two sets take three products.
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import isqrt

from qkcore.native.device import Array, Device
from qkcore.native.threads import spans, team, thread_count

Emit = Callable[[slice, slice, Array], None]
"""Receives rows, columns and their tile, which it may overwrite. Called from several threads."""

Gram = Callable[[Array, Array | None, Device, int, Emit], Iterator[int]]
"""Emits the tiles of `left` against `right`, within some scratch bytes, and yields the entries finished.

Without `right`, it emits those of `left` against itself on and above the diagonal.
"""

_CACHED_SIDE = 256
_LONG_SIDE = 2048
_LONG_SHARE = 1024
"""The amplitudes for each thread from which one large tile is quicker than many small ones."""
_CHUNK = 8192
_FEW_ROWS = 2
"""Against so few rows, a fourth product costs less than adding the parts of the other side."""
_THREADED_ABOVE = 2 * 10**6


def state_gram(left: Array, right: Array | None, device: Device, scratch: int, emit: Emit) -> Iterator[int]:
    """The `Gram` of planes."""
    other = left if right is None else right
    _, rows, size = left.shape
    threads = _threads(device, rows * other.shape[1] * (size + 64) // 8)
    # Long states: the threads share the amplitudes of one large tile. Short ones: each takes small tiles.
    few_tiles = rows * other.shape[1] < 2 * threads * _CACHED_SIDE**2
    sharers = min(threads, 4 * size // _LONG_SHARE)
    long = size >= threads * _LONG_SHARE or (few_tiles and sharers > 1) or not device.on_host
    threads = max(sharers, 1) if long else threads
    room = scratch // (threads * left.itemsize)
    side = max(min(_LONG_SIDE if long else _CACHED_SIDE, isqrt(room // 10)), 1)
    held = min(side, rows) + min(side, other.shape[1])
    chunk = max(min(max(_CHUNK, 2**17 // held) if device.on_host else size, room // (2 * held)), 64)

    def products(tile: tuple[slice, slice], span: slice) -> list[Array]:
        a = left[:, tile[0]]
        b = None if right is None and tile[0] == tile[1] else other[:, tile[1]]
        totals: list[Array] = []
        for part in spans(span.stop, chunk, span.start):
            for i, product in enumerate(_products(a[..., part], None if b is None else b[..., part])):
                if i < len(totals):
                    totals[i] += product
                else:
                    totals.append(product)
        return totals

    def finish(tile: tuple[slice, slice], shares: list[list[Array]], piece: tuple[slice, slice]) -> int:
        rows, columns = (slice(t.start + p.start, t.start + p.stop) for t, p in zip(tile, piece, strict=True))
        emit(rows, columns, _squared(shares, *piece))
        return entries(rows, columns, right is None)

    def whole(tile: tuple[slice, slice]) -> int:
        piece = slice(0, _length(tile[0])), slice(0, _length(tile[1]))
        return finish(tile, [products(tile, slice(0, size))], piece)

    cover = tiles(rows, None if right is None else other.shape[1], side)
    with team(threads if long else min(threads, len(cover))) as each_of:
        if not long or not device.on_host:
            yield from each_of(whole, cover)
            return
        for tile in cover:
            shares = list(each_of(partial(products, tile), spans(size, -(-size // threads))))
            columns = None if right is None and tile[0] == tile[1] else _length(tile[1])
            yield sum(each_of(partial(finish, tile, shares), tiles(_length(tile[0]), columns, _CACHED_SIDE)))
            del shares


def _products(a: Array, b: Array | None) -> Iterator[Array]:
    if len(a) == 1:
        yield a[0] @ (a if b is None else b)[0].T
    elif b is None:
        yield a[0] @ a[1].T
        both = a[0] + a[1]
        yield both @ both.T
    elif min(a.shape[1], b.shape[1]) <= _FEW_ROWS:
        yield from (a[i] @ b[j].T for j in (0, 1) for i in (0, 1))
    else:
        yield a[0] @ b[0].T
        yield a[1] @ b[1].T
        yield (a[0] + a[1]) @ (b[0] - b[1]).T


def _squared(shares: list[list[Array]], rows: slice, columns: slice) -> Array:
    """The squared overlaps, from each thread's share of `_products`."""

    def total(which: int, rows: slice = rows, columns: slice = columns) -> Array:
        first, *rest = (share[which][rows, columns] for share in shares)
        return sum(rest, first)

    first = total(0)
    if len(shares[0]) == 1:
        return first * first
    if len(shares[0]) == 2:
        mirrored = total(0, columns, rows).T.copy()
        real, imaginary = total(1) - first, first - mirrored
        real -= mirrored
    elif len(shares[0]) == 4:
        real, imaginary = first + total(3), total(1) - total(2)
    else:
        second = total(1)
        real, imaginary = first + second, first - second
        imaginary -= total(2)
    real *= real
    imaginary *= imaginary
    real += imaginary
    return real


def bloch_gram(left: Array, right: Array | None, device: Device, scratch: int, emit: Emit) -> Iterator[int]:
    """The `Gram` of product states, given as Bloch vectors `(3 * qubits, rows)`: Π (1 + r·s) / 2."""
    xp, other = device.xp, left if right is None else right
    work = len(left) * left.shape[1] * other.shape[1] // 20
    threads = _threads(device, 4 * work)
    widest = _CACHED_SIDE if device.on_host else _LONG_SIDE
    room = scratch // (threads * left.itemsize)
    side = max(min(widest, isqrt(room // 6), room // (4 * len(left))), 1)

    def whole(tile: tuple[slice, slice]) -> int:
        a, b = xp.ascontiguousarray(left[:, tile[0]]), xp.ascontiguousarray(other[:, tile[1]])
        out = xp.empty((a.shape[1], b.shape[1]), left.dtype)
        if device.compiles(work):
            from qkcore.native import loops

            loops.bloch_products(a, b, out)
        else:
            out[:] = 1
            for q in range(0, len(a), 3):
                out *= (a[q : q + 3].T / 2) @ b[q : q + 3] + 0.5
        emit(*tile, out)
        return entries(*tile, right is None)

    cover = tiles(left.shape[1], None if right is None else other.shape[1], side)
    with team(min(threads, len(cover))) as each_of:
        yield from each_of(whole, cover)


def _threads(device: Device, work: int) -> int:
    return thread_count() if device.on_host and work > _THREADED_ABOVE else 1


def tiles(rows: int, columns: int | None, side: int) -> list[tuple[slice, slice]]:
    """Squares that cover a matrix or, without `columns`, the upper triangle of a symmetric one."""
    down = spans(rows, side)
    if columns is None:
        return [(a, b) for i, a in enumerate(down) for b in down[i:]]
    return [(a, b) for a in down for b in spans(columns, side)]


def _length(span: slice) -> int:
    return span.stop - span.start


def entries(rows: slice, columns: slice, symmetric: bool) -> int:
    return _length(rows) * _length(columns) * (2 if symmetric and rows != columns else 1)
