"""The frequencies in each feature that a map's states can hold, read from its gate list."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from qkcore.circuit import Circuit, Expr, Gate, gate_spec
from qkcore.circuit.derivatives import derivatives
from qkcore.circuit.evaluation import evaluate
from qkcore.circuit.expr import fold
from qkcore.diagnostics.inputs import Encoding, circuit_of
from qkcore.errors import InputError
from qkcore.kernels.data import as_rows

MAX_FREQUENCIES = 20_000


@dataclass(frozen=True, eq=False)
class Frequencies:
    """Every expectation value, and so every model, is a sum of cos(ωx) and sin(ωx) in this feature."""

    feature: int
    values: np.ndarray | None
    """Each ω from 0 up. Some may cancel. None if they cannot be listed, and then `note` says why."""
    highest: float | None
    note: str = ""


def fourier_frequencies(
    encoding: Encoding, n_features: int | None = None, *, at: Any = None
) -> list[Frequencies]:
    """The frequencies of each feature of a map, circuit or kernel, with the bandwidth included.

    Where an angle multiplies features together, one's frequencies depend on the others. The row `at` fixes
    those, and gives the number of features.
    """
    row = None if at is None else as_rows([at], "at")
    if row is not None and n_features not in (None, row.shape[1]):
        raise InputError(f"at has {row.shape[1]} values, but n_features is {n_features}. Give just one.")
    if n_features is None:
        if row is None and not isinstance(encoding, Circuit):
            raise InputError("A map takes its width from the data. Pass n_features, or a row as at.")
        n_features = encoding.n_features if row is None else row.shape[1]  # type: ignore[union-attr]
    gates = [gate for gate in circuit_of(encoding, n_features) if gate.angle is not None]
    slopes = derivatives(tuple(gate.angle for gate in gates), 0)
    reads = fold([slope for *_, slope in slopes], _features_read)
    uses: list[list[tuple[Gate, Expr, frozenset[int]]]] = [[] for _ in range(n_features)]
    for (index, feature, slope), read in zip(slopes, reads, strict=True):
        uses[feature].append((gates[index], slope, read))
    return [_frequencies(feature, used, row) for feature, used in enumerate(uses)]


def _features_read(node: Expr, inner: list[frozenset[int]]) -> frozenset[int]:
    return frozenset([int(node.value)] if node.op == "x" else []).union(*inner)


def _frequencies(
    feature: int, uses: Sequence[tuple[Gate, Expr, frozenset[int]]], row: np.ndarray | None
) -> Frequencies:
    """`uses` holds each gate that reads the feature, its angle's slope, and the features in that slope."""
    for gate, _, read in uses:
        if feature in read:
            reason = f"is not linear in x[{feature}], so no finite set of frequencies bounds it"
            return Frequencies(feature, None, None, _about(gate, reason))
    coupled = next((gate for gate, _, read in uses if read), None)
    if coupled and row is None:
        reason = (
            f"makes the frequencies of x[{feature}] depend on other features. Pass a row as at to fix them"
        )
        return Frequencies(feature, None, None, _about(coupled, reason))
    slopes = evaluate([slope for _, slope, _ in uses], np.zeros((1, 0)) if row is None else row)[0]
    steps = [abs(slope) * _gaps(gate.name) for (gate, _, _), slope in zip(uses, slopes, strict=True)]
    highest, values = float(sum(step[-1] for step in steps)), np.zeros(1)
    for step in steps:
        values = _distinct(abs(np.add.outer(values, step)), 1e-11 * highest)
        if len(values) > MAX_FREQUENCIES:
            return Frequencies(feature, None, highest, f"There are over {MAX_FREQUENCIES:,} frequencies.")
    return Frequencies(feature, values, highest, "They hold at the given row only." if coupled else "")


def _about(gate: Gate, reason: str) -> str:
    return f"The angle {gate.angle!s:.120} of {gate.name} on {list(gate.qubits)} {reason}."


@lru_cache(maxsize=256)
def _gaps(name: str) -> np.ndarray:
    """The differences between the eigenvalues of a gate's generator, in rising order."""
    spec = gate_spec(name)
    assert spec.generator is not None
    levels = np.array([-0.5, 0.5]) if spec.pauli else np.linalg.eigvalsh(spec.generator())
    return np.unique(np.subtract.outer(levels, levels).round(12))


def _distinct(values: np.ndarray, tolerance: float) -> np.ndarray:
    ordered = np.sort(values, axis=None)
    return ordered[np.diff(ordered, prepend=-np.inf) > tolerance]
