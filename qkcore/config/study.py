"""Builds the study that a config describes, and writes a config that repeats a finished run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from qkcore.config.binding import UnknownKeyError, bind, parameters, validate
from qkcore.config.document import Document, read_document
from qkcore.errors import InputError, check_choice, unknown
from qkcore.estimators import MODELS, KernelEstimator
from qkcore.estimators.linear import OnProjections
from qkcore.execution.registry import feature_maps, make_backend
from qkcore.interop import from_native
from qkcore.kernels import KERNELS, QuantumKernel
from qkcore.maps import Custom, FeatureMap
from qkcore.storage import PathLike
from qkcore.studies.data import DataSource
from qkcore.studies.run import Study
from qkcore.studies.splitting import Split
from qkcore.studies.tuning import BANDWIDTH, Search, Tuning
from qkcore.tables import Preprocessing

T = TypeVar("T")

NOISY_QUBITS = 6
"""The default width under noise, whose cost grows as 4ⁿ."""

_PLAIN = {"data": DataSource, "split": Split, "preprocess": Preprocessing, "tuning": Tuning}
_CHOICES = {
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
_PREFIXES = {"feature_map": "kernel__feature_map__", "kernel": "kernel__", "model": ""}
SECTIONS = (*_PLAIN, *_CHOICES, "noise")


@dataclass(frozen=True)
class Config:
    document: Document
    study: Study

    def resolved(self, tuned: Mapping[str, Any]) -> Document:
        """The config with its defaults and the `tuned` settings written out."""
        study, estimator = self.study, self.study.estimator
        built = {
            "data": study.data,
            "split": study.split,
            "preprocess": study.preprocessing,
            "tuning": study.tuning,
            "feature_map": estimator.kernel.get_params()["feature_map"],
            "kernel": estimator.kernel,
            "model": estimator,
        }
        document: Document = {"seed": study.seed}
        for section in SECTIONS:
            table: Document = dict([_CHOICES[section]]) if section in _CHOICES else {}
            for key in parameters(type(built[section])) if section in built else ():
                value = getattr(built[section], key)
                if isinstance(value, str | int | float) and key not in ("backend", "seed"):
                    table[key] = value
            if section == "model":
                table["name"] = estimator.name
            if section == "kernel":
                table["type"] = next(name for name, cls in KERNELS.items() if type(estimator.kernel) is cls)
            if isinstance(built.get(section), Custom):
                table["name"] = "custom"
            if table := table | self.document.get(section, {}):
                document[section] = table
        for name, value in tuned.items():
            section = next(section for section, prefix in _PREFIXES.items() if name.startswith(prefix))
            document[section][name.removeprefix(_PREFIXES[section])] = value
        return document


def load_config(path: PathLike | None, overrides: Iterable[str] = ()) -> Config:
    """Read a config file, if there is one, and apply overrides such as "kernel.shots=1000"."""
    document = read_document(path, overrides)
    return Config(document, build_study(document))


def build_study(document: Document) -> Study:
    for key, value in document.items():
        if key not in ("seed", *SECTIONS):
            raise InputError(f"{unknown('table or key', key, ('seed', *SECTIONS))}{_home(key)}")
        if key != "seed" and not isinstance(value, dict):
            raise InputError(f"{key} must be a table: write [{key}], and its keys on the lines below.")
    if "data" not in document:
        raise InputError('The config needs a [data] table, with path and target or with dataset = "iris".')
    seed = validate(int, document.get("seed", 0), "seed")
    try:
        (estimator, search), *regression = build_estimators(document, seed)
        preprocess = _default_width(estimator.kernel) | document.get("preprocess", {})
        return Study(
            data=bind(DataSource, "data", document["data"])[0],
            split=bind(Split, "split", document.get("split", {}))[0],
            preprocessing=bind(Preprocessing, "preprocess", preprocess)[0],
            tuning=bind(Tuning, "tuning", document.get("tuning", {}))[0],
            estimator=estimator,
            search=search,
            seed=seed,
            regression=regression[0] if regression else None,
        )
    except UnknownKeyError as error:
        raise InputError(f"{error}{_home(error.key)}") from None


def build_estimator(document: Document, seed: int) -> tuple[KernelEstimator, Search]:
    """The model with its kernel, and the settings that are left to tuning."""
    return build_estimators(document, seed)[0]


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
    key, default = _CHOICES[section]
    table = dict(document.get(section, {}))
    return validate(str, table.pop(key, default), f"{key} in [{section}]"), table


def _chosen(document: Document, section: str, classes: Mapping[str, T]) -> tuple[T, Document]:
    name, table = _name_and_rest(document, section)
    name = name if name in classes else name.lower()
    check_choice(section.replace("_", " "), name, classes)
    return classes[name], table


def _prefixed(section: str, lists: Mapping[str, list[Any]]) -> Search:
    return {_PREFIXES[section] + name: values for name, values in lists.items()}


def _default_width(kernel: Any) -> Document:
    if isinstance(kernel.feature_map, Custom):
        return {"qubits": max(1, kernel.feature_map.gates.n_features)}
    noisy = kernel.noise or make_backend(kernel.backend, kernel.backend_options).capabilities.own_noise
    return {"qubits": NOISY_QUBITS} if noisy else {}


def _home(key: str) -> str:
    """Says where a key that is right, but in the wrong table, belongs."""
    classes = [
        *_PLAIN.items(),
        *(("kernel", cls) for cls in KERNELS.values()),
        *(("model", cls) for cls in MODELS.values()),
        *(("feature_map", cls) for cls in feature_maps().values()),
    ]
    homes = dict.fromkeys(f"[{section}]" for section, cls in classes if key in parameters(cls))
    return f" ({key} is a key of {' and '.join(homes)}, for some settings.)" if homes else ""
