"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
force_option = click.option("--force", is_flag=True, help="Replace earlier results at --out.")

_CONFIG_OPTIONS = (
    click.argument("config_path", metavar="[CONFIG]", required=False, type=click.Path(path_type=Path)),
    click.option(
        "--set",
        "overrides",
        multiple=True,
        metavar="KEY=VALUE",
        help="Change a setting, as in --set kernel.shots=1000. Repeatable.",
    ),
    click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="Where to save. By default a new folder in runs/.",
    ),
    force_option,
    json_option,
)


def config_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """For a command that reads a config: `config_path`, `overrides`, `out`, `force` and `as_json`."""
    for option in reversed(_CONFIG_OPTIONS):
        command = option(command)
    return command
