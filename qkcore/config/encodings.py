"""Builds the study of encodings that a run config and its [encodings] table describe."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from qkcore.config.binding import UnknownKeyError, bind, parameters, validate
from qkcore.config.document import Document, locate
from qkcore.config.grid import Entry, Source, as_table, labelled, split_document
from qkcore.config.study import build_study
from qkcore.execution.registry import feature_maps
from qkcore.studies.encodings import EncodingStudy, Weights
from qkcore.studies.run import Study

MAX_ROWS = 2000

_VARIANTS: dict[str, list[Document]] = {
    "zz": [{"entanglement": name} for name in ("linear", "circular", "full")],
    "angle": [{}, {"hadamard": True}],
    "chebyshev": [{"clip": True}],  # A test row can lie outside the training rows' range.
    "pauli": [],  # By default it is zz.
}


def load_encodings(source: Source, overrides: Iterable[str] = ()) -> EncodingStudy:
    """From a config's path, or from the same tables as a dictionary."""
    document, table = split_document(source, overrides, "encodings")
    shared = dict(validate(dict, document.pop("feature_map", {}), "feature_map"))
    build_study(document)  # A fault in the run config is not one map's.
    document["split"] = {"max_rows": MAX_ROWS} | document.get("split", {})

    listed = table.pop("maps") if "maps" in table else _every_map()
    entries = [as_table(entry, "name") for entry in validate(list[Entry], listed, "maps in [encodings]")]
    own = {key: shared.pop(key) for key in ("name", "path", "features") if key in shared}
    if own and ("path" in own or _name(own) not in map(_name, entries)):
        entries.append(own)
    folder = Path.cwd() if source is None or isinstance(source, Mapping) else Path(source).parent
    for entry in entries:
        if "path" in entry:
            path = locate(str(validate(Path, entry["path"], "A map's path")), folder)
            entry.update({"name": "custom", "label": path.stem} | entry | {"path": str(path)})

    def taken(entry: Document) -> Document:
        kind = feature_maps().get(_name(entry))
        return {key: value for key, value in shared.items() if kind is None or key in parameters(kind)}

    def run(entry: Document) -> Study:
        return build_study(document | {"feature_map": taken(entry) | entry})

    maps = labelled("maps", "name", entries, run)
    if entries and (unused := shared.keys() - {key for entry in entries for key in taken(entry)}):
        known = {key for entry in entries for key in parameters(feature_maps()[_name(entry)])}
        raise UnknownKeyError("feature_map", min(unused), known)
    weights = validate(dict, table.pop("weights", {}), "weights in [encodings]")
    if misspelt := table.keys() - parameters(EncodingStudy).keys():
        raise UnknownKeyError("encodings", min(misspelt), parameters(EncodingStudy))
    given = {"maps": maps, "weights": bind(Weights, "encodings.weights", weights)[0]}
    return bind(EncodingStudy, "encodings", table, (), **given)[0]


def _every_map() -> list[Document]:
    """Each registered map that needs no setting, a plugin's too."""
    return [
        {"name": name, **variant}
        for name, kind in feature_maps().items()
        if all(parameter.default is not parameter.empty for parameter in parameters(kind).values())
        for variant in _VARIANTS.get(name, [{}])
    ]


def _name(entry: Document) -> str:
    name = str(entry.get("name"))
    return name if name in feature_maps() else name.lower()
