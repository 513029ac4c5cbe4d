"""Versioned files that hold only data and are replaced atomically."""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from qkcore.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is whole."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def stamp(kind: str, version: int) -> dict[str, Any]:
    """The keys that open every stored document."""
    return {"format": f"qkcore.{kind}", "version": version}


def check_stamp(document: object, kind: str, version: int, source: object) -> None:
    """Refuse a document of another kind, or of a version newer than `version`."""
    if not isinstance(document, dict) or document.get("format") != f"qkcore.{kind}":
        raise InputError(f"{source} is not a qkcore {kind}. Check that it is the right file.")
    if document.get("version") not in range(1, version + 1):
        raise InputError(
            f"{source} has {kind} format {document.get('version')!r}, but this qkcore reads up to "
            f"{version}. Upgrade qkcore to open it."
        )


def save_archive(
    path: PathLike, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write a NumPy .npz archive of `arrays`, with `header` beside them as JSON."""
    text = json.dumps({**stamp(kind, version), **header})
    with atomic_write(path) as file:
        np.savez(file, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def load_archive(path: PathLike, kind: str, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read what `save_archive` wrote: the header and the arrays."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").tobytes())
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror or error}. Check the path.") from error
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is not a whole qkcore {kind}: it is damaged, cut short or another kind of file. "
            "Check the path, or copy the file again."
        ) from error
    check_stamp(header, kind, version, path)
    return header, arrays
