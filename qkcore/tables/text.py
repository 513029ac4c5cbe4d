"""Text on its way in from files, and on its way out to spreadsheets and terminals."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any


def read_text(path: Path) -> str:
    """A file in UTF-8, Windows-1252, Latin-1 or, after a byte-order mark, UTF-16, with plain line ends."""
    from bs4.dammit import UnicodeDammit

    data = path.read_bytes()
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup if data else ""
    return io.StringIO(text, newline=None).read()


def to_csv(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text cell is a formula to a spreadsheet."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return buffer.getvalue()


def columns_to_csv(columns: Mapping[str, Any]) -> str:
    """The same, from named arrays."""
    return to_csv([list(columns), *zip(*(column.tolist() for column in columns.values()), strict=True)])


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@].", cell, re.DOTALL) else cell
