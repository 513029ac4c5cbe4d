"""`qkcore check-backend`."""

import sys
from contextlib import redirect_stdout

import click

from qkcore.cli.console import print_line, to_json
from qkcore.cli.options import json_option


@click.command("check-backend")
@click.argument("name")
@click.option("--set", "options", multiple=True, metavar="KEY=VALUE", help="A backend option. Repeatable.")
@json_option
def check_backend(name: str, options: tuple[str, ...], as_json: bool) -> None:
    """Run the conformance suite on a backend. The exit status is 1 if a check fails."""
    from qkcore.config.document import read_document
    from qkcore.testing import run_checks

    with redirect_stdout(sys.stderr):
        faults = dict(run_checks(name, **read_document(None, options)))
    failed = {check: fault for check, fault in faults.items() if fault}
    if as_json:
        click.echo(to_json({"backend": name, "passed": not failed, "checks": faults}))
    else:
        for check, fault in faults.items():
            print_line(f"FAILED  {check}: {fault}" if fault else f"ok      {check}")
        print_line(f"{name} passed {len(faults) - len(failed)} of {len(faults)} checks.")
    sys.exit(1 if failed else 0)
