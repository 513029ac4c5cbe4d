"""`qkcore jobs`."""

from datetime import UTC, datetime
from pathlib import Path

import click

from qkcore.cli.console import print_line, print_table, to_json
from qkcore.cli.options import json_option
from qkcore.errors import InputError


@click.command()
@click.option(
    "--ledger", "path", type=click.Path(path_type=Path), help="A kernel's cache, if not the default."
)
@click.option("--all", "everything", is_flag=True, help="List finished jobs too.")
@click.option("--cancel", multiple=True, metavar="ID", help='Cancel a job, or "all". Repeatable.')
@click.option(
    "--forget", multiple=True, metavar="ID", help="Give up on a job, so that a rerun buys it again."
)
@click.option(
    "--adopt", type=(str, str), metavar="ID JOB_ID", help="Tie an unanswered submission to its job."
)
@json_option
def jobs(
    path: Path | None,
    everything: bool,
    cancel: tuple[str, ...],
    forget: tuple[str, ...],
    adopt: tuple[str, str] | None,
    as_json: bool,
) -> None:
    """List and cancel the jobs in a ledger. ID is the vendor's job id or the start of the token."""
    from qkcore.execution import jobs as remote
    from qkcore.execution.ledger import Ledger, State, default_path

    if path is not None and not path.exists():
        raise InputError(f"There is no ledger at {path}. Give the path that the kernel has as its cache.")
    ledger = Ledger(path or default_path())
    chosen = [remote.find_batch(ledger, name) for name in cancel if name != "all"]
    remote.cancel_each(ledger, remote.unfinished(ledger) if "all" in cancel else chosen)
    for name in forget:
        ledger.fail(remote.find_batch(ledger, name).token, "Given up.", refund=False)
    if adopt:
        remote.adopt(ledger, remote.find_batch(ledger, adopt[0]), adopt[1])
    batches = ledger.batches()
    listed = [
        {
            "token": batch.token[:12],
            "state": str(batch.state),
            "backend": batch.backend,
            "job": batch.job,
            "circuits": batch.circuits,
            "shots": batch.shots,
            "submitted": datetime.fromtimestamp(batch.created, UTC).isoformat(timespec="seconds"),
            "note": batch.note,
        }
        for batch in batches
        if everything or batch.state != State.DONE
    ]
    spent = ledger.spent(billed=True, account=None)
    if as_json:
        click.echo(to_json({"ledger": str(ledger.path), "jobs": listed, "billed": vars(spent)}))
        return
    if listed:
        print_table(
            [key.capitalize() for key in listed[0]], ([str(v or "") for v in job.values()] for job in listed)
        )
    done, cost = sum(batch.state == State.DONE for batch in batches), f", costing {spent.cost:,.2f}"
    print_line(f"{ledger.path}: {done:,} of {len(batches):,} jobs done")
    print_line(f"Billed: {spent.shots:,} shots in {spent.circuits:,} circuits{cost if spent.cost else ''}")
