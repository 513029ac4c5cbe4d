"""Kernels and their parts as JSON-like data."""

import os
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

import numpy as np

from qkcore.circuit import Circuit
from qkcore.errors import InputError, check_choice
from qkcore.execution.registry import feature_maps
from qkcore.maps import FeatureMap
from qkcore.noise import NoiseModel

_TAG = "@"


def to_data(value: Any, opaque: Callable[[Any], Any]) -> Any:
    """Write a value, passing anything that is not data to `opaque`."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Circuit):
        return {_TAG: "circuit", **value.to_dict()}
    if isinstance(value, NoiseModel):
        return {_TAG: "noise", **to_data(value.to_dict(), opaque)}
    if isinstance(value, Mapping):
        return {str(key): to_data(item, opaque) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_data(item, opaque) for item in value]
    classes = _map_classes() if isinstance(value, FeatureMap) else _kernel_classes()
    for tag, kind in classes.items():
        if type(value) is kind:
            settings = value.get_params(deep=False)
            settings.pop("cluster", None)  # A file must not send its reader's rows anywhere.
            return {_TAG: tag, **to_data(settings, opaque)}
    return opaque(value)


def from_data(data: Any) -> Any:
    if isinstance(data, list):
        return [from_data(item) for item in data]
    if not isinstance(data, dict):
        return data
    tag, settings = data.get(_TAG), {key: item for key, item in data.items() if key != _TAG}
    if tag == "circuit":
        return Circuit.from_dict(settings)
    settings = {key: from_data(item) for key, item in settings.items() if not (tag and key == "cluster")}
    if tag is None:
        return settings
    classes = {"noise": NoiseModel, **_map_classes(), **_kernel_classes()}
    check_choice("kernel or feature map", tag, classes)
    try:
        return classes[tag](**settings)
    except TypeError as error:
        raise InputError(f"The stored {tag} does not fit this qkcore ({error}). Upgrade qkcore.") from None


def _map_classes() -> dict[str, Any]:
    return {f"map.{name}": kind for name, kind in feature_maps().items()}


def _kernel_classes() -> dict[str, Any]:
    from qkcore.kernels import KERNELS, Product, Scaled, Sum  # They describe themselves through this module.

    kinds = {**KERNELS, "sum": Sum, "product": Product, "scaled": Scaled}
    return {f"kernel.{name}": kind for name, kind in kinds.items()}


def describe(kernel: Any) -> dict[str, Any]:
    """A kernel's settings for the record. An object that is not data shows as its type alone."""
    return to_data(kernel, lambda value: f"<{type(value).__name__}>")


def kernel_to_dict(kernel: Any) -> dict[str, Any]:
    """A kernel's settings as data, from which `kernel_from_dict` builds an equal kernel."""

    def refuse(value: Any) -> None:
        raise InputError(
            f"A {type(value).__name__} cannot be saved, because files hold only data. Use a registered "
            "name for it, qk.maps.Custom for a circuit, or a qk.NoiseModel for noise."
        )

    return to_data(kernel, refuse)


def kernel_from_dict(data: dict[str, Any]) -> Any:
    if not isinstance(data, dict) or not str(data.get(_TAG)).startswith("kernel."):
        raise InputError("The data does not describe a kernel. Check that the file is whole.")
    return from_data(data)
