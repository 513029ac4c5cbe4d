"""From a user's table to arrays: reading, cleaning, encoding, scaling and PCA."""

from qkcore.tables.files import FileFormat, read_dataset, read_table
from qkcore.tables.labels import Labelled, split_off_labels
from qkcore.tables.preprocess import Preprocessing, Preprocessor, fit_preprocessor
from qkcore.tables.screening import screen_columns
from qkcore.tables.table import Table

__all__ = [
    "FileFormat",
    "Labelled",
    "Preprocessing",
    "Preprocessor",
    "Table",
    "fit_preprocessor",
    "read_dataset",
    "read_table",
    "screen_columns",
    "split_off_labels",
]
