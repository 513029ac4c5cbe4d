"""`qkcore predict`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from qkcore.cli.console import to_json, warnings_shown
from qkcore.cli.options import force_option, json_option
from qkcore.errors import InputError, check_choice


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("table_path", metavar="TABLE", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write the CSV to this file.")
@click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="As in --set kernel.max_shots=9000."
)
@force_option
@json_option
@click.option("--separator", help="The table's column separator.")
@click.option("--decimal", type=click.Choice([".", ","]), help="Its decimal mark.")
@click.option("--header/--no-header", default=None, help="Whether its first row names the columns.")
@click.option("--sheet", help="Its sheet, in a workbook.")
def predict(
    model_path: Path,
    table_path: Path,
    out: Path | None,
    overrides: tuple[str, ...],
    force: bool,
    as_json: bool,
    **form: Any,
) -> None:
    """Apply a saved model to the rows of a table.

    MODEL is a run's folder, or its model.npz. The output is CSV: each row's line in TABLE, and its outputs.
    """
    from qkcore.storage import write_text
    from qkcore.studies.model import load_model
    from qkcore.tables import FileFormat
    from qkcore.tables.text import columns_to_csv

    if out is not None and out.exists() and not force:
        raise InputError(f"{out} exists. Choose another --out, or add --force to replace it.")
    model = load_model(model_path / "model.npz" if model_path.is_dir() else model_path)
    _change_spending(model.estimator.kernel_, overrides)
    table = model.read(table_path, FileFormat(**form))
    with redirect_stdout(sys.stderr):
        outputs = model.outputs(table)
    text = columns_to_csv({"line": table.lines, **outputs.columns})
    if out is not None:
        write_text(out, text)
    if as_json:
        document = {
            "target": model.target or None,
            "lines": table.lines.tolist(),
            "predictions": outputs.predicted.tolist(),
            **{name: column.tolist() for name, column in outputs.columns.items() if name != "prediction"},
            "warnings": warnings_shown(),
        }
        click.echo(to_json(document))
    elif out is None:
        click.echo(text, nl=False)


def _change_spending(kernel: Any, overrides: tuple[str, ...]) -> None:
    """Any other setting would make the kernel differ from the one that the model was fitted to."""
    from qkcore.config.document import read_document
    from qkcore.kernels.spending import OPTIONS

    for override in overrides:
        key = ".".join(override.partition("=")[0].strip().split(".")[:2])
        check_choice("setting for predict", key, (f"kernel.{name}" for name in OPTIONS))
    kernel.set_params(**read_document(None, overrides).get("kernel", {}))
