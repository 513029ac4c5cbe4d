"""A table of text cells that knows where each came from, and reads its columns as numbers or categories."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Self

import numpy as np
import pandas as pd

from qkcore.errors import InputError
from qkcore.tables import cells
from qkcore.tables.messages import listing

_MOST_NUMBERED_LEVELS = 10  # "36 months" and "60 months" are categories; many such are a measurement.
_ADORNED_NUMBER = re.compile(r"[(<>≤≥~]?=? ?[+-]?\d[\d.,]* ?(-|[^\d\s.,:/-][^\d]{0,11}[23]?)?")
"""Such as "12 kg", "<0.5", or an accountant's negative: "(1.5)" or "1.5-"."""


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    """Names the table in messages."""
    columns: Mapping[str, np.ndarray]
    """Each column's cells, as an object array of the text in the file."""
    lines: np.ndarray
    """Each row's line in the file, from 1."""
    decimal: str | None = None
    """The decimal mark, where known. It decides cells such as "1,234"."""
    missing: frozenset[str] = frozenset()
    """Further spellings of a missing value, as category keys."""
    categorical: frozenset[str] = frozenset()
    """The columns declared to hold categories, whatever their cells look like."""
    has_header: bool = True
    """Without one, the columns are named "0", "1" and so on."""
    usual_decimal: str = "."
    """Where `decimal` is unknown, the mark that is taken for one. The other might group thousands, or not."""

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def select(self, names: Iterable[str]) -> Self:
        return replace(self, columns={name: self.columns[name] for name in names})

    def match(self, name: str) -> str | None:
        """The column of this name, in any letter case and with any word separators."""
        if name in self.columns:
            return name
        key = cells.name_key(name)
        found = [column for column in self.columns if cells.name_key(column) == key]
        if len(found) > 1:
            raise InputError(f"{name!r} could be any of {found} in {self.source}. Spell it exactly.")
        return found[0] if found else None

    def find(self, column: str | int) -> str:
        """The name of a column that is given by name, or by position from 0 (from -1 at the end)."""
        names = list(self.columns)
        if isinstance(column, int):
            placed = names[column] if -len(names) <= column < len(names) else None
            named = str(column) if str(column) in self.columns else None
            if placed and named and placed != named:
                raise InputError(
                    f"{column} could be the column of {self.source} with that name, or {placed!r} at that "
                    f'position. Write "{column}" in quotes for the first, or the second\'s name.'
                )
            if found := placed or named:
                return found
            raise InputError(
                f"{self.source} has columns 0 to {len(names) - 1}, so there is no column {column}."
            )
        if (name := self.match(column)) is not None:
            return name
        close = get_close_matches(column, names, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(
            f"{self.source} has no column {column!r}.{hint} Its columns are {listing(names, 40)}."
        )

    def categories(self, name: str) -> np.ndarray:
        """Each cell's category key, which is "" for a missing value."""
        codes, texts = pd.factorize(self.columns[name])
        keys = map(cells.category_key, texts)
        absent = cells.MISSING | self.missing
        return np.array(["" if key in absent else key for key in keys], dtype=object)[codes]

    def numbers(self, name: str) -> np.ndarray:
        """The column as floats, with NaN for a missing value. Any other cell is an error."""
        values, unread = self._parse(name)
        if (wrong := unread | np.isinf(values)).any():
            row = int(wrong.argmax())
            raise InputError(
                f"{self.locate(name, row)} is not a finite number, in a column of numbers. Correct the cell, "
                "or list the value under missing or the column under categorical or drop in [data]."
            )
        return values

    def is_numeric(self, name: str) -> bool:
        """Whether the column is meant to hold numbers, even if some cells are spoilt."""
        if name in self.categorical:
            return False
        values, unread = self._parse(name)
        if np.count_nonzero(~np.isnan(values)) >= unread.sum():
            return True
        texts = set(self.columns[name][unread])
        plain = len(pd.unique(values[~np.isnan(values)]))
        adorned = sum(bool(_ADORNED_NUMBER.fullmatch(cells.fold(text))) for text in texts)
        return plain + adorned > max(_MOST_NUMBERED_LEVELS, 0.9 * (plain + len(texts)))

    def locate(self, name: str, row: int) -> str:
        return f"{self.source}, line {self.lines[row]}, column {name!r}: {self.columns[name][row][:60]!r}"

    def _parse(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's value, and whether it is neither a number nor missing."""
        codes, texts = pd.factorize(self.columns[name])
        mark = cells.decimal_mark([texts]) or self.decimal
        absent = cells.MISSING | cells.MISSING_NUMBER | self.missing
        values = cells.plain_numbers(np.asarray(texts, dtype=object), mark or self.usual_decimal)
        unread = np.zeros(len(texts), bool)
        for index in np.flatnonzero(np.isnan(values)):
            found = cells.readings(text := texts[index])
            if not found:
                unread[index] = cells.category_key(text) not in absent
            elif len(set(found.values())) == 1:
                values[index] = found.popitem()[1]
            elif mark or self.usual_decimal in text:
                values[index] = found[mark or self.usual_decimal]
            else:
                raise InputError(
                    f"{self.locate(name, int((codes == index).argmax()))} could be {found['.']:g} or "
                    f'{found[","]:g}. Set decimal to "." or "," to say which.'
                )
        sentinels = np.array([cells.plain_number(key, ".") for key in self.missing], dtype=float)
        values[np.isin(values, sentinels)] = np.nan
        return values[codes], unread[codes]
