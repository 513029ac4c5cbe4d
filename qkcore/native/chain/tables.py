"""Small tables of binary variables, and their values for rows of angles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from qkcore.native.device import Array, Device
from qkcore.native.program import with_ones


@dataclass(frozen=True, eq=False)
class Piece:
    """What one gate, or a few, contribute."""

    variables: tuple[int, ...]
    """In rising order."""
    values: Callable[[Array, Any], Array]
    """From the angles `(columns + 1, rows)` and their namespace to `(2 ** len(variables), rows or 1)`."""
    waves: int = 0
    """How many angles it reads."""


@dataclass(frozen=True, eq=False)
class Table:
    """The product of pieces, summed over those of their variables that are not among its own."""

    variables: tuple[int, ...]
    pieces: tuple[Piece, ...]

    @property
    def size(self) -> int:
        return 1 << len(self.variables)

    @cached_property
    def axes(self) -> list[int]:
        """The variables of all its pieces."""
        return sorted({variable for piece in self.pieces for variable in piece.variables})

    def values(self, angles: Array, xp: Any) -> Array:
        axes, product = self.axes, None
        for piece in sorted(self.pieces, key=lambda piece: (piece.waves > 0, len(piece.variables))):
            factor = piece.values(angles, xp).reshape(*(1 + (v in piece.variables) for v in axes), -1)
            product = factor if product is None else product * factor
        assert product is not None
        if summed := tuple(i for i, variable in enumerate(axes) if variable not in self.variables):
            product = product.sum(axis=summed)
        return product.reshape(self.size, -1)


def tabulate(tables: Sequence[Table], angles: np.ndarray, dtype: np.dtype, device: Device) -> Array:
    """The tables one after the other, `(entries, rows)`."""
    xp = device.xp
    out = xp.empty((sum(table.size for table in tables), len(angles)), dtype)
    padded, start = xp.asarray(with_ones(angles, "F").T), 0
    for table in tables:
        out[start : start + table.size] = table.values(padded, xp)
        start += table.size
    return out


class Effort(NamedTuple):
    """What `tabulate` does for each row."""

    pieces: int
    waves: int
    products: int


def effort(tables: Sequence[Table]) -> Effort:
    pieces = [piece for table in tables for piece in table.pieces]
    products = sum((len(table.pieces) + 1) << len(table.axes) for table in tables)
    return Effort(len(pieces), sum(piece.waves for piece in pieces), products)
