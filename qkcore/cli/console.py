"""What commands print: results on standard output, and warnings and errors on standard error."""

import io
import json
import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import click

from qkcore.errors import QkcoreError, QkcoreWarning

_WARNINGS = "qkcore.warnings"
_INTERRUPTED = 130


class PlainGroup(click.Group):
    """Shows no traceback for what is not a bug."""

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        shown = ctx.meta.setdefault(_WARNINGS, [])

        def show(message: Warning | str, *details: Any) -> None:
            if (text := str(message)) not in shown:
                shown.append(text)
                click.echo(f"Warning: {printable(text)}", err=True)

        with warnings.catch_warnings(action="always", category=QkcoreWarning):
            warnings.showwarning = show  # type: ignore[assignment]
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except (QkcoreError, OSError) as error:
                raise click.ClickException(printable(str(error))) from error
            except MemoryError as error:
                raise click.ClickException("Out of memory. Use fewer rows or qubits.") from error
            except KeyboardInterrupt as interrupt:
                click.echo(
                    printable(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", ())])), err=True
                )
                ctx.exit(_INTERRUPTED)


def warnings_shown() -> list[str]:
    return list(click.get_current_context().meta[_WARNINGS])


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a terminal does not obey them."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def to_json(document: Any) -> str:
    return json.dumps(document, indent=2, allow_nan=False)


def print_line(text: str = "") -> None:
    click.echo(printable(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> None:
    """Aligned columns, with numbers to three places. Lines are never wrapped, so commands can be copied."""
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(
            *(printable(c) if isinstance(c, str) else "-" if c is None else f"{c:.3f}" for c in row)
        )
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)
