"""Which rows are tested on, and which are tuned on."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from qkcore.errors import InputError, check_count
from qkcore.tables import Labelled
from qkcore.tables.messages import listing

MAX_CLASSES = 100

Fold = tuple[np.ndarray, np.ndarray]
"""The indices of the rows to fit on, and of those to score on."""


@dataclass(frozen=True, kw_only=True)
class Split:
    """A random split that keeps each class's share."""

    test_size: float = 0.25
    max_rows: int | None = None
    """If set, only a sample of this many rows is split."""

    def __post_init__(self) -> None:
        if not 0 < self.test_size < 1:
            raise InputError(f"test_size is a share of the rows, between 0 and 1, not {self.test_size:g}.")
        if self.max_rows is not None:
            check_count("max_rows", self.max_rows, 4)


def holdout(rows: Labelled, split: Split, seed: int) -> Fold:
    """Training and test rows, each in the order of the table."""
    check_classes(rows)
    chosen = subsample(rows.y, split.max_rows, seed)
    try:
        train, test = train_test_split(
            chosen, test_size=split.test_size, stratify=rows.y[chosen], random_state=seed
        )
    except ValueError as error:
        raise InputError(
            f"Cannot split {len(chosen)} rows with test_size = {split.test_size:g} so that both parts "
            "hold every class. Use more rows or another test_size."
        ) from error
    if absent := set(rows.y.tolist()) - set(rows.y[train].tolist()):
        raise InputError(f"No training row is left for the class {listing(absent)}. Lower test_size.")
    return np.sort(train), np.sort(test)


def subsample(y: np.ndarray, size: int | None, seed: int) -> np.ndarray:
    """About `size` rows with the classes in proportion, and at least two of each that has two."""
    if size is None or size >= len(y):
        return np.arange(len(y))
    order = np.random.default_rng(seed).permutation(len(y))
    members = [order[y[order] == label] for label in np.unique(y)]
    return np.sort(np.concatenate([rows[: max(2, round(len(rows) * size / len(y)))] for rows in members]))


def folds(y: np.ndarray, count: int, seed: int) -> list[Fold]:
    """Folds for cross-validation: `count`, or as many as the rows allow."""
    count = min(count, np.unique(y, return_counts=True)[1].max())
    found = []
    if count > 1:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class smaller than `count`.
            found = list(StratifiedKFold(count, shuffle=True, random_state=seed).split(y, y))
    if usable := [(fit, score) for fit, score in found if len(np.unique(y[fit])) > 1]:
        return usable
    raise InputError(f"{len(y)} training rows are too few to cross-validate. Use more rows.")


def check_classes(rows: Labelled) -> None:
    classes, first, counts = np.unique(rows.y, return_index=True, return_counts=True)
    if len(classes) < 2:
        raise InputError(f"{rows.target!r} is {listing(classes.tolist())} in every row. Name another target.")
    if len(classes) > MAX_CLASSES or rows.y.dtype == float:
        middle = np.median(rows.y) if rows.y.dtype.kind in "if" else 0
        raise InputError(
            f"{rows.target!r} has {len(classes):,} distinct values that do not look like classes. Name "
            f'another target, or make two classes of numbers as in target = "{rows.target} >= {middle:.3g}".'
        )
    if (counts == 1).any():
        raise InputError(
            f"{rows.target!r} is {listing(classes[counts == 1].tolist())} in one row only "
            f"({rows.table.source}, line {listing(rows.table.lines[first[counts == 1]].tolist())}), so that "
            "class cannot be both learned and tested. Correct the label, or list it under missing in [data]."
        )
