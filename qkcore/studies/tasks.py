"""Fits a table's labels to what the model is for."""

from dataclasses import replace

import numpy as np

from qkcore.errors import InputError
from qkcore.estimators.base import Task
from qkcore.studies.splitting import MAX_CLASSES
from qkcore.tables import Labelled, cells
from qkcore.tables.encoding import usual_range
from qkcore.tables.labels import MOST_NUMBERED_CLASSES
from qkcore.tables.messages import listing, warn

SUPERVISED = ("classification", "regression")
_LARGEST_TARGET = 1e100  # Its square, summed over the rows, must be finite.


def is_continuous(y: np.ndarray) -> bool:
    """Fractions are. So are many different whole numbers, unless each recurs as a class would."""
    if y.dtype.kind != "i":
        return y.dtype == float
    counts = np.unique(y, return_counts=True)[1]
    return bool(len(counts) > MAX_CLASSES or (len(counts) > MOST_NUMBERED_CLASSES and counts.min() == 1))


def check_no_stray_fraction(rows: Labelled) -> None:
    """A mistyped label must not turn a few numbered classes into a regression."""
    stray = rows.y != rows.y.round()
    fractions, classes = np.unique(rows.y[stray]), np.unique(rows.y[~stray])
    if 0 < len(fractions) <= 3 and stray.mean() <= 0.05 and len(classes) <= MOST_NUMBERED_CLASSES:
        raise InputError(
            f"{rows.target!r} holds {len(classes)} whole numbers, as classes do, but also "
            f"{listing(fractions.tolist())} on line {listing(rows.table.lines[stray].tolist())} of "
            f'{rows.table.source}. Correct that, or set name = "svr" in [model] for a regression.'
        )


def labels_for(task: Task, rows: Labelled) -> Labelled:
    """The rows with labels that are floats if the task reads them as numbers."""
    if task != "regression" and not (task == "embedding" and is_continuous(rows.y)):
        return rows
    if rows.y.dtype.kind not in "if":
        texts = listing(text for text in np.unique(rows.y).tolist() if not cells.readings(text))
        raise InputError(
            f"Regression needs numbers, but {rows.target!r} holds {texts}. Correct those cells, list them "
            "under missing in [data], or name a classifier in [model]."
        )
    if np.ptp(rows.y) == 0:
        raise InputError(f"{rows.target!r} is {rows.y[0]:g} in every row. Name another target.")
    _check_extremes(rows)
    return replace(rows, y=rows.y.astype(float))


def _check_extremes(rows: Labelled) -> None:
    """A target is never clipped, so one wild value can decide the fit and the scores."""
    low, high = usual_range(rows.y) or (-np.inf, np.inf)
    too_large = np.abs(rows.y) > _LARGEST_TARGET
    if (wild := (rows.y < low) | (rows.y > high) | too_large).any():
        message = (
            f"{rows.target!r} is {listing(rows.y[wild].tolist())} on line "
            f"{listing(rows.table.lines[wild].tolist())} of {rows.table.source}, so far outside its usual "
            "range that it can decide the fit and the scores. If wrong, list it under missing in [data]."
        )
        if too_large.any():
            raise InputError(message)
        warn(message)


def normal_rows(rows: Labelled, train: np.ndarray, normal: str | int | None) -> np.ndarray:
    """The training rows of the class that is not outliers: `normal`, or else the most common."""
    classes, counts = np.unique(rows.y[train], return_counts=True)
    keys = [cells.category_key(str(label)) for label in classes.tolist()]
    wanted = keys[counts.argmax()] if normal is None else cells.category_key(str(normal))
    if wanted not in keys or (normal is not None and not rows.labelled):
        known = listing(classes.tolist()) if rows.labelled else "absent, because there is no target"
        raise InputError(f"normal in [data] is {normal!r}, but the labels are {known}. Name one of them.")
    return train[rows.y[train] == classes[keys.index(wanted)]]
