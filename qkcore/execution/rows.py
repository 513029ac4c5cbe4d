"""Rows of data identified by content, and the layouts in which an experiment runs on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from qkcore.circuit import Circuit
from qkcore.circuit.evaluation import evaluate
from qkcore.execution.experiment import Experiment, state_program
from qkcore.execution.keys import hash_rows

_FEATURE_BITS = 30
_ANGLE_BITS = 20


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows of features. Two that differ only in their last bits, as a scaler leaves them, are one row."""

    values: np.ndarray
    circuit: Circuit

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def angles(self) -> np.ndarray:
        return evaluate(state_program(self.circuit, None).first, self.values)

    @cached_property
    def rounded(self) -> np.ndarray:
        shift = _FEATURE_BITS - np.maximum(np.frexp(self.values)[1], 0)
        return np.ldexp(np.rint(np.ldexp(self.values, shift)), -shift)

    @cached_property
    def ids(self) -> np.ndarray:
        """A 64-bit word for each row. Angles count too, in case the circuit magnifies tiny features."""
        return hash_rows(np.hstack([self.rounded, np.rint(np.ldexp(self.angles, _ANGLE_BITS))]))

    @cached_property
    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the distinct rows in lexicographic order, and each row's place among them."""
        _, positions, places = np.unique(self.ids, return_index=True, return_inverse=True)
        order = np.lexsort(self.rounded[positions].T[::-1])
        return positions[order], np.argsort(order)[places]


@dataclass(frozen=True, eq=False)
class Items:
    """Distinct circuits to run: the positions of their rows, and a key for each that depends on content."""

    first: np.ndarray
    second: np.ndarray
    keys: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Items":
        return Items(self.first[chosen], self.second[chosen], self.keys[chosen])

    def row_ids(self, rows: Rows) -> np.ndarray:
        """The ids of each item's two rows, which add up to its key. A lone row is paired with 0."""
        return np.column_stack([rows.ids[self.first], self.keys - rows.ids[self.first]])

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The position of each key among the items, or −1."""
        return self._index.get_indexer(keys)

    @cached_property
    def _index(self) -> Any:
        from pandas import Index

        return Index(self.keys, copy=False)


@dataclass(frozen=True, eq=False)
class Singles:
    """Each row alone or, if `paired`, with itself."""

    rows: Rows
    paired: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.rows),)

    @property
    def count(self) -> int:
        return len(self.rows.distinct[0])

    @cached_property
    def items(self) -> Items:
        positions = self.rows.distinct[0]
        return Items(positions, positions, self.rows.ids[positions] * np.uint64(1 + self.paired))

    def holds(self, row_ids: np.ndarray) -> np.ndarray:
        """Which of these pairs of row ids are among its items."""
        a, b = row_ids.T
        return np.isin(a, self.rows.ids) & (b == (a if self.paired else 0))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a value for each item to one for each row."""
        return values[self.rows.distinct[1]]

    def gather(self, values: np.ndarray) -> np.ndarray:
        return values[self.rows.distinct[0]]


@dataclass(frozen=True, eq=False)
class Grid:
    """Every pair of one of the first `n_left` rows with one of the rest or, if there is no rest, of all."""

    rows: Rows
    n_left: int
    measure_diagonal: bool
    """If not, a row with itself is not run, and its value is 1."""
    paired: ClassVar[bool] = True

    @property
    def symmetric(self) -> bool:
        return self.n_left == len(self.rows)

    @property
    def left(self) -> slice:
        return slice(self.n_left)

    @property
    def right(self) -> slice:
        return self.left if self.symmetric else slice(self.n_left, None)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.n_left, len(self.rows.values[self.right])

    @cached_property
    def sides(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each side: its distinct rows' ranks, their positions, and each row's place among them."""
        ranks = self.rows.distinct[1]
        return [
            np.unique(ranks[side], return_index=True, return_inverse=True) for side in (self.left, self.right)
        ]

    @property
    def count(self) -> int:
        left, right = (ranks for ranks, _, _ in self.sides)
        shared = len(np.intersect1d(left, right, assume_unique=True))
        return len(left) * len(right) - shared * (shared - 1) // 2 - (0 if self.measure_diagonal else shared)

    @cached_property
    def _needed(self) -> np.ndarray:
        """Which pairs of distinct rows run. One that stands on both sides of the diagonal runs once."""
        left, right = (ranks for ranks, _, _ in self.sides)
        needed = left[:, None] <= right if self.measure_diagonal else left[:, None] < right
        if not self.symmetric:
            needed |= ~np.outer(np.isin(left, right), np.isin(right, left))
        return needed

    @cached_property
    def items(self) -> Items:
        """The lexicographically smaller row of each pair comes first."""
        left, right = (ranks.astype(np.int32) for ranks, _, _ in self.sides)
        a, b = (side[self._needed] for side in np.broadcast_arrays(left[:, None], right))
        positions = self.rows.distinct[0].astype(np.int32)
        first, second = positions[np.minimum(a, b)], positions[np.maximum(a, b)]
        return Items(first, second, self.rows.ids[first] + self.rows.ids[second])

    def holds(self, row_ids: np.ndarray) -> np.ndarray:
        left, right = (np.isin(row_ids, self.rows.ids[side]) for side in (self.left, self.right))
        return (left & right[:, ::-1]).any(axis=1) & (
            self.measure_diagonal | (row_ids[:, 0] != row_ids[:, 1])
        )

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a value for each item to the matrix."""
        (left, _, left_places), (right, _, right_places) = self.sides
        matrix = np.ones((len(left), len(right), *values.shape[1:]))
        matrix[self._needed] = values
        _, i, j = np.intersect1d(left, right, assume_unique=True, return_indices=True)
        upper, lower = np.triu_indices(len(i), 1)
        matrix[i[lower], j[upper]] = matrix[i[upper], j[lower]]
        return matrix[np.ix_(left_places, right_places)]

    def gather(self, matrix: np.ndarray) -> np.ndarray:
        return matrix[np.ix_(*(positions for _, positions, _ in self.sides))][self._needed]

    def same_row(self) -> np.ndarray:
        return self.rows.ids[self.left, None] == self.rows.ids[self.right]


@dataclass(frozen=True, eq=False)
class Request:
    experiment: Experiment
    layout: Singles | Grid
