"""Cheap checks that warn when a kernel is right but useless."""

import warnings
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from qkcore.circuit import Circuit
from qkcore.circuit.expr import fold
from qkcore.errors import QkcoreWarning
from qkcore.execution.experiment import state_program
from qkcore.execution.rows import Rows

_SAMPLED_ROWS = 32


def warn_if_aliased(rows: Rows, names: Sequence[str]) -> None:
    """Warn of each feature that turns a rotation of its own through a full circle."""
    features = _sole_features(rows.circuit)
    spans = np.ptp(rows.angles[:, list(features)], axis=0)
    wrapped = sorted(
        {f for f, span in zip(features.values(), spans, strict=True) if span >= 2 * np.pi - 1e-9}
    )
    if wrapped:
        listed = ", ".join(names[f] for f in wrapped[:8]) + (" and more" if len(wrapped) > 8 else "")
        warnings.warn(
            f"The angles of feature {listed} span 2π or more and wrap around, so distant values look alike. "
            "Scale the data or lower the bandwidth.",
            QkcoreWarning,
            stacklevel=4,
        )


@lru_cache(maxsize=32)
def _sole_features(circuit: Circuit) -> dict[int, int]:
    """For each column of angles that reads just one feature, that feature."""
    reads = fold(
        state_program(circuit, None).first,
        lambda node, args: frozenset([int(node.value)] if node.op == "x" else []).union(*args),
    )
    return {column: min(features) for column, features in enumerate(reads) if len(features) == 1}


def warn_if_concentrated(matrix: np.ndarray, shots: int | None, projected_ids: np.ndarray | None) -> None:
    """Warn if even a typical row's nearest neighbour has an entry that is tiny or lost in shot noise.

    A projected kernel gives its rows' ids, and a repeated row is then no neighbour.
    """
    if len(matrix) < 8:
        return
    chosen = np.arange(0, len(matrix), -(-len(matrix) // _SAMPLED_ROWS))
    block = matrix[chosen]
    if projected_ids is None:
        same = chosen[:, None] == np.arange(len(matrix))
        least = max(0.02, min(4 / shots, 0.25) if shots else 0)
        ending = f"{f' at {shots} shots' if shots else ''}. Lower the bandwidth or use a projected kernel."
    else:
        same = projected_ids[chosen, None] == projected_ids
        least, ending = 0.02 * matrix.diagonal().mean(), ". Lower gamma or the bandwidth."
    block[same] = 0
    if not same.all() and (nearest := np.median(block.max(axis=1))) < least:
        warnings.warn(
            f"The kernel is concentrated, close to the identity: a typical row's largest overlap with "
            f"another is {nearest:.2g}{ending}",
            QkcoreWarning,
            stacklevel=4,
        )
