"""Reads a column as the groups or the times of its rows."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from qkcore.errors import InputError
from qkcore.tables import cells
from qkcore.tables.table import Table

_FORMATS_TRIED = 50  # Each of the first distinct cells suggests a format, day first and month first.


def group_codes(table: Table, name: str) -> np.ndarray:
    """A number for each row, equal within a group. Identifiers are text: long ones do not fit a float."""
    _refuse_gaps(table, name, table.categories(name) == "", "group")
    codes, texts = pd.factorize(table.columns[name])
    keys = np.array([re.sub(r"\.0+$", "", cells.fold(text)) for text in texts], dtype=object)
    return pd.factorize(keys, sort=True)[0][codes]


def time_ranks(table: Table, name: str) -> np.ndarray:
    """Each row's rank in time, from numbers or dates. Equal times have equal ranks."""
    _refuse_gaps(table, name, table.categories(name) == "", "time")
    codes, distinct = pd.factorize(table.columns[name])
    if all(map(cells.readings, distinct)):
        return np.unique(table.numbers(name), return_inverse=True)[1]
    texts = [cells.clean(text) for text in distinct]
    times = _readings(texts)
    unread = min((time.isna() for time in times), key=np.sum)
    if unread.any():
        raise InputError(
            f"{table.locate(name, int(unread[codes].argmax()))} is not a time like the others. "
            "Write numbers, or dates as in 2024-01-31 14:05."
        )
    first, *others = (pd.factorize(time, sort=True)[0] for time in times if not time.hasnans)
    if any((ranks != first).any() for ranks in others):
        raise InputError(
            f"The dates in {name!r} of {table.source} can be read day first or month first, in different "
            "orders. Write them as in 2024-01-31."
        )
    return first[codes]


def _readings(texts: list[str]) -> list[pd.DatetimeIndex]:
    """The times under each plausible format, with NaT where it does not fit."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        guesses = {guess_datetime_format(t, first) for t in texts[:_FORMATS_TRIED] for first in (False, True)}
    formats = {"ISO8601", "%H:%M", "%H:%M:%S", *filter(None, guesses)}
    formats |= {f"%{a}{mark}%{b}{mark}%y" for a, b in ("dm", "md") for mark in "/.-"}
    day_before_month = re.compile("%Y.?%d")  # Nobody writes the year, then the day, then the month.
    return [
        pd.to_datetime(texts, format=form, errors="coerce", utc=True)
        for form in sorted(formats)
        if not day_before_month.match(form)
    ]


def _refuse_gaps(table: Table, name: str, gaps: np.ndarray, what: str) -> None:
    if gaps.any():
        raise InputError(
            f"{table.locate(name, int(gaps.argmax()))} gives no {what}, so the row has no side of the split. "
            "Fill it in, or remove the row."
        )
