"""What the configs of studies share: a table beside a run's, with lists of labelled entries."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from typing import Any, TypeVar

from qkcore.config.document import Document, read_document
from qkcore.errors import InputError
from qkcore.storage import PathLike

T = TypeVar("T")

Source = PathLike | Mapping[str, Any] | None
Entry = str | dict[str, Any]


def split_document(source: Source, overrides: Iterable[str], section: str) -> tuple[Document, Document]:
    """The run config, and the study's own table."""
    if isinstance(source, Mapping):
        if overrides:
            raise InputError("Overrides go with a config's path. Change the dictionary instead.")
        document = deepcopy(dict(source))
    else:
        document = read_document(source, overrides)
    if not isinstance(table := document.pop(section, {}), dict):
        raise InputError(f"{section} must be a table: write [{section}], and its keys on the lines below.")
    return document, table


def as_table(entry: Entry, key: str) -> Document:
    """A bare name stands for a table that holds only that."""
    return dict(entry) if isinstance(entry, Mapping) else {key: entry}


def labelled(what: str, key: str, entries: Iterable[Entry], build: Callable[[Document], T]) -> dict[str, T]:
    """What each entry builds, under its `label` or else its name and settings."""
    built = {}
    for entry in entries:
        table = as_table(entry, key)
        if key not in table:
            raise InputError(f"Each table in {what} needs the key {key}, which {entry!r:.80} lacks.")
        label = str(table.pop("label", None) or _label(table, key))
        if label in built:
            raise InputError(f"{what} lists {label!r} twice. Remove one, or give it a label.")
        built[label] = build(table)
    return built


def _label(table: Document, key: str) -> str:
    def word(name: str, value: Any) -> str:
        return value if isinstance(value, str) else name if value is True else f"{name}={value}"

    return " ".join([str(table[key]), *(word(k, v) for k, v in table.items() if k not in (key, "price"))])
