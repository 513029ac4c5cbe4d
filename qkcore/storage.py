"""Versioned files that hold only data and are replaced atomically."""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from qkcore.errors import InputError

PathLike = str | os.PathLike[str]

_DAMAGE = (ValueError, KeyError, EOFError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)
"""What a spoilt byte can raise. zipfile takes some for encryption, and NumPy tokenises an array's header."""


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


def cannot_open(path: PathLike, error: OSError) -> InputError:
    return InputError(f"Cannot open {path}: {error.strerror or error}. Check the path.")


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
        # The header goes last, so that an index which has lost its end cannot pass for whole.
        np.savez(file, allow_pickle=False, **arrays, header=np.frombuffer(text.encode(), np.uint8))


def load_archive(path: PathLike, kind: str, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read what `save_archive` wrote: the header and the arrays."""
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {name.removesuffix(".npy"): _read_array(archive, name) for name in archive.namelist()}
        header = json.loads(arrays.pop("header").tobytes())
    except OSError as error:
        raise cannot_open(path, error) from error
    except _DAMAGE as error:
        raise InputError(
            f"{path} is not a whole qkcore {kind}: it is damaged, cut short or another kind of file. "
            "Check the path, or copy the file again."
        ) from error
    check_stamp(header, kind, version, path)
    return header, arrays


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Reads to the member's end, where its checksum is tested. With a spoilt shape, `np.load` stops short."""
    with archive.open(name) as member:
        array: np.ndarray = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):
            raise ValueError(f"{name} is longer than its shape.")
    return array
