"""Pools independent results that agree."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from qkcore.kernels import KernelResult
from qkcore.kernels.repair import ShotNoise, repair


def pool(members: Mapping[str, KernelResult]) -> KernelResult:
    """Their weighted mean, repaired as they were. An exact result needs no others."""
    results = list(members.values())
    exact = [label for label, result in members.items() if not result.provenance["shots"]]
    if exact or len(results) == 1:
        label = next(iter(exact or members))
        return replace(members[label], provenance=members[label].provenance | {"pooled": [label]})
    first, facts = results[0], [result.provenance for result in results]
    sampling = {
        name: value if all(f["sampling"][name] == value for f in facts) else None
        for name, value in facts[0]["sampling"].items()
    }
    # One weight a result: weights from each entry's own error would favour entries that fell near 0.
    if sampling["low"] is None:
        weights = np.array([1 / max(np.mean(result.stderr**2), 1e-300) for result in results])
    else:
        weights = np.array([f["shots"] for f in facts], dtype=float)
    weights /= weights.sum()

    def mean(name: str, power: int = 1) -> np.ndarray:
        terms = [(w * getattr(result, name)) ** power for w, result in zip(weights, results, strict=True)]
        return np.sum(terms, axis=0) ** (1 / power)

    raw, stderr, shots = mean("raw"), mean("stderr", 2), sum(f["shots"] for f in facts)
    matrix, report = raw, None
    if all(result.repair for result in results):
        noise = ShotNoise(
            stderr**2, shots, sampling["low"], bool(sampling["unit_diagonal"]), first.features is None
        )
        methods = {f.get("kernel", {}).get("psd", "auto") for f in facts}
        matrix, report = repair(raw, methods.pop() if len(methods) == 1 else "auto", noise)
    provenance = {
        key: facts[0][key] for key in ("qkcore", "quantity", "n_qubits", "circuit_key", "tolerance")
    } | {
        "backend": "consensus",
        "pooled": list(members),
        "sources": facts,
        "shots": shots,
        "sampling": sampling,
        "sample_keys": sorted({key for f in facts for key in f["sample_keys"]}),
    }
    features = (None, None) if first.features is None else (mean("features"), mean("feature_stderr", 2))
    circuits = sum(result.circuits_run for result in results)
    return KernelResult(matrix, raw, stderr, report, provenance, circuits, first.row_ids, *features)
