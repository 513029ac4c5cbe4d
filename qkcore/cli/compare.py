"""`qkcore compare`."""

from pathlib import Path

import click

from qkcore.cli.options import config_options
from qkcore.cli.study import run_and_report


@click.command()
@config_options
def compare(
    config_path: Path | None, overrides: tuple[str, ...], out: Path | None, force: bool, as_json: bool
) -> None:
    """Compare backends, noise, shots, mitigations and repairs against the exact kernel."""
    from qkcore.config.compare import load_comparison
    from qkcore.studies.compare import run_comparison

    study = load_comparison(config_path, overrides)
    stem = config_path.stem if config_path else "compare"
    run_and_report(lambda store: run_comparison(study, store), stem, out, force, as_json)
