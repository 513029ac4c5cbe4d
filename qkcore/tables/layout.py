"""Finds the table in a grid of cells: below any title, with or without a header, among empty rows."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import median_high

import numpy as np

from qkcore.errors import InputError
from qkcore.tables import cells
from qkcore.tables.messages import warn
from qkcore.tables.table import Table

Row = tuple[int, Sequence[str]]
"""A line number and the cells on that line."""

_SAMPLE_ROWS = 200
_HEADER_ROWS = 30
_TOTALS = frozenset({"total", "totals", "grandtotal", "sum"})


def lay_out(source: str, grid: Iterable[Row], header: bool | None, expected: Collection[str]) -> Table:
    """The named columns and their line numbers. A row that holds an `expected` name is the header."""
    rows = [row for row in grid if any(map(str.strip, row[1]))]
    if not rows:
        raise InputError(f"{source} is empty. Check that it was saved or exported in full.")
    top = [row for _, row in rows[:_SAMPLE_ROWS]]
    start, named = _find_start(top, {cells.name_key(name) for name in expected})
    if header is None:
        header = named or _is_header(top[start], top[start + 1 :])
    if start:
        warn(f"The table in {source} starts on line {rows[start][0]}; the text above it was skipped.")
    body = rows[start + header :]
    if _ends_in_totals(body):
        warn(f"Line {body.pop()[0]} of {source} holds totals, and was skipped.")
    if not body:
        raise InputError(f"{source} has a header but no rows. Check that it was saved or exported in full.")
    first = rows[start][1]
    block = _rectangle(source, body, first)
    titles = [cells.clean(cell) if header else "" for cell in first]
    titles += [""] * (block.shape[1] - len(titles))
    used = [i for i, column in enumerate(block.T) if titles[i] or any(map(str.strip, column))]
    names = [titles[i] or (f"Unnamed: {i}" if header else str(i)) for i in used]
    check_names(source, names)
    columns = dict(zip(names, block.T[used], strict=True))
    return Table(source, columns, np.array([line for line, _ in body]), has_header=header)


def check_names(source: str, names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source} has several columns named {repeated[0]!r}. Give each its own name.")


def holds_names(rows: Sequence[Sequence[object]], names: Collection[str]) -> bool:
    """Whether one of the names stands among the top rows."""
    top = (cells.name_key(str(cell)) for row in rows[:_HEADER_ROWS] for cell in row)
    return not set(map(cells.name_key, names)).isdisjoint(top)


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _ends_in_totals(body: Sequence[Row]) -> bool:
    """Whether the last row starts with a word such as "Total", and no other does."""

    def says_total(row: Sequence[str]) -> bool:
        return cells.name_key(next(filter(str.strip, row))).removesuffix(":") in _TOTALS

    return len(body) > 1 and says_total(body[-1][1]) and not any(says_total(row) for _, row in body[:-1])


def _find_start(rows: Sequence[Sequence[str]], expected: set[str]) -> tuple[int, bool]:
    """The table's first row, and whether it holds expected names. Titles and notes are narrower."""
    usual = median_high(map(_filled, rows))
    wide = [i for i, row in enumerate(rows) if 2 * _filled(row) > usual]
    names = {key for key in expected if not cells.readings(key)}
    hits = {i: len(names.intersection(map(cells.name_key, rows[i]))) for i in wide[:_HEADER_ROWS]}
    best = max(hits, key=hits.__getitem__)
    if hits[best]:
        return best, True
    # A row of numbers is data, however many of its cells are blank.
    numeric = (i for i, row in enumerate(rows) if all(cells.readings(cell) for cell in row if cell.strip()))
    return min(wide[0], next(numeric, wide[0])), False


def _is_header(first: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """Whether most cells of the first row are unlike the cells below them."""
    keys = [cells.category_key(cell) for cell in first]
    counted = [key for key in keys if key]
    if rest and len(counted) > 2 and counted == [str(i) for i in range(len(counted))]:
        return True  # pandas numbers the columns of an array.
    votes = 0
    for i, key in enumerate(keys):
        if key not in cells.MISSING:
            below = (cells.category_key(row[i]) for row in rest if i < len(row))
            votes += -1 if cells.readings(key) or key in below else 1
    return votes > 0


def _rectangle(source: str, body: Sequence[Row], first: Sequence[str]) -> np.ndarray:
    """The rows as one array. A row with cells too few or too many would shift values between columns."""
    width = len(first)
    needed = max(i for i, cell in enumerate(first) if cell.strip()) + 1
    block = np.full((len(body), width), "", dtype=object)
    for index, (line, row) in enumerate(body):
        if len(row) < needed or any(map(str.strip, row[width:])):
            raise InputError(
                f"{source}, line {line} has {len(row)} cell(s) starting with {row[0][:40]!r}, but the "
                f"table has {needed} columns. Complete or remove the line, quote text that holds the "
                "separator, or set separator."
            )
        block[index, : len(row)] = row[:width]
    return block
