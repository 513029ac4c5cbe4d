"""Takes the labels out of a table."""

import operator
import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from qkcore.errors import InputError
from qkcore.tables import cells
from qkcore.tables.messages import listing, warn
from qkcore.tables.table import Table

MOST_NUMBERED_CLASSES = 20

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_THRESHOLD = re.compile(r"(.*\S)\s*([<>]=?)\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*")


@dataclass(frozen=True, eq=False)
class Labelled:
    """The rows that have a label: their other columns, and the labels."""

    table: Table
    y: np.ndarray
    target: str
    measured: np.ndarray | None = None
    """The numbers from which a threshold made the labels, if it did."""
    whole: Table | None = None
    """These rows with all the columns of their file."""

    @property
    def labelled(self) -> bool:
        """If not, the table had no target, and `y` is one class of zeros."""
        return bool(self.target)

    def take(self, rows: np.ndarray) -> "Labelled":
        measured = None if self.measured is None else self.measured[rows]
        whole = None if self.whole is None else self.whole.take(rows)
        return Labelled(self.table.take(rows), self.y[rows], self.target, measured, whole)


def without_labels(table: Table) -> Labelled:
    return Labelled(table, np.zeros(len(table), int), "", whole=table)


def target_names(target: str | int) -> list[str]:
    """The names that the target's column might have."""
    if isinstance(target, int):
        return []
    return [target, rule[1]] if (rule := _THRESHOLD.fullmatch(target)) else [target]


def split_off_labels(table: Table, target: str | int) -> Labelled:
    """`target` is a column, or a comparison such as "GPA >= 2.5". Rows without a label are left out."""
    rule = None if isinstance(target, int) or table.match(target) else _THRESHOLD.fullmatch(target)
    name = table.find(rule[1] if rule else target)
    keys = table.categories(name)
    values = table.numbers(name) if rule or _holds_numbers(table, name, set(keys)) else None
    absent = keys == "" if values is None else np.isnan(values)
    if absent.all():
        raise InputError(f"Column {name!r} of {table.source} holds no labels. Name another target.")
    if absent.any():
        lines = listing(table.lines[absent].tolist())
        warn(f"Left out {absent.sum():,} row(s) of {table.source} with no {name!r}: line {lines}.")
    rows = np.flatnonzero(~absent)
    whole = table.take(rows)
    labelled = replace(without_labels(whole), table=whole.select(c for c in whole.columns if c != name))
    if values is None:
        return replace(labelled, y=_usual_spellings(whole.columns[name], keys[rows]), target=name)
    values = values[rows]
    if rule:
        y = _COMPARISONS[rule[2]](values, float(rule[3])).astype(int)
        return replace(labelled, y=y, target=rule[0], measured=values)
    integers = np.all((values == values.round()) & (np.abs(values) < 2**53))
    return replace(labelled, y=values.astype(int) if integers else values, target=name)


def _holds_numbers(table: Table, name: str, keys: set[str]) -> bool:
    """A few numbers beside "3+" or "none" are classes. Many are a measurement with a spoilt cell."""
    gaps = cells.MISSING_NUMBER - {"none"} | {""}
    return all(map(cells.readings, keys - gaps)) or (
        len(keys) > MOST_NUMBERED_CLASSES and table.is_numeric(name)
    )


def _usual_spellings(texts: np.ndarray, keys: np.ndarray) -> np.ndarray:
    spellings: dict[str, list[str]] = {}
    for (key, text), _ in Counter(zip(keys, map(cells.clean, texts), strict=True)).most_common():
        spellings.setdefault(key, []).append(text)
    for variants in spellings.values():
        if len(variants) > 1:
            warn(f"The labels {listing(variants)} were read as one class.")
    return np.array([spellings[key][0] for key in keys])
