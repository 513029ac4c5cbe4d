"""Where a command saves. Earlier results are never replaced unasked, or by unfinished ones."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from qkcore.errors import InputError


@contextmanager
def output_folder(
    out: Path | None, stem: str, files: Collection[str], force: bool
) -> Iterator[tuple[Path, Path]]:
    """Yield the folder, and a place to write `files`, from which they move there once all are whole.

    Enter it before the work starts, so that a folder that cannot be used is refused at once.
    """
    is_new = out is None or not out.exists()
    folder = _new_folder(Path("runs"), stem) if out is None else out
    if not force and (taken := [name for name in files if (folder / name).exists()]):
        raise InputError(
            f"{folder} already holds {taken[0]}. Choose another --out, or add --force to replace it."
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(prefix=".partial-", dir=folder) as staging:
            yield folder, Path(staging)
            for name in files:
                if Path(staging, name).exists():
                    Path(staging, name).replace(folder / name)
                elif force:
                    (folder / name).unlink(missing_ok=True)
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # Succeeds only if nothing was saved.


def _new_folder(parent: Path, stem: str) -> Path:
    parent.mkdir(exist_ok=True)
    numbers = count(2)
    folder = parent / stem
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            folder = parent / f"{stem}-{next(numbers)}"
        else:
            return folder
