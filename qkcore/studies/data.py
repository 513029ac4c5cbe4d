"""Loads a study's table, and prepares the arrays of one split of it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from qkcore.errors import InputError
from qkcore.tables import (
    FileFormat,
    Labelled,
    Preprocessing,
    Preprocessor,
    fit_preprocessor,
    read_dataset,
    read_table,
    screen_columns,
    split_off_labels,
)
from qkcore.tables.labels import target_names, without_labels
from qkcore.tables.messages import listing


@dataclass(frozen=True, kw_only=True)
class DataSource(FileFormat):
    """A file or a bundled dataset, and the role of its columns. Each is a name or a position."""

    path: Path | None = None
    dataset: str | None = None
    target: str | int | None = None
    features: tuple[str | int, ...] | None = None
    """Exactly the columns to use, in the circuit's order."""
    drop: tuple[str | int, ...] = ()
    keep: tuple[str | int, ...] = ()
    """Used even if they look like identifiers or leaks."""
    categorical: tuple[str | int, ...] = ()
    normal: str | int | None = None
    """For outlier detection, the label of the rows that are not outliers. By default the most common."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.path is None) == (self.dataset is None):
            raise InputError('Give one of path and dataset, as in path = "table.csv" or dataset = "iris".')


@dataclass(frozen=True, eq=False)
class Data:
    rows: Labelled
    keep: frozenset[str]
    layout: tuple[str, ...]
    """All the columns but the target, in the order of the file."""


@dataclass(frozen=True, eq=False)
class Prepared:
    """One split as arrays. Everything that made them was learned from `train`."""

    train: Labelled
    test: Labelled
    preprocessor: Preprocessor
    X_train: np.ndarray
    X_test: np.ndarray
    left_out: dict[str, str]
    """Why each unused column was not used."""


def load_data(source: DataSource, needs_labels: bool = True) -> Data:
    target = source.target
    if source.path is None:
        table, target = read_dataset(str(source.dataset).lower()), "target" if target is None else target
    else:
        table = read_table(source.path, source, () if target is None else target_names(target))
    if target is None and needs_labels:
        raise InputError(
            f"Set target in [data] to the column of labels: one of {listing(table.columns, 40)}."
        )
    table = replace(table, categorical=table.categorical.union(map(table.find, source.categorical)))
    rows = without_labels(table) if target is None else split_off_labels(table, target)
    chosen = [table.find(column) for column in source.features or ()]
    if labels := set(chosen) - set(rows.table.columns):
        raise InputError(f"{listing(labels)} holds the labels. Remove it from features in [data].")
    dropped = set(map(table.find, source.drop))
    used = (name for name in chosen or rows.table.columns if name not in dropped)
    keep = frozenset([*chosen, *map(table.find, source.keep)])
    if both := keep & dropped:
        raise InputError(
            f"{listing(sorted(both))} is left out, by drop or as the column of [split]. "
            "Remove it from features and keep in [data]."
        )
    return Data(replace(rows, table=rows.table.select(used)), keep, tuple(rows.table.columns))


def prepare(data: Data, train_rows: np.ndarray, test_rows: np.ndarray, settings: Preprocessing) -> Prepared:
    train, test = data.rows.take(train_rows), data.rows.take(test_rows)
    used, left_out = screen_columns(train, data.keep)
    train = replace(train, table=train.table.select(used))
    preprocessor = fit_preprocessor(train.table, train.y, settings)
    X = preprocessor.transform(data.rows.table.take(np.concatenate([train_rows, test_rows])))
    return Prepared(train, test, preprocessor, X[: len(train_rows)], X[len(train_rows) :], left_out)
