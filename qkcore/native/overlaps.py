"""The matrix of squared overlaps, as a product of factors, within a memory budget."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from qkcore.backend import Workspace
from qkcore.native.dense import Source
from qkcore.native.device import Array, Device
from qkcore.native.gram import Gram
from qkcore.native.threads import spans


@dataclass(frozen=True)
class Factor:
    """Some of the qubits: how to get their state for each row, and the overlaps of those states."""

    source: Source
    gram: Gram
    weight: float = 1.0
    """Its cost relative to the other factors, for reporting progress."""
    right: Array | None = None
    """The states of the right rows, if they are loaded already."""


def overlap_matrix(
    factors: Sequence[Factor],
    left: np.ndarray,
    right: np.ndarray | None,
    device: Device,
    workspace: Workspace,
) -> np.ndarray:
    shape = len(left), len(left if right is None else right)
    if not factors:
        workspace.advance(1.0)
        return np.ones(shape)
    out = np.zeros(shape)

    def emit(position: int, top: int, start: int, rows: slice, columns: slice, tile: Array) -> None:
        rows, columns = (
            slice(top + rows.start, top + rows.stop),
            slice(start + columns.start, start + columns.stop),
        )
        tile = device.to_host(tile)
        if position:
            tile = tile * out[rows, columns]
        if position == len(factors) - 1:
            tile.clip(0, 1, out=tile)
            if right is None and rows == columns:
                tile = np.where(np.tri(len(tile), dtype=bool), tile.T, tile)
                np.fill_diagonal(tile, 1)
            elif right is None:
                out[columns, rows] = tile.T
        out[rows, columns] = tile

    total = out.size * sum(factor.weight for factor in factors)
    for position, factor in enumerate(factors):
        for top, start, a, b, scratch in _panels(factor, left, right, workspace.memory_bytes):
            mirrored = 2 if right is None and b is not None else 1
            for entries in factor.gram(a, b, device, scratch, partial(emit, position, top, start)):
                workspace.advance(entries * mirrored * factor.weight / total)
            del a, b
    return out


def _panels(
    factor: Factor, left: np.ndarray, right: np.ndarray | None, budget: int
) -> Iterator[tuple[int, int, Array, Array | None, int]]:
    """Pairs of loaded panels that cover the matrix, with their first row and column and the bytes to spare.

    If the budget holds every row, each is loaded once. Otherwise a large panel stays while small ones
    stream past it, which loads the fewest.
    """
    source = factor.source
    spare = budget - source.row_bytes * (len(left) + (0 if right is None else len(right)))
    if spare >= source.least_scratch:
        loaded = factor.right if right is None or factor.right is not None else source.load(right, spare)
        yield 0, 0, source.load(left, spare), loaded, spare
        return
    scratch = max(source.least_scratch, budget // 8)
    capacity = (budget - scratch) // source.row_bytes
    most_held = capacity - max(capacity // 4, 1)

    if right is not None and len(right) < len(left):
        for columns in spans(len(right), most_held):
            held = source.load(right[columns], scratch)
            for rows in spans(len(left), capacity - held.shape[1]):
                yield rows.start, columns.start, source.load(left[rows], scratch), held, scratch
            del held
        return
    for rows in spans(len(left), most_held):
        held = source.load(left[rows], scratch)
        if right is None:
            yield rows.start, rows.start, held, None, scratch
        others, first = (left, rows.stop) if right is None else (right, 0)
        for columns in spans(len(others), capacity - held.shape[1], first):
            yield rows.start, columns.start, held, source.load(others[columns], scratch), scratch
        del held
