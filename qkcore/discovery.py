"""Finds the installed plugins, and imports their SDKs only when they are used."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any, TypeVar

import pluggy

from qkcore import hooks
from qkcore.errors import BackendError, QkcoreWarning
from qkcore.hooks import BackendSpec, ConverterSpec

T = TypeVar("T")


@cache
def _load() -> tuple[pluggy.PluginManager, dict[str, str]]:
    """The plugins that import, and the error of each that does not."""
    manager, failures = pluggy.PluginManager("qkcore"), {}
    manager.add_hookspecs(hooks)
    for entry in entry_points(group="qkcore"):
        try:
            manager.register(entry.load(), entry.value)
        except Exception as error:
            failures[entry.name] = f"{type(error).__name__}: {error}"
            warnings.warn(f"The plugin {entry.value} failed to load: {error!r}", QkcoreWarning, 2)
    return manager, failures


def plugin_manager() -> pluggy.PluginManager:
    """The manager of all plugins. `plugin_manager().register(module)` adds one that is not installed."""
    return _load()[0]


def failures() -> dict[str, str]:
    """The error of each plugin that failed to import, by its entry point's name."""
    return _load()[1]


def contributions(hook: str) -> Iterator[tuple[str, Any]]:
    """Each plugin's name and its answer to a hook. A plugin that fails is reported and passed over."""
    for implementation in getattr(plugin_manager().hook, hook).get_hookimpls():
        try:
            answer: Any = implementation.function()
            yield implementation.plugin_name, answer if isinstance(answer, Mapping) else list(answer)
        except Exception as error:
            warnings.warn(
                f"The plugin {implementation.plugin_name} failed in {hook}: {error!r}", QkcoreWarning, 2
            )


def by_name(kind: str, offers: Iterable[tuple[str, str, T]]) -> dict[str, T]:
    """Index (plugin, name, thing) offers, refusing a name that two plugins claim."""
    found: dict[str, tuple[str, T]] = {}
    for plugin, name, thing in offers:
        if name in found:
            raise BackendError(
                f"The plugins {found[name][0]} and {plugin} both add a {kind} named {name!r}. "
                "Uninstall or rename one."
            )
        found[name] = plugin, thing
    return {name: thing for name, (_, thing) in sorted(found.items())}


def missing_modules(requires: Iterable[str]) -> list[str]:
    return [module for module in requires if find_spec(module) is None]


def load(spec: BackendSpec | ConverterSpec, target: str) -> Any:
    """Import "module" or "module:name" for a plugin, or say how to install its SDK."""
    if missing := missing_modules(spec.requires):
        raise BackendError(f"{spec.name} needs {', '.join(missing)}. Install it with: {spec.install}")
    try:
        return resolve_name(target)
    except ImportError as error:
        raise BackendError(f"{spec.name} failed to import ({error}). Try: {spec.install}") from error
