"""A fitted model that takes a user's table, and its file."""

from dataclasses import dataclass, replace

import numpy as np

from qkcore.errors import InputError
from qkcore.estimators import KernelEstimator
from qkcore.estimators.common import estimator_from_data
from qkcore.storage import PathLike, load_archive, save_archive
from qkcore.studies.outputs import Outputs, model_outputs
from qkcore.tables import FileFormat, Preprocessor, Table, read_table

VERSION = 1


@dataclass(frozen=True, eq=False)
class TableModel:
    preprocessor: Preprocessor
    estimator: KernelEstimator
    target: str
    layout: tuple[str, ...]
    """The training table's columns but the target, in order. They name those of a file without a header."""
    decimal: str | None = None
    missing: frozenset[str] = frozenset()

    def read(self, path: PathLike, form: FileFormat | None = None) -> Table:
        """Read a file of new rows. Its own decimal mark, if it shows one, goes before the training file's."""
        table = read_table(path, form, self.layout)
        if table.has_header or set(table.columns) > set(self.layout):
            return table
        if len(table.columns) != len(self.layout):
            raise InputError(
                f"{table.source} has no header and {len(table.columns)} columns, but the training table had "
                f"{len(self.layout)} besides the label. Add a header with their names."
            )
        return replace(table, columns=dict(zip(self.layout, table.columns.values(), strict=True)))

    def predict(self, table: Table) -> np.ndarray:
        """A label, a number or an embedded point for each row. Columns are matched by name."""
        return self.outputs(table).predicted

    def outputs(self, table: Table) -> Outputs:
        table = replace(table, usual_decimal=self.decimal or ".", missing=table.missing | self.missing)
        return model_outputs(self.estimator, self.preprocessor.transform(table))

    def save(self, path: PathLike) -> None:
        preprocessor, arrays = self.preprocessor.to_data()
        estimator, fitted = self.estimator.to_data()
        header = {
            "preprocessor": preprocessor,
            "estimator": estimator,
            "target": self.target,
            "layout": self.layout,
            "decimal": self.decimal,
            "missing": sorted(self.missing),
        }
        save_archive(path, "model", VERSION, header, arrays | fitted)


def load_model(path: PathLike) -> TableModel:
    """Read the model.npz that `qkcore run` wrote."""
    header, arrays = load_archive(path, "model", VERSION)
    try:
        return TableModel(
            Preprocessor.from_data(header["preprocessor"], arrays),
            estimator_from_data(header["estimator"], arrays),
            header["target"],
            tuple(header["layout"]),
            header["decimal"],
            frozenset(header["missing"]),
        )
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is a damaged model ({error!r}). Copy the file again.") from None
