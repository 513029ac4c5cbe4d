"""The pluggy hooks. They only register things; a plugin is a module in the entry-point group "qkcore"."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from qkcore.backend.contract import Backend
    from qkcore.maps import FeatureMap
    from qkcore.noise.calibration import Calibration

hookimpl = pluggy.HookimplMarker("qkcore")
hookspec = pluggy.HookspecMarker("qkcore")


@dataclass(frozen=True)
class BackendSpec:
    """A backend's name and how to make it, without importing its SDK yet."""

    name: str
    factory: str | Callable[..., Backend]
    """The class, or "module:Class" to import on first use."""
    summary: str = ""
    requires: tuple[str, ...] = ()
    """The top-level modules that must be installed."""
    install: str = ""
    """The command that installs them."""


@dataclass(frozen=True)
class ConverterSpec:
    """How to import and export one SDK's circuits, without importing the SDK yet."""

    name: str
    module: str
    """Holds `read(native, symbol, **options) -> Circuit` and `write(circuit)`.

    `symbol(name)` gives the angle that stands for the SDK's parameter of that name.
    """
    accepts: Callable[[object], bool]
    """Whether an object is a circuit of this SDK."""
    requires: tuple[str, ...] = ()
    install: str = ""


@hookspec
def qkcore_converters() -> Iterable[ConverterSpec]:
    """The circuit importers and exporters that this plugin adds."""
    raise NotImplementedError


@hookspec
def qkcore_backends() -> Iterable[BackendSpec]:
    """The backends that this plugin adds."""
    raise NotImplementedError


@hookspec
def qkcore_calibration(device: object) -> Calibration | None:
    """The calibration of a device, given by name or as an SDK's object. None if it is another plugin's."""
    raise NotImplementedError


@hookspec
def qkcore_feature_maps() -> Mapping[str, type[FeatureMap]]:
    """The feature maps that this plugin adds, by the name that a config uses."""
    raise NotImplementedError
