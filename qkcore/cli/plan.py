"""`qkcore plan`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path

import click

from qkcore.cli.console import print_line, print_table, to_json, warnings_shown
from qkcore.cli.folder import output_folder
from qkcore.cli.options import config_options


@click.command()
@config_options
def plan(
    config_path: Path | None, overrides: tuple[str, ...], out: Path | None, force: bool, as_json: bool
) -> None:
    """Show the circuits, shots, jobs, memory and money that `run` would take. Submits nothing.

    It saves plan.json only if --out is given.
    """
    from qkcore.config import load_config
    from qkcore.execution.memory import format_bytes
    from qkcore.storage import write_text
    from qkcore.studies.planning import plan_study

    with redirect_stdout(sys.stderr):
        planned = plan_study(load_config(config_path, overrides).study)
    steps = {"training": planned.training, "test": planned.test, "total": planned.total}
    document = {
        **asdict(planned.total),
        "training": asdict(planned.training),
        "test": asdict(planned.test),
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
    print_line(f"Route   {planned.training.route}")
    if planned.total.ledger:
        print_line(f"Ledger  {planned.total.ledger} (what it holds is not counted)")
    if planned.refusal:
        print_line(f"The run would be refused. {planned.refusal}")
