"""`qkcore plan`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qkcore.cli.console import print_line, print_table, to_json, warnings_shown
from qkcore.cli.folder import output_folder
from qkcore.cli.options import config_options

if TYPE_CHECKING:
    from qkcore.studies.planning import StudyPlan


@click.command()
@config_options
def plan(
    config_path: Path | None, overrides: tuple[str, ...], out: Path | None, force: bool, as_json: bool
) -> None:
    """Show the circuits, shots, jobs, memory and money that a config would take. Submits nothing.

    With a [compare] or [encodings] table, it plans that study. It saves plan.json only if --out is given.
    """
    from qkcore.execution.memory import format_bytes
    from qkcore.storage import write_text

    with redirect_stdout(sys.stderr):
        planned = _plan(config_path, overrides)
    steps = {**planned.steps, "total": planned.total}
    document = {
        **asdict(planned.total),
        **{name: asdict(step) for name, step in planned.steps.items()},
        "refusal": planned.refusal,
        "warnings": warnings_shown(),
    }
    if out is not None:
        with output_folder(out, "", ["plan.json"], force) as (_, staging):
            write_text(staging / "plan.json", to_json(document) + "\n")
    if as_json:
        click.echo(to_json(document))
        return
    rows = (
        (
            f"{name.capitalize()}{', at most' * step.upper_bound}",
            *(f"{amount:,}" for amount in (step.circuits, step.shots, step.jobs)),
            format_bytes(step.memory_bytes),
            "no price set" if step.cost is None else f"{step.cost:,.2f}",
        )
        for name, step in steps.items()
    )
    print_table(("", "Circuits", "Shots", "Jobs", "Memory", "Cost"), rows)
    print_line()
    print_line(f"Route   {planned.total.route}")
    if planned.total.ledger:
        print_line(f"Ledger  {planned.total.ledger} (what it holds is not counted)")
    if planned.refusal:
        print_line(f"The run would be refused. {planned.refusal}")


def _plan(path: Path | None, overrides: tuple[str, ...]) -> StudyPlan:
    from qkcore.config import load_config
    from qkcore.config.compare import load_comparison
    from qkcore.config.document import read_document
    from qkcore.config.encodings import load_encodings
    from qkcore.studies.compare.run import plan_comparison
    from qkcore.studies.encodings.run import plan_encodings
    from qkcore.studies.planning import plan_study

    tables = read_document(path, overrides)
    if "compare" in tables:
        return plan_comparison(load_comparison(path, overrides))
    if "encodings" in tables:
        return plan_encodings(load_encodings(path, overrides))
    return plan_study(load_config(path, overrides).study)
