"""The options, inputs and outputs that the scripts here share."""

import argparse
from pathlib import Path

import numpy as np

from qkcore.tables import FileFormat, read_table


def parser(description, data=None):
    """`data` describes the path that a full run needs, if it needs one."""
    options = argparse.ArgumentParser(description=description)
    source = options.add_mutually_exclusive_group(required=bool(data))
    if data:
        source.add_argument("--data", type=Path, help=data)
    source.add_argument("--small", action="store_true", help="a quick run on generated data")
    options.add_argument("--out", type=Path, default=Path("runs/papers"), help="where tables and plots go")
    return options


def read_numbers(path, header=None):
    """A table of numbers, in any format that qkcore reads."""
    table = read_table(path, FileFormat(header=header))
    return np.column_stack([table.numbers(name) for name in table.columns])


def summarise(rows, by, value, digits=3, error="sem"):
    """A table of "mean ± error", with the last of `by` as its columns. `error` is "sem" or "std"."""

    def text(values):
        return f"{values.mean():.{digits}f} ± {values.agg(error):.{digits}f}".removesuffix(" ± nan")

    table = rows.pivot_table(value, index=by[:-1], columns=by[-1], aggfunc=text, sort=False, fill_value="")
    return table.to_string()


def save(out, name, rows, figure=None):
    out.mkdir(parents=True, exist_ok=True)
    rows.to_csv(out / f"{name}.csv", index=False)
    if figure is not None:
        figure.savefig(out / f"{name}.png", dpi=90)
    print(f"\nWrote {out / name}.*")
