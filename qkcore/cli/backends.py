"""`qkcore backends`."""

from dataclasses import asdict

import click

from qkcore.cli.console import print_table, to_json
from qkcore.cli.options import json_option


@click.command()
@json_option
def backends(as_json: bool) -> None:
    """List the backends, and how to install the missing ones."""
    from qkcore.execution.registry import backend_statuses

    statuses = backend_statuses()
    if as_json:
        click.echo(to_json({"backends": [asdict(status) for status in statuses]}))
        return
    rows = (
        (s.name, "broken", s.error)
        if s.error
        else (s.name, "installed", s.summary)
        if s.installed
        else (s.name, "missing", f"{s.summary}. Install: {s.install}")
        for s in statuses
    )
    print_table(("Backend", "Status", ""), rows)
