"""Builds the study that a config describes, and writes a config that repeats a finished run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from qkcore.config.binding import UnknownKeyError, bind, parameters, validate
from qkcore.config.document import Document, read_document
from qkcore.config.estimator import CHOICES, PREFIXES, build_estimators
from qkcore.errors import InputError, unknown
from qkcore.estimators import MODELS
from qkcore.execution.registry import feature_maps, make_backend
from qkcore.kernels import KERNELS
from qkcore.maps import Custom
from qkcore.storage import PathLike
from qkcore.studies.data import DataSource
from qkcore.studies.run import Study
from qkcore.studies.splitting import Split
from qkcore.studies.tuning import Tuning
from qkcore.tables import Preprocessing

NOISY_QUBITS = 6
"""The default width under noise, whose cost grows as 4ⁿ."""

_PLAIN = {"data": DataSource, "split": Split, "preprocess": Preprocessing, "tuning": Tuning}
SECTIONS = (*_PLAIN, *CHOICES, "noise")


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
            table: Document = dict([CHOICES[section]]) if section in CHOICES else {}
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
            section = next(section for section, prefix in PREFIXES.items() if name.startswith(prefix))
            document[section][name.removeprefix(PREFIXES[section])] = value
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
