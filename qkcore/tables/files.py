"""Opens each kind of table file, and scikit-learn's bundled datasets."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from qkcore.errors import InputError, TooLargeError, check_choice
from qkcore.storage import PathLike, cannot_open
from qkcore.tables import cells
from qkcore.tables.layout import Row, check_names, holds_names, lay_out
from qkcore.tables.messages import listing
from qkcore.tables.table import Table
from qkcore.tables.text import read_text

DATASETS = ("breast_cancer", "diabetes", "digits", "iris", "wine")
MAX_FILE_BYTES = 500_000_000

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OTHER_FORMATS = (".gz", ".bz2", ".xz", ".zip", ".json", ".jsonl", ".npy", ".npz", ".pkl", ".pdf")
_ARFF_TYPE = re.compile(r"""(?im)^(@attribute\s+(?:'[^'\n]*'|"[^"\n]*"|[^\s'"]+)\s+)(?:(integer)|date\b.*)""")


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """How a file is laid out. Whatever is None is read from the file itself."""

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    sheet: str | None = None
    missing: tuple[str | float, ...] = ()

    def __post_init__(self) -> None:
        if self.separator in ("\\t", "tab"):  # A tab is hard to type in a shell.
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n\0'):
            raise InputError(
                f'separator must be one character such as ";", or "tab", not {self.separator!r}.'
            )


def read_table(path: PathLike, form: FileFormat | None = None, expected: Collection[str] = ()) -> Table:
    """Read a CSV, TSV, Excel, OpenDocument, Parquet or ARFF file. `expected` names locate its header."""
    path, form = Path(path), form or FileFormat()
    source, suffix = path.name, path.suffix.lower()
    missing = frozenset(cells.category_key(str(value)) for value in form.missing)
    if suffix in _OTHER_FORMATS:
        raise InputError(f"Cannot read {suffix} files. Save {source} as CSV, Excel, Parquet or ARFF.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TooLargeError(f"{source} is past the limit of {MAX_FILE_BYTES:,} bytes. Use fewer rows.")
        if suffix in (".parquet", ".pq"):
            return from_frame(source, _read_parquet(path), missing)
        if suffix == ".arff":
            return from_frame(source, _read_arff(path), missing)
        workbook = suffix in _WORKBOOKS
        grid = _sheet_rows(path, form, expected) if workbook else _text_rows(path, form.separator)
        table = lay_out(source, grid, form.header, expected)
    except OSError as error:
        raise cannot_open(path, error) from error
    return replace(table, decimal=form.decimal or cells.decimal_mark(table.columns.values()), missing=missing)


def read_dataset(name: str) -> Table:
    """One of scikit-learn's bundled datasets, with its labels in the column "target"."""
    from sklearn import datasets

    check_choice("dataset", name, DATASETS)
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    return from_frame(name, bunch.frame)


def from_frame(source: str, frame: pd.DataFrame, missing: frozenset[str] = frozenset()) -> Table:
    if frame.empty:
        raise InputError(f"{source} has no rows. Check that it was saved or exported in full.")
    names = [cells.clean(str(name)) for name in frame.columns]
    check_names(source, names)
    columns, categorical = {}, set()
    for name, (_, column) in zip(names, frame.items(), strict=True):
        texts = column.map(_as_text) if column.dtype == object else column.astype(str)
        columns[name] = np.where(column.isna(), "", texts.to_numpy(dtype=object))
        if isinstance(column.dtype, pd.CategoricalDtype):
            categorical.add(name)
    return Table(source, columns, np.arange(1, len(frame) + 1), ".", missing, frozenset(categorical))


def _as_text(cell: object) -> str:
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def _text_rows(path: Path, separator: str | None) -> Iterator[Row]:
    text = read_text(path)
    if "\0" in text.lstrip().partition("\n")[0]:
        raise InputError(
            f"{path.name} is not text in a known encoding. Save it as UTF-8 CSV or, if it is a workbook or "
            "Parquet, give it that extension."
        )
    separator = separator or _separator(text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path.name}, line {line} is not CSV ({error}). Look for an unclosed quote."
        ) from error


def _separator(text: str) -> str:
    sample = "\n".join([line for line in text[:200_000].split("\n") if line.strip()][:30]).replace("\0", "")
    marks = [mark for mark in ",;\t|" if mark in sample]
    if len(marks) < 2:
        return marks[0] if marks else " " if sample.count(" ") > sample.count("\n") else ","
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=marks, method="consistency")
    if dialect is None or not dialect.delimiter:
        raise InputError(f"Cannot tell which of {listing(marks)} separates the columns. Set separator.")
    return str(dialect.delimiter)


def _sheet_rows(path: Path, form: FileFormat, expected: Collection[str]) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            if form.sheet is not None:
                check_choice("sheet", form.sheet, book.sheet_names)
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in ([form.sheet] if form.sheet else book.sheet_names)
            }
    except CalamineError as error:
        raise _damaged(path, "workbook", error) from error
    filled = [name for name, rows in sheets.items() if rows]
    fitting = [name for name in filled if holds_names(sheets[name], expected)] or filled
    if len(fitting) > 1:
        raise InputError(f"{path.name} has the sheets {listing(fitting)}. Set sheet to one of them.")
    rows = sheets[fitting[0]] if fitting else []
    # True numbers are written out with the decimal mark of any numbers that were stored as text.
    texts = ((cell for cell in column if isinstance(cell, str)) for column in zip(*rows, strict=True))
    mark = form.decimal or cells.decimal_mark(texts) or "."
    for line, row in enumerate(rows, 1):
        yield line, [_cell_text(cell, mark) for cell in row]


def _cell_text(cell: object, mark: str) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return text.replace(".", mark) + "0" * (text[-4:-3] == "." and "e" not in text)  # 1.234 is not 1234.


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import ArrowException

    try:
        frame = pd.read_parquet(path, engine="pyarrow")
    except (ArrowException, ValueError) as error:
        raise _damaged(path, "Parquet file", error) from error
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def _read_arff(path: Path) -> pd.DataFrame:
    import arff

    # Weka reads "integer" as any number, and has dates. The library rounds the one and refuses the other.
    text = _ARFF_TYPE.sub(lambda m: m[1] + ("real" if m[2] else "string"), read_text(path))
    try:
        document = arff.loads(text)
    except (arff.ArffException, ValueError) as error:
        raise _damaged(path, "ARFF file", error) from error
    frame = pd.DataFrame(document["data"], columns=[name for name, _ in document["attributes"]])
    return frame.astype({name: "category" for name, kind in document["attributes"] if isinstance(kind, list)})


def _damaged(path: Path, kind: str, error: Exception) -> InputError:
    return InputError(f"{path.name} is not a readable {kind} ({error}). Save or copy it again.")
