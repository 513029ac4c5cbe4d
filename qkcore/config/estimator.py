"""Builds the model that a config describes, with its kernel and map, and lists what is left to tuning."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from qkcore.config.binding import UnknownKeyError, bind, parameters, validate
from qkcore.config.document import Document
from qkcore.errors import InputError, check_choice
from qkcore.estimators import MODELS, KernelEstimator
from qkcore.estimators.linear import OnProjections
from qkcore.execution.registry import feature_maps
from qkcore.interop import from_native
from qkcore.kernels import KERNELS, QuantumKernel
from qkcore.maps import Custom, FeatureMap
from qkcore.studies.tuning import BANDWIDTH, Search

T = TypeVar("T")

CHOICES = {
    "feature_map": ("name", "zz"),
    "kernel": ("type", "fidelity"),
    "backend": ("name", "native"),
    "model": ("name", "svm"),
}
"""For each table that picks one of several things: the key that picks, and its default."""
_FAMILIES = {
    "svm": ("svc", "svr"),
    "gp": ("gpc", "gpr"),
    "nystroem": ("nystroem_classifier", "nystroem_regressor"),
    "projected_features": ("projected_classifier", "projected_regressor"),
}
"""The model names that stand for a classifier or a regressor, as the target requires."""
PREFIXES = {"feature_map": "kernel__feature_map__", "kernel": "kernel__", "model": ""}


def build_estimators(document: Document, seed: int) -> list[tuple[KernelEstimator, Search]]:
    """The one that is named, or those of a family that take all the keys of [model]: the classifier first."""
    families = {name: (name,) for name in MODELS} | _FAMILIES
    names, table = _chosen(document, "model", families)
    if issubclass(MODELS[names[0]], OnProjections):
        document = document | {"kernel": {"type": "projected"} | document.get("kernel", {})}
    kernel, search = build_kernel(document, seed)
    if issubclass(MODELS[names[0]], OnProjections):
        _refuse_outer_kernel(kernel, search)
    built: list[tuple[KernelEstimator, Search]] = []
    errors = []
    for cls in (MODELS[name] for name in names):
        defaults = {**cls.study_defaults, **({"random_state": seed} if hasattr(cls, "random_state") else {})}
        try:
            estimator, lists = bind(cls, "model", defaults | table, parameters(cls), kernel=kernel)
        except UnknownKeyError as error:
            errors.append(error)
            continue
        left_open = {name: values for name, values in cls.search.items() if name not in table}
        built.append((estimator, {**search, **left_open, **lists}))
    if not built:
        raise errors[0]
    return built


def _refuse_outer_kernel(kernel: QuantumKernel, search: Search) -> None:
    for key in ("outer", "gamma", "nu", "outer_options"):
        default = getattr(type(kernel), key, None)
        if f"kernel__{key}" in search or getattr(kernel, key, None) != default:
            raise InputError(f"Projected features use no outer kernel. Remove {key} from [kernel].")


def build_kernel(document: Document, seed: int) -> tuple[QuantumKernel, Search]:
    feature_map, search = build_feature_map(document)
    cls, table = _chosen(document, "kernel", KERNELS)
    backend, options = _name_and_rest(document, "backend")
    if "noise" in document:
        if "noise" in table:
            raise InputError("The noise is set both in [noise] and in [kernel]. Keep one.")
        table["noise"] = document["noise"]
    own_settings = parameters(cls).keys() - parameters(QuantumKernel).keys()
    given = {"feature_map": feature_map, "backend": backend, "backend_options": options or None}
    kernel, lists = bind(cls, "kernel", {"seed": seed} | table, own_settings, **given)
    return kernel, {**search, **_prefixed("kernel", lists)}


def build_feature_map(document: Document) -> tuple[FeatureMap, Search]:
    cls, table = _chosen(document, "feature_map", feature_maps())
    if "path" in table:
        if cls is not Custom and "name" in document["feature_map"]:
            raise InputError("[feature_map] has both a name and the path of a circuit. Keep one.")
        path = Path(validate(str, table.pop("path"), "path in [feature_map]"))
        cls, table["gates"] = Custom, from_native(path, table.pop("features", None))
    feature_map, lists = bind(cls, "feature_map", table, parameters(cls))
    return feature_map, {
        **({} if "bandwidth" in table else {BANDWIDTH: None}),
        **_prefixed("feature_map", lists),
    }


def _name_and_rest(document: Document, section: str) -> tuple[str, Document]:
    key, default = CHOICES[section]
    table = dict(document.get(section, {}))
    return validate(str, table.pop(key, default), f"{key} in [{section}]"), table


def _chosen(document: Document, section: str, classes: Mapping[str, T]) -> tuple[T, Document]:
    name, table = _name_and_rest(document, section)
    name = name if name in classes else name.lower()
    check_choice(section.replace("_", " "), name, classes)
    return classes[name], table


def _prefixed(section: str, lists: Mapping[str, list[Any]]) -> Search:
    return {PREFIXES[section] + name: values for name, values in lists.items()}
