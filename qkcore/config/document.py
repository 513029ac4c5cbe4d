"""A config as nested dictionaries: the file, with the command line's overrides."""

import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qkcore.errors import InputError, TooLargeError
from qkcore.storage import PathLike, cannot_open
from qkcore.tables.text import read_text

Document = dict[str, Any]

PATH_KEYS = (("data", "path"), ("feature_map", "path"), ("kernel", "cache"))
"""The settings that name files."""
MAX_BYTES = 10_000_000


def read_document(path: PathLike | None, overrides: Iterable[str] = ()) -> Document:
    """The settings, with absolute paths: relative to the file, or in `overrides` to the current folder."""
    document: Document = {}
    if path is not None:
        document = _read(Path(path))
        _anchor(document, Path(path).parent)
    for override in overrides:
        _apply(document, override)
    _anchor(document, Path.cwd())
    return document


def _read(path: Path) -> Document:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TooLargeError(f"{path} is too large for a config. Name a table as path under [data].")
        text = read_text(path)
        return tomllib.loads(text)
    except OSError as error:
        raise cannot_open(path, error) from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "Put text in straight quotes, and Windows paths in single ones."
        if path.suffix.lower() != ".toml":
            hint = "To use a table, give --set data.path=FILE --set data.target=COLUMN."
        elif "\xa0" in text:
            hint = "It holds a no-break space: type a plain space in its place."
        raise InputError(f"{path} is not valid TOML: {error}. {hint}") from None


def _apply(document: Document, override: str) -> None:
    """Set "table.key=value", where the value is TOML or else plain text. An empty value removes the key."""
    dotted, equals, text = override.partition("=")
    *tables, key = names = [name.strip() for name in dotted.split(".")]
    if not (equals and all(names)):
        raise InputError(f"Cannot read --set {override!r}. Write it as in --set kernel.shots=1000.")
    for name in tables:
        document = document.setdefault(name, {})
        if not isinstance(document, dict):
            raise InputError(f"Cannot set {dotted}: {name} is a value, not a table.")
    if not text:
        document.pop(key, None)
        return
    try:
        document[key] = tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        document[key] = text


def _anchor(document: Document, folder: Path) -> None:
    for name, key in PATH_KEYS:
        table = document.get(name)
        if isinstance(table, dict) and isinstance(table.get(key), str):
            table[key] = str(locate(table[key], folder))


def locate(path: str, folder: Path) -> Path:
    """The absolute form of a path that a config in `folder` names."""
    if any(character < " " for character in path):
        raise InputError(f"The path {path!r} holds a control character. Put Windows paths in single quotes.")
    return (folder / os.path.expanduser(path)).absolute()
