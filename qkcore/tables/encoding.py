"""Turns one column into numbers, with everything that this takes learned from the training rows."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qkcore.errors import InputError
from qkcore.tables.messages import listing, warn
from qkcore.tables.table import Table

MAX_CATEGORIES = 100
_FENCE = 5  # In widths of the central 90% of the values: 18 standard deviations from a normal mean.


@dataclass(frozen=True)
class NumericColumn:
    """Fills gaps with `median`, and clips to `bounds` if there are any."""

    name: str
    median: float
    bounds: tuple[float, float] | None

    @property
    def outputs(self) -> list[str]:
        return [self.name]

    def encode(self, table: Table) -> tuple[np.ndarray, dict[str, int]]:
        """A `(rows, outputs)` array, and how many cells had each kind of correction."""
        values = table.numbers(table.find(self.name))
        gaps = np.isnan(values)
        filled = np.where(gaps, self.median, values)
        clipped = filled if self.bounds is None else filled.clip(*self.bounds)
        return clipped[:, None], {
            "Filled missing values with the training median": int(gaps.sum()),
            "Clipped values far outside the usual range": int(np.count_nonzero(clipped != filled)),
        }


@dataclass(frozen=True)
class CategoricalColumn:
    """One indicator for each category, or its rank. An unseen category gets the training mean."""

    name: str
    categories: tuple[str, ...]
    shares: tuple[float, ...]
    one_hot: bool

    @property
    def outputs(self) -> list[str]:
        return [f"{self.name}={key}" for key in self.categories] if self.one_hot else [self.name]

    def encode(self, table: Table) -> tuple[np.ndarray, dict[str, int]]:
        keys = table.categories(table.find(self.name))
        found = pd.Index(self.categories, dtype=object).get_indexer(pd.Index(keys, dtype=object))
        size = len(self.categories)
        codes = np.eye(size) if self.one_hot else np.arange(size, dtype=float)[:, None]
        codes = np.vstack([codes, np.average(codes, axis=0, weights=self.shares)])
        return codes[found], {
            "Treated missing values as a category": int(np.count_nonzero((keys == "") & (found >= 0))),
            "Gave the training average to categories not seen in training": int(np.count_nonzero(found < 0)),
        }


Column = NumericColumn | CategoricalColumn


def fit_column(table: Table, name: str, one_hot: bool, clip: bool) -> Column:
    if not table.is_numeric(name):
        common = sorted(Counter(table.categories(name)).most_common(MAX_CATEGORIES))
        shares = tuple(count / len(table) for _, count in common)
        return CategoricalColumn(name, tuple(key for key, _ in common), shares, one_hot and len(common) > 2)
    values = table.numbers(name)
    values = values[~np.isnan(values)]
    if not len(values):
        raise InputError(f"Column {name!r} has no value in any training row. List it under drop in [data].")
    return NumericColumn(name, float(np.median(values)), usual_range(values) if clip else None)


def usual_range(values: np.ndarray) -> tuple[float, float] | None:
    """The bounds past which a value is a wild outlier, unless nearly all the values are equal."""
    low, high = np.quantile(values, 0.05, method="higher"), np.quantile(values, 0.95, method="lower")
    reach = _FENCE * (high - low)
    return (float(low - reach), float(high + reach)) if reach > 0 else None


def encode(table: Table, columns: tuple[Column, ...], report: bool) -> np.ndarray:
    """The columns side by side. With `report`, each kind of correction gives one warning."""
    if absent := [column.name for column in columns if table.match(column.name) is None]:
        raise InputError(
            f"{table.source} lacks {listing(absent)}, which the model was trained on. "
            f"Its columns are {listing(table.columns, 40)}."
        )
    blocks = []
    corrections: dict[str, dict[str, int]] = {}
    for column in columns:
        block, counts = column.encode(table)
        blocks.append(block)
        for kind, count in counts.items():
            if count and report:
                corrections.setdefault(kind, {})[column.name] = count
    for kind, counts in corrections.items():
        warn(f"{kind}: {sum(counts.values()):,} cell(s) of {table.source}, in {listing(counts)}.")
    return np.hstack(blocks)
