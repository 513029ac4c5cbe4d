"""`qkcore encodings`."""

from pathlib import Path

import click

from qkcore.cli.options import config_options
from qkcore.cli.study import run_and_report


@click.command()
@config_options
def encodings(
    config_path: Path | None, overrides: tuple[str, ...], out: Path | None, force: bool, as_json: bool
) -> None:
    """Rank feature maps on a table, beside tuned classical models."""
    from qkcore.config.encodings import load_encodings
    from qkcore.studies.encodings import run_encodings

    study = load_encodings(config_path, overrides)
    stem = config_path.stem if config_path else "encodings"
    run_and_report(lambda store: run_encodings(study, store), stem, out, force, as_json)
