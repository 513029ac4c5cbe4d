"""The backends, converters and feature maps that plugins add, by name."""

import inspect
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from qkcore.backend import Backend, BackendSpec, ConverterSpec
from qkcore.discovery import by_name, contributions, failures, load, missing_modules
from qkcore.errors import BackendError, InputError, UnsupportedError, unknown


@dataclass(frozen=True)
class BackendStatus:
    name: str
    summary: str
    installed: bool
    install: str = ""
    error: str | None = None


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


def backend_statuses() -> list[BackendStatus]:
    """Every backend, installed or not, and every plugin that failed to load. Imports no SDK."""
    return [
        *(
            BackendStatus(s.name, s.summary, not missing_modules(s.requires), s.install)
            for s in backend_specs().values()
        ),
        *(BackendStatus(name, "", False, error=error) for name, error in failures().items()),
    ]


def make_backend(backend: str | Backend, options: Mapping[str, Any] | None = None) -> Backend:
    """The backend of that name, built with `options`. A `Backend` object is returned as it is."""
    if isinstance(backend, Backend):
        if options:
            raise InputError(
                "backend_options go with a backend's name. Give them to its constructor instead."
            )
        return backend
    if not isinstance(options, Mapping | None):
        raise InputError("backend_options must be a table, such as {'device': 'cpu'}.")
    _refuse_credentials(options or {})
    specs, broken = backend_specs(), failures()
    if not isinstance(backend, str) or backend not in specs:
        if str(backend) in broken:
            raise BackendError(f"The plugin {backend!r} failed to load ({broken[backend]}). Reinstall it.")
        raise unknown("backend", backend, specs)
    spec = specs[backend]
    factory = load(spec, spec.factory) if isinstance(spec.factory, str) else spec.factory
    if options:
        _check_options(backend, inspect.signature(factory).parameters, options)
    made = factory(**options or {})
    made.name = backend
    return made


def _refuse_credentials(options: Mapping[str, Any]) -> None:
    """Options are saved with results, models and ledgers, so they must hold no secret."""
    for name, value in options.items():
        if re.search("token$|secret|password|(api|access).?key|credential", str(name).lower()):
            raise InputError(
                f"The backend option {name!r} looks like a credential, and options are saved with results. "
                "Put it in the SDK's own store or in the environment."
            )
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, Mapping):
                _refuse_credentials(item)


def _check_options(name: str, accepted: Mapping[str, inspect.Parameter], options: Iterable[str]) -> None:
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        return
    for option in options:
        if option not in accepted:
            raise UnsupportedError(str(unknown(f"{name} option", option, accepted or ["(it takes none)"])))
