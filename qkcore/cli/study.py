"""What the commands that run a study share: where they save, and what they print."""

from __future__ import annotations

import sys
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qkcore.cli.console import print_line, print_table, to_json, warnings_shown
from qkcore.cli.folder import output_folder
from qkcore.errors import QkcoreWarning

if TYPE_CHECKING:
    from qkcore.studies.grid import StudyResult

FILES = ("results.csv", "summary.csv", "report.html", "result.json")


def run_and_report(
    run: Callable[[Path], StudyResult], stem: str, out: Path | None, force: bool, as_json: bool
) -> None:
    """`run` takes the folder of finished cells. Without `out` that is one for all runs, so any resumes."""
    from qkcore import reports
    from qkcore.storage import write_text

    started = time.perf_counter()
    with output_folder(out, stem, FILES, force) as (folder, staging), redirect_stdout(sys.stderr):
        result = run((out or folder.parent) / "cells")
        for message in result.warnings:
            warnings.warn(message, QkcoreWarning, stacklevel=1)
        result = replace(result, warnings=warnings_shown())
        reports.save_tables(result, staging)
        reports.report(result).save(staging / "report.html")
        seconds = round(time.perf_counter() - started, 3)
        document = to_json(result.to_dict() | {"seconds": seconds, "out": str(folder)})
        write_text(staging / "result.json", document + "\n")
    for status, where, reason in result.gaps().itertuples(index=False):
        if status == "failed":
            warnings.warn(f"Failed ({where}): {reason}", QkcoreWarning, stacklevel=1)
    if as_json:
        click.echo(document)
        return
    overview = result.overview()
    print_table(list(overview.columns), overview.itertuples(index=False))
    print_line()
    for status, where, reason in result.gaps().itertuples(index=False):
        if status == "skipped":
            print_line(f"Skipped ({where}): {reason}")
    for verdict in result.verdicts:
        print_line(f"- {verdict}")
    print_line()
    reused = f", {result.cells_reused:,} cells reused" if result.cells_reused else ""
    print_line(f"Saved in {folder} ({seconds:.1f} s{reused}). Open {folder / 'report.html'}")
