"""Decides which named parameters of an imported circuit are features, and in what order."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from qkcore.circuit import Expr, t, x
from qkcore.errors import InputError, check_choice


def assign_roles(names: list[str], features: Iterable[Any] | None) -> list[Expr]:
    """The x[i] or t[i] that each name stands for."""
    families: dict[str, list[str]] = defaultdict(list)
    for name in sorted(names, key=_split):
        families[_split(name)[0]].append(name)
    if features is not None:
        data = _chosen([features] if isinstance(features, str) else features, names, families)
        roles = {name: x[i] for i, name in enumerate(data)}
    elif "x" in families or list(families) == ["t"]:
        roles = _numbered(families.get("x", []), "x")
    elif len(families) > 1 and any(len(members) > 1 for members in families.values()):
        raise InputError(
            f"The circuit has the parameters {', '.join(families)}, so it is unclear which take the data. "
            f"Name those x, or pass features={[next(iter(families))]}."
        )
    else:
        roles = {name: x[i] for i, name in enumerate(sorted(names, key=_split))}
    rest = [name for members in families.values() for name in members if name not in roles]
    roles |= (
        _numbered(rest, "t") if rest == families.get("t") else {name: t[i] for i, name in enumerate(rest)}
    )
    return [roles[name] for name in names]


def _split(name: str) -> tuple[str, int]:
    """x[3], x3, x_3 and Qiskit's exported _x_3_ all give ("x", 3). A name without a number gets −1."""
    match = re.fullmatch(r"_?(.*?)[_\[]?(\d{1,9})[_\]]?", name)
    return (match[1], int(match[2])) if match else (name, -1)


def _numbered(names: list[str], kind: str) -> dict[str, Expr]:
    numbers = [max(_split(name)[1], 0) for name in names]
    if len(set(numbers)) < len(names):
        raise InputError(f"Two of {', '.join(names)} have one number. Rename them, or pass features=[...].")
    return {name: (x if kind == "x" else t)[number] for name, number in zip(names, numbers, strict=True)}


def _chosen(features: Iterable[Any], names: list[str], families: dict[str, list[str]]) -> list[str]:
    data: list[str] = []
    for feature in features:
        name = str(getattr(feature, "name", feature))
        check_choice("parameter", name, {*names, *families})
        data += [name] if name in names else families[name]
    if len(set(data)) < len(data):
        raise InputError("features names a parameter twice. List each once.")
    return data
