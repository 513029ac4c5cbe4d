"""Which rows are tested on, and which are tuned on. Labels are classes unless they are floats."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from qkcore.errors import InputError, check_count
from qkcore.tables import Labelled
from qkcore.tables.keys import group_codes, time_ranks
from qkcore.tables.messages import listing

MAX_CLASSES = 100
_EARLIEST_END = 0.6  # A chronological repeat uses at least this share of the series.
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples spread evenly, however many are taken.

Fold = tuple[np.ndarray, np.ndarray]
"""The indices of the rows to fit on, and of those to score on."""


@dataclass(frozen=True, kw_only=True)
class Split:
    method: Literal["random", "grouped", "chronological"] = "random"
    column: str | int | None = None
    """The groups, or the times. Without it, time is the order of the file."""
    test_size: float = 0.25
    max_rows: int | None = None
    """If set, only a sample of this many rows is split."""

    def __post_init__(self) -> None:
        if not 0 < self.test_size < 1:
            raise InputError(f"test_size is a share of the rows, between 0 and 1, not {self.test_size:g}.")
        if self.max_rows is not None:
            check_count("max_rows", self.max_rows, 4)
        if self.method == "grouped" and self.column is None:
            raise InputError("A grouped split needs column, to name the column of groups.")
        if self.method == "random" and self.column is not None:
            raise InputError('column goes with method = "grouped" or "chronological". Set one of them.')


@dataclass(frozen=True, eq=False)
class Blocks:
    """Rows with the same key stay together and, if `ordered`, are predicted only from smaller keys."""

    keys: np.ndarray
    ordered: bool

    @classmethod
    def of(cls, rows: Labelled, split: Split) -> "Blocks | None":
        if split.method == "random":
            return None
        if split.column is None:
            return cls(rows.table.lines, ordered=True)
        table, ordered = rows.whole or rows.table, split.method == "chronological"
        return cls((time_ranks if ordered else group_codes)(table, table.find(split.column)), ordered)

    def take(self, rows: np.ndarray) -> "Blocks":
        return Blocks(self.keys[rows], self.ordered)

    def parts(self, y: np.ndarray, shares: np.ndarray, seed: int) -> np.ndarray:
        """Each row's part, from cuts between keys that fall nearest to those shares of the rows."""
        places = np.unique(self.keys, return_inverse=True)[1]
        if not self.ordered:
            places = _shuffled(places, y, seed)[places]
        ends = np.cumsum(np.bincount(places))[:-1] / len(y)
        cuts = np.unique([np.abs(ends - share).argmin() for share in shares if len(ends)])
        return np.searchsorted(cuts, places)


def _shuffled(groups: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """A random place for each group, such that those of each prevailing class are spread evenly."""
    rng, sizes = np.random.default_rng(seed), np.bincount(groups)
    strata = np.zeros(len(sizes), int)
    if y.dtype != float:
        strata = pd.crosstab(groups, y).to_numpy().argmax(axis=1)
    position = np.empty(len(sizes))
    for stratum in np.unique(strata):
        members = rng.permutation(np.flatnonzero(strata == stratum))
        position[members] = (sizes[members].cumsum() - rng.random() * sizes[members]) / sizes[members].sum()
    return position.argsort().argsort()


def holdout(rows: Labelled, split: Split, seed: int) -> Fold:
    """Training and test rows, each in the order of the table.

    A chronological split tests on the end of the series for seed 0. Other seeds stop the series earlier.
    """
    classes = rows.labelled and rows.y.dtype != float
    if classes:
        check_classes(rows)
    chosen, blocks = subsample(rows.y, split.max_rows, seed), Blocks.of(rows, split)
    if blocks is None:
        train, test = _at_random(chosen, rows.y[chosen] if classes else None, split.test_size, seed)
    else:
        if blocks.ordered:
            end = 1 - (1 - _EARLIEST_END) * (seed * _GOLDEN % 1)
            times = blocks.keys[chosen]
            chosen = chosen[times <= np.quantile(times, end, method="higher")]
        tested = blocks.take(chosen).parts(rows.y[chosen], np.array([1 - split.test_size]), seed) > 0
        if not tested.any():
            raise InputError(
                f"A {split.method} split needs at least two values of {split.column!r}. Name another column."
            )
        train, test = chosen[~tested], chosen[tested]
    if classes and (absent := set(rows.y.tolist()) - set(rows.y[train].tolist())):
        raise InputError(
            f"The {split.method} split leaves no training row for the class {listing(absent)}. "
            f"Lower test_size{', or use another method' if blocks else ''}."
        )
    return np.sort(train), np.sort(test)


def _at_random(rows: np.ndarray, classes: np.ndarray | None, test_size: float, seed: int) -> Fold:
    try:
        return train_test_split(rows, test_size=test_size, stratify=classes, random_state=seed)
    except ValueError as error:
        raise InputError(
            f"Cannot split {len(rows)} rows with test_size = {test_size:g} so that both parts hold "
            f"{'a row' if classes is None else 'every class'}. Use more rows or another test_size."
        ) from error


def subsample(y: np.ndarray, size: int | None, seed: int) -> np.ndarray:
    """About `size` rows, with any classes in proportion and at least two of each that has two."""
    if size is None or size >= len(y):
        return np.arange(len(y))
    order = np.random.default_rng(seed).permutation(len(y))
    members = [order] if y.dtype == float else [order[y[order] == label] for label in np.unique(y)]
    return np.sort(np.concatenate([rows[: max(2, round(len(rows) * size / len(y)))] for rows in members]))


def folds(y: np.ndarray, count: int, seed: int, blocks: Blocks | None = None) -> list[Fold]:
    """Folds for cross-validation: `count`, or as many as the rows allow."""
    found: list[Fold] = []
    classes = y.dtype != float
    if blocks is not None:
        parts = blocks.parts(y, np.linspace(0, 1, count + 1 + blocks.ordered)[1:-1], seed)
        for part in np.unique(parts):
            fit = parts < part if blocks.ordered else parts != part
            found.append((np.flatnonzero(fit), np.flatnonzero(parts == part)))
    elif (count := min(count, np.unique(y, return_counts=True)[1].max() if classes else len(y))) > 1:
        splitter = (StratifiedKFold if classes else KFold)(count, shuffle=True, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class smaller than `count`.
            found = list(splitter.split(y, y))
    if usable := [(fit, score) for fit, score in found if len(np.unique(y[fit])) > 1]:
        return usable
    units = f"{len(y)} training rows"
    if blocks is not None:
        units += f" in {len(np.unique(blocks.keys))} {'time step' if blocks.ordered else 'group'}(s)"
    raise InputError(f"{units} are too few to cross-validate. Use more of them.")


def check_classes(rows: Labelled) -> None:
    classes, first, counts = np.unique(rows.y, return_index=True, return_counts=True)
    if len(classes) < 2:
        raise InputError(f"{rows.target!r} is {listing(classes.tolist())} in every row. Name another target.")
    if len(classes) > MAX_CLASSES or rows.y.dtype == float:
        middle = np.median(rows.y) if rows.y.dtype.kind in "if" else 0
        raise InputError(
            f"{rows.target!r} has {len(classes):,} distinct values that do not look like classes. Name "
            f'another target, make two classes of numbers as in target = "{rows.target} >= {middle:.3g}", '
            'or, in qkcore run alone, set name = "svr" in [model] for a regression.'
        )
    if (counts == 1).any():
        raise InputError(
            f"{rows.target!r} is {listing(classes[counts == 1].tolist())} in one row only "
            f"({rows.table.source}, line {listing(rows.table.lines[first[counts == 1]].tolist())}), so that "
            "class cannot be both learned and tested. Correct the label, or list it under missing in [data]."
        )
