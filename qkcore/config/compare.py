"""Builds the comparison that a run config and its [compare] table describe."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from qkcore.config.binding import bind, parameters, validate
from qkcore.config.document import Document
from qkcore.config.grid import Entry, Source, as_table, labelled, split_document
from qkcore.config.study import build_study
from qkcore.errors import InputError
from qkcore.kernels import QuantumKernel
from qkcore.noise import NoiseModel
from qkcore.studies.compare import ComparisonStudy, NoiseLevel, Platform
from qkcore.studies.compare.design import NONE
from qkcore.studies.grid import classifier_kernel
from qkcore.studies.run import Study

SPLIT = {"max_rows": 48, "test_size": 0.5}
QUBITS = 4
"""With `SPLIT`, these defaults keep a measurement under 900 small circuits."""


@dataclass(frozen=True, kw_only=True)
class _Lists:
    """The table [compare]. A list that is left out holds the run config's own value."""

    backends: list[Entry] | None = None
    kernels: list[Entry] | None = None
    noise: list[Any] | None = None
    shots: list[Any] | None = None
    mitigations: list[str] | None = None
    repairs: list[str] | None = None
    repeats: int = 5
    n_jobs: int | None = None
    cluster: str | None = None


def load_comparison(source: Source, overrides: Iterable[str] = ()) -> ComparisonStudy:
    """From a config's path, or from the same tables as a dictionary."""
    document, table = split_document(source, overrides, "compare")
    lists, plain = bind(_Lists, "compare", table)[0], build_study(document)
    own = classifier_kernel(plain.estimator)
    document["split"] = SPLIT | document.get("split", {})
    if "path" not in document.get("feature_map", {}):
        document["preprocess"] = {"qubits": QUBITS} | document.get("preprocess", {})

    def listed(name: str, *default: Any) -> list[Any]:
        return list(default) if (given := getattr(lists, name)) is None else given

    noise = None if own.noise is None else NoiseModel.from_dict(own.noise)
    kernels = listed("kernels", document.get("kernel", {}).get("type", "fidelity"))
    backends = listed("backends", {"name": own.backend, **(own.backend_options or {})})
    shots = [
        validate(int | Literal["exact"], n, "shots in [compare]")
        for n in listed("shots", own.shots or "exact")
    ]
    repairs = [name.lower() for name in listed("repairs", own.psd or NONE)]
    return ComparisonStudy(
        kernels=labelled("kernels", "type", kernels, lambda table: _kernel(document, table)),
        backends=labelled("backends", "name", backends, _platform),
        noise=_levels(listed("noise", *((0, 1) if noise else (0,))), noise),
        shots=[None if count == "exact" else count for count in shots],
        mitigations=[name.lower() for name in listed("mitigations", *_mitigation(own, lists))],
        repairs=repairs if NONE in repairs else [NONE, *repairs],
        repeats=lists.repeats,
        n_jobs=lists.n_jobs,
        cluster=lists.cluster,
    )


def _kernel(document: Document, table: Document) -> Study:
    """An entry's keys go on top of [kernel], whose own settings, such as gamma, suit its type alone."""
    shared, base = (
        parameters(QuantumKernel).keys() - {"feature_map", "parameters"},
        document.get("kernel", {}),
    )
    if misplaced := shared & table.keys():
        raise InputError(f"{min(misplaced)} is the same for all kernels. Set it in [kernel] or [compare].")
    same = str(table["type"]).lower() == str(base.get("type", "fidelity")).lower()
    kept = {key: value for key, value in base.items() if same or key in parameters(QuantumKernel)}
    if "feature_map" in table:
        document = document | {"feature_map": as_table(table.pop("feature_map"), "name")}
    return build_study(document | {"kernel": kept | table})


def _platform(table: Document) -> Platform:
    name, price = validate(str, table.pop("name"), "A backend's name"), table.pop("price", None)
    return Platform(name, table, price)


def _levels(entries: list[Any], base: NoiseModel | None) -> dict[str, NoiseLevel]:
    """A number is a multiple of [noise], and a table is a model of its own."""
    levels = {}
    for entry in entries:
        if isinstance(entry, Mapping):
            settings = {key: value for key, value in entry.items() if key != "label"}
            label = str(entry.get("label", ", ".join(f"{k}={v}" for k, v in settings.items()) or NONE))
            model, scale = NoiseModel.from_dict(settings), None
        else:
            scale = 0 if entry == NONE else validate(float, entry, "noise in [compare]")
            if scale and base is None:
                raise InputError(
                    f"The noise level {scale:g} in [compare] is a multiple of [noise], which is missing. Add "
                    "that table, or list whole models, as in noise = [0, {depolarizing_2q = 0.01}]."
                )
            label, model = f"×{scale:g}" if scale else NONE, (base or NoiseModel()).scaled(scale)
        if label in levels:
            raise InputError(f"noise in [compare] lists {label!r} twice. Remove one, or give it a label.")
        levels[label] = NoiseLevel(None if model.is_ideal else model, scale)
    return levels


def _mitigation(kernel: QuantumKernel, lists: _Lists) -> list[str]:
    given = kernel.mitigation or NONE
    if isinstance(given, Mapping) and lists.mitigations is None:
        raise InputError('A comparison takes mitigations by name, as in mitigations = ["none", "zne"].')
    return [given if isinstance(given, str) else "+".join(given)]
