"""Runs the cells that a store lacks, and stores each as it ends."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import closing
from pathlib import Path

from qkcore.errors import InputError
from qkcore.execution.progress import progress_bar
from qkcore.storage import PathLike, load_archive, save_archive
from qkcore.studies.grid.cells import Cell, Outcome, attempt, explain

VERSION = 1
MAX_CELLS = 100_000


def run_cells(
    cells: Sequence[Cell], label: str, store: PathLike | None = None, executor: Executor | None = None
) -> list[Outcome]:
    """An outcome for each cell. A failure is never stored, so a rerun tries that cell again.

    Only this process touches the folder `store`, so the executor's workers need no shared disk.
    """
    paths = [Path(store, f"{cell.key}.npz") if store and cell.key else None for cell in cells]
    outcomes = {i: outcome for i, path in enumerate(paths) if path and (outcome := _load(path))}
    missing = {i: cell for i, cell in enumerate(cells) if i not in outcomes}
    with (
        warnings.catch_warnings(),  # Cells on threads can put the filters back in the wrong order.
        progress_bar(label, len(missing)) as advance,
        closing(_finished(missing, executor)) as finished,  # type: ignore[type-var]
    ):
        for i, outcome in finished:
            outcomes[i] = outcome
            if (path := paths[i]) and outcome.error is None:
                header = {"data": outcome.data, "warnings": outcome.warnings}
                save_archive(path, "cell", VERSION, header, outcome.arrays)
            advance(1)
    return [outcomes[i] for i in range(len(cells))]


def _finished(cells: Mapping[int, Cell], executor: Executor | None) -> Iterator[tuple[int, Outcome]]:
    away = {i: cell for i, cell in cells.items() if not cell.local}
    futures = {executor.submit(attempt, cell): i for i, cell in away.items()} if executor else {}
    try:
        for future in as_completed(futures):
            error = future.exception()  # A lost worker, or a cell that does not pickle.
            if isinstance(error, KeyboardInterrupt):
                raise error
            yield futures[future], Outcome(error=explain(error)) if error else future.result()
    finally:
        for future in futures:
            future.cancel()
    here = [i for i in cells if not executor or i not in away]
    for i in sorted(here, key=lambda i: cells[i].local):  # A device's queue holds nothing else up.
        yield i, attempt(cells[i])


def _load(path: Path) -> Outcome | None:
    try:
        header, arrays = load_archive(path, "cell", VERSION)
        return Outcome(header["data"], arrays, tuple(header["warnings"]), reused=True)
    except (InputError, KeyError):  # Absent or damaged, so it is computed again.
        return None
