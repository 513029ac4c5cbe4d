"""Encoding, scaling and PCA as plain data. A row's output never depends on the other rows."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from qkcore.errors import InputError, check_count
from qkcore.tables.encoding import CategoricalColumn, Column, NumericColumn, encode, fit_column
from qkcore.tables.table import Table

DEFAULT_QUBITS = 10
_TARGET_BINS = 4
_ARRAYS = ("centre", "spread", "projection", "gain", "offset")


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """How columns become the features of a circuit."""

    qubits: int | Literal["all"] = DEFAULT_QUBITS
    """The most features to keep. A wider table is reduced by PCA."""
    pca: Literal["supervised", "plain"] = "supervised"
    """"supervised" chooses the components with more weight on the columns that bear on the label."""
    scale: Literal["standard", "minmax", "none"] = "standard"
    range: tuple[float, float] | None = None
    """The interval of "minmax", by default 0 to 1."""
    categories: Literal["onehot", "ordinal"] = "onehot"
    clip: bool | None = None
    """Whether wild outliers are clipped. By default they are, unless `scale` is "none"."""

    def __post_init__(self) -> None:
        if self.qubits != "all":
            check_count("qubits", self.qubits)
        if self.range is not None and not (self.scale == "minmax" and self.range[0] < self.range[1]):
            raise InputError('range must be [low, high], and goes with scale = "minmax".')


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Gives `((encoded − centre) / spread) @ projection * gain + offset`."""

    columns: tuple[Column, ...]
    centre: np.ndarray
    spread: np.ndarray
    projection: np.ndarray | None
    gain: np.ndarray
    offset: np.ndarray

    @property
    def feature_names(self) -> list[str]:
        if self.projection is not None:
            return [f"component {number}" for number in range(1, self.projection.shape[1] + 1)]
        return [name for column in self.columns for name in column.outputs]

    def transform(self, table: Table, report: bool = True) -> np.ndarray:
        """The features of each row. Columns are matched by name, and others are ignored."""
        scaled = (encode(table, self.columns, report) - self.centre) / self.spread
        return _project(scaled, self.projection) * self.gain + self.offset

    def to_data(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {name: array for name in _ARRAYS if (array := getattr(self, name)) is not None}
        return {"columns": [asdict(column) for column in self.columns]}, arrays

    @classmethod
    def from_data(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        columns = (
            CategoricalColumn(**c) if "categories" in c else NumericColumn(**c) for c in header["columns"]
        )
        required = {name: arrays[name] for name in _ARRAYS if name != "projection"}
        return cls(tuple(columns), projection=arrays.get("projection"), **required)


def fit_preprocessor(train: Table, y: np.ndarray, settings: Preprocessing) -> Preprocessor:
    scaled = settings.scale != "none"
    clip = scaled if settings.clip is None else settings.clip
    columns = tuple(fit_column(train, name, settings.categories == "onehot", clip) for name in train.columns)
    X = encode(train, columns, report=False)
    width = X.shape[1]
    centre, spread = np.zeros(width), np.ones(width)
    if scaled:
        # Indicators keep their size: two categories then lie as far apart as two standardised values do.
        indicator = np.array([len(column.outputs) > 1 for column in columns for _ in column.outputs])
        centre, spread = X.mean(axis=0), np.where(indicator | (np.ptp(X, axis=0) == 0), 1, X.std(axis=0))
    X = (X - centre) / spread
    projection = None
    if settings.qubits != "all" and width > settings.qubits:
        from sklearn.decomposition import PCA

        weighted = X * _relevance(X, y) if settings.pca == "supervised" else X
        projection = PCA(min(settings.qubits, len(X)), random_state=0).fit(weighted).components_.T
        X = _project(X, projection)
    gain, offset = np.ones(X.shape[1]), np.zeros(X.shape[1])
    if settings.scale == "minmax":
        low, high = settings.range or (0, 1)
        extent = np.ptp(X, axis=0)
        gain = (high - low) / np.where(extent > 1e-9, extent, 1)
        offset = low - X.min(axis=0) * gain
    return Preprocessor(columns, centre, spread, projection, gain, offset)


def _relevance(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """√(η + 1/√rows) for each column, where η² is the share of its variance that lies between classes.

    Plain PCA of uncorrelated columns keeps arbitrary directions. The second term is the size of η by chance,
    and keeps in play the columns that matter only in combination. A continuous target counts as
    the classes of its quantiles.
    """
    if y.dtype == float:
        y = np.searchsorted(np.quantile(y, np.linspace(0, 1, _TARGET_BINS + 1)[1:-1]), y)
    between = pd.DataFrame(X).groupby(y).transform("mean").to_numpy().var(axis=0)
    return np.sqrt(np.sqrt(between / np.maximum(X.var(axis=0), 1e-300)).clip(0, 1) + len(X) ** -0.5)


def _project(X: np.ndarray, projection: np.ndarray | None) -> np.ndarray:
    """`X @ projection`, summed in one fixed order: BLAS rounds a row differently in different batches."""
    if projection is None:
        return X
    result = np.zeros((len(X), projection.shape[1]))
    for column, weights in zip(X.T, projection, strict=True):
        result += column[:, None] * weights
    return result
