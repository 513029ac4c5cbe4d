"""Finds the columns that would spoil a model: identifiers, constants and columns that leak the label."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from qkcore.errors import InputError
from qkcore.tables import cells
from qkcore.tables.encoding import MAX_CATEGORIES
from qkcore.tables.labels import Labelled
from qkcore.tables.messages import listing, warn
from qkcore.tables.table import Table

_ID_NAME = re.compile(
    r"(?i:^(unnamed: \d+|#|no\.?|nr|row)$|(^|[ _.-])(id|idx|uuid)$|^(id[ _.-]|index$))|[a-z]I[Dd]$"
)
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])(\d\d?|[a-z]{3})\3\d{2,4}"
    r"|(\d\d?\.? [^\W\d]{3,9}\.?|[^\W\d]{3,9}\.? \d\d?),? \d{4})([ t].*)?"
)
_FEW_VALUES = 20
_LEAK_ROWS = (40, 5000)  # With fewer rows chance looks like a leak; more rows add nothing but time.
_SAME_RANKS = 0.995
_RECODED, _SUSPECT = 0.98, 0.8  # Shares of the errors of a constant guess that one column removes.


def screen_columns(train: Labelled, keep: Collection[str] = ()) -> tuple[list[str], dict[str, str]]:
    """The columns to use, and why each of the others is left out. Those in `keep` always stay."""
    table = train.table
    values = {name: _values(table, name) for name in table.columns}
    reasons = {name: _unusable(table, name, values[name]) for name in table.columns if name not in keep}
    left_out = {name: reason for name, reason in reasons.items() if reason}
    usable = {name: column for name, column in values.items() if name not in left_out}
    left_out |= _leaks(train, usable, keep)
    for reason in dict.fromkeys(left_out.values()):
        names = listing(name for name in left_out if left_out[name] == reason)
        warn(f"Left out {names}: {reason}. To use such a column, list it under keep in [data].")
    used = [name for name in table.columns if name not in left_out]
    if not used:
        raise InputError(f"{table.source} has no usable feature column. Check separator, drop and keep.")
    return used, left_out


def _values(table: Table, name: str) -> np.ndarray:
    return table.numbers(name) if table.is_numeric(name) else table.categories(name)


def _unusable(table: Table, name: str, values: np.ndarray) -> str | None:
    numeric = values.dtype == float
    distinct = pd.unique(values[~np.isnan(values)] if numeric else values)
    if len(distinct) < 2:
        return "the same in every training row"
    varied = len(distinct) > min(_FEW_VALUES, len(values) - 1)
    if numeric:
        whole = np.all(distinct == distinct.round())
        steps = np.diff(values[np.argsort(table.lines)]), np.diff(np.sort(table.lines))
        counts_rows = len(values) > _FEW_VALUES and np.mean(steps[0] == steps[1]) > 0.9
        return "an identifier" if whole and varied and (_ID_NAME.search(name) or counts_rows) else None
    if name in table.categorical:
        return None
    if all(_DATE.fullmatch(cells.fold(key)) for key in distinct if key):
        return "dates, which are not features"
    if varied and (len(distinct) > min(MAX_CATEGORIES, len(values) / 2) or _ID_NAME.search(name)):
        return "an identifier or free text"
    return None


def _leaks(train: Labelled, columns: dict[str, np.ndarray], keep: Collection[str]) -> dict[str, str]:
    """The columns that restate the label. One that only predicts it very well gets a warning."""
    if len(train.y) < _LEAK_ROWS[0] or len(columns) < 2:
        return {}
    rows = slice(None, None, -(-len(train.y) // _LEAK_ROWS[1]))
    y = train.y[rows]
    if y.dtype == float:
        suspects = {name: values[rows] for name, values in columns.items() if name not in keep}
        _warn_of_copies(train.target, y, suspects)
        return {}
    if not 1 < len(pd.unique(train.y)) <= MAX_CATEGORIES:
        return {}
    scores = {name: _predictability(values[rows], y) for name, values in columns.items()}
    leaks = {}
    for name, values in columns.items():
        if name in keep or scores[name] < _SUSPECT or len(pd.unique(values)) > _FEW_VALUES:
            continue
        bins_target = train.measured is not None and (
            _predictability(train.measured[rows], values[rows]) >= _SUSPECT
        )
        if scores[name] >= _RECODED or bins_target:
            leaks[name] = f"it restates the label {train.target!r}"
    ranked = sorted(scores.keys() - leaks.keys(), key=lambda name: -scores[name])
    if len(ranked) > 1 and ranked[0] not in keep:
        best, second = scores[ranked[0]], scores[ranked[1]]
        if best >= _SUSPECT and 1 - best < (1 - second) / 2:
            warn(
                f"Column {ranked[0]!r} alone predicts {train.target!r} far better than any other, so it may "
                "leak the label. If it does, list it under drop in [data]; if not, under keep."
            )
    return leaks if ranked else {}


def _warn_of_copies(target: str, y: np.ndarray, columns: dict[str, np.ndarray]) -> None:
    """Warn of the columns that rank or bin the rows as a continuous target does. They may be sound."""
    numbers = pd.DataFrame({name: values for name, values in columns.items() if values.dtype == float})
    ranks = numbers.rank().loc[:, numbers.nunique() > 1].corrwith(pd.Series(y).rank())
    graded = (name for name, values in columns.items() if 2 < len(pd.unique(values)) <= _FEW_VALUES)
    bins = (name for name in graded if _predictability(y, columns[name]) >= _SUSPECT)
    if names := dict.fromkeys([*ranks.index[ranks.abs() > _SAME_RANKS], *bins]):
        warn(
            f"Column {listing(names)} rises and falls with {target!r} almost exactly, so it may leak "
            "the target. If it does, list it under drop in [data]; if not, under keep."
        )


def _predictability(x: np.ndarray, y: np.ndarray) -> float:
    """The share of a constant guess's errors that is removed by a few thresholds on `x`."""
    from sklearn.tree import DecisionTreeClassifier

    ranks, levels = pd.factorize(x, sort=True, use_na_sentinel=False)
    classes = pd.factorize(y, use_na_sentinel=False)[0]
    sizes = np.bincount(classes)
    if len(sizes) < 2:
        return 0.0
    leaves = len(levels) if len(levels) <= _FEW_VALUES else len(sizes) + 1
    tree = DecisionTreeClassifier(max_leaf_nodes=max(2, leaves), min_samples_leaf=3, random_state=0)
    errors = np.count_nonzero(tree.fit(ranks[:, None], classes).predict(ranks[:, None]) != classes)
    return 1 - errors / (len(y) - sizes.max())
