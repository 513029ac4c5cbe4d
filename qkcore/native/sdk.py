"""The native tiling and products, for states that another simulator returns."""

from collections.abc import Callable, Sequence

import numpy as np

from qkcore.backend import Observable, Workspace
from qkcore.native.dense import sdk_source
from qkcore.native.device import Device
from qkcore.native.gram import state_gram
from qkcore.native.observables import source_means
from qkcore.native.overlaps import Factor, overlap_matrix

Simulate = Callable[[np.ndarray], np.ndarray]
"""From rows of angles to their states, `(rows, 2 ** n_qubits)`. Called on the caller's thread only."""


def state_overlaps(
    simulate: Simulate, left: np.ndarray, right: np.ndarray | None, n_qubits: int, workspace: Workspace
) -> np.ndarray:
    """As `Backend.overlaps`. Each row is simulated once if the budget holds all the states."""
    factor = Factor(sdk_source(simulate, n_qubits), state_gram)
    return overlap_matrix([factor], left, right, Device(), workspace)


def state_expectations(
    simulate: Simulate,
    angles: np.ndarray,
    n_qubits: int,
    observables: Sequence[Observable],
    workspace: Workspace,
) -> np.ndarray:
    """As `Backend.expectations`. Each row is simulated once."""
    return source_means(sdk_source(simulate, n_qubits), angles, observables, Device(), workspace)
