"""Validates a table of a config against the parameters of the class that it describes."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import is_dataclass
from typing import Any, TypeVar, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from qkcore.errors import InputError, unknown

T = TypeVar("T")

_RULES = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False, extra="forbid")


class UnknownKeyError(InputError):
    def __init__(self, section: str, key: str, known: Collection[str]) -> None:
        super().__init__(*unknown(f"key in [{section}]:", key, known).args)
        self.key = key


def parameters(cls: type) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(cls).parameters


def bind(
    cls: type[T], section: str, table: Mapping[str, Any], searchable: Collection[str] = (), **given: Any
) -> tuple[T, dict[str, list[Any]]]:
    """An instance from the table's keys and `given`, and the `searchable` keys that list several values."""
    accepted = {name: parameter for name, parameter in parameters(cls).items() if name not in given}
    hints = get_type_hints(cls if is_dataclass(cls) else cls.__init__)
    values, lists = {}, {}
    for key, value in table.items():
        if key not in accepted:
            raise UnknownKeyError(section, key, accepted)
        hint, where = hints.get(key, Any), f"{key} in [{section}]"
        try:
            values[key] = validate(hint, value, where)
        except InputError:
            if not (key in searchable and isinstance(value, list) and value):
                raise
            lists[key] = [validate(hint, item, where) for item in value]
    for name, parameter in accepted.items():
        if parameter.default is parameter.empty and name not in values:
            raise InputError(f"[{section}] lacks the key {name}, which {cls.__name__} needs.")
    try:
        return cls(**values, **given), lists
    except InputError as error:
        raise type(error)(f"In [{section}]: {error}") from None


def validate(hint: Any, value: Any, where: str) -> Any:
    """The value as the hinted type. One item can stand for a list of one."""
    adapter = TypeAdapter(hint) if is_dataclass(hint) else TypeAdapter(hint, config=_RULES)
    problems: list[str] = []
    for candidate in (value, [value]):
        try:
            result = adapter.validate_python(candidate)
        except ValidationError as error:
            problems = problems or [detail["msg"].removeprefix("Input ") for detail in error.errors()]
            continue
        if isinstance(value, bool) and not isinstance(result, bool):
            raise InputError(f"{where} cannot be true or false. Give a value, or leave the key out.")
        return result
    raise InputError(f"{where} is {value!r:.80}, but {', or '.join(dict.fromkeys(problems))}.")
