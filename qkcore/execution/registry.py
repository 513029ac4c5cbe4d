"""Finds plugins, and makes their backends by name."""

import inspect
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any, TypeVar

import pluggy

from qkcore.backend import Backend, BackendSpec, ConverterSpec, hooks
from qkcore.errors import BackendError, InputError, QkcoreWarning, UnsupportedError, unknown

T = TypeVar("T")


@dataclass(frozen=True)
class BackendStatus:
    name: str
    summary: str
    installed: bool
    install: str = ""
    error: str | None = None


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


def backend_specs() -> dict[str, BackendSpec]:
    offers = contributions("qkcore_backends")
    return by_name("backend", ((plugin, spec.name, spec) for plugin, specs in offers for spec in specs))


def converter_specs() -> dict[str, ConverterSpec]:
    offers = contributions("qkcore_converters")
    return by_name("converter", ((plugin, spec.name, spec) for plugin, specs in offers for spec in specs))


def feature_maps() -> dict[str, Any]:
    """The feature-map classes, by the name that a config uses."""
    from qkcore.maps import BUILT_IN

    offers = [("qkcore", BUILT_IN), *contributions("qkcore_feature_maps")]
    return by_name(
        "feature map", ((plugin, name, kind) for plugin, maps in offers for name, kind in maps.items())
    )


def missing_modules(requires: Iterable[str]) -> list[str]:
    return [module for module in requires if find_spec(module) is None]


def backend_statuses() -> list[BackendStatus]:
    """Every backend, installed or not, and every plugin that failed to load. Imports no SDK."""
    return [
        *(
            BackendStatus(s.name, s.summary, not missing_modules(s.requires), s.install)
            for s in backend_specs().values()
        ),
        *(BackendStatus(name, "", False, error=error) for name, error in _load()[1].items()),
    ]


def load(spec: BackendSpec | ConverterSpec, target: str) -> Any:
    """Import "module" or "module:name" for a plugin, or say how to install its SDK."""
    if missing := missing_modules(spec.requires):
        raise BackendError(f"{spec.name} needs {', '.join(missing)}. Install it with: {spec.install}")
    try:
        return resolve_name(target)
    except ImportError as error:
        raise BackendError(f"{spec.name} failed to import ({error}). Try: {spec.install}") from error


def make_backend(backend: str | Backend, options: Mapping[str, Any] | None = None) -> Backend:
    """The backend of that name, built with `options`. A `Backend` object is returned as it is."""
    if isinstance(backend, Backend):
        if options:
            raise InputError(
                "backend_options go with a backend's name. Give them to its constructor instead."
            )
        return backend
    _refuse_credentials(options or {})
    specs, failures = backend_specs(), _load()[1]
    if not isinstance(backend, str) or backend not in specs:
        if str(backend) in failures:
            raise BackendError(f"The plugin {backend!r} failed to load ({failures[backend]}). Reinstall it.")
        raise unknown("backend", backend, specs)
    spec = specs[backend]
    factory = load(spec, spec.factory) if isinstance(spec.factory, str) else spec.factory
    if options:
        _check_options(backend, inspect.signature(factory).parameters, options)
    return factory(**options or {})


def _refuse_credentials(options: Mapping[str, Any]) -> None:
    """Options are saved with results, models and ledgers, so they must hold no secret."""
    for name, value in options.items():
        if re.search("token$|secret|password|(api|access).?key|credential", str(name).lower()):
            raise InputError(
                f"The backend option {name!r} looks like a credential, and options are saved with results. "
                "Put it in the SDK's own store or in the environment."
            )
        if isinstance(value, Mapping):
            _refuse_credentials(value)


def _check_options(name: str, accepted: Mapping[str, inspect.Parameter], options: Iterable[str]) -> None:
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        return
    for option in options:
        if option not in accepted:
            raise UnsupportedError(str(unknown(f"{name} option", option, accepted or ["(it takes none)"])))
