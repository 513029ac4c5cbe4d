"""How near a map's states, on some rows, come to Haar-random ones."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qkcore.diagnostics.inputs import as_symmetric, check_fidelities, off_diagonal
from qkcore.errors import InputError, check_count
from qkcore.kernels import KernelResult

MAX_QUBITS = 500
MAX_BINS = 100_000
_EXACT = "Use a fidelity kernel without shots or noise."


@dataclass(frozen=True, eq=False)
class Expressibility:
    divergence: float
    """Kullback–Leibler, from Haar's histogram of fidelities (Sim et al., 2019). Lower is more expressive."""
    frame_ratio: float
    """The mean of F² over Haar's 2/(D(D + 1)). It is 1 for a 2-design and larger otherwise."""
    shares: np.ndarray = field(repr=False)
    """Of the pairs, in equal bins of fidelity from 0 to 1."""
    haar_shares: np.ndarray = field(repr=False)


def expressibility(K: Any, n_qubits: int | None = None, bins: int = 75) -> Expressibility:
    """Compare exact fidelities with the density (D − 1)(1 − F)^(D − 2) of random states in D dimensions.

    A result knows its `n_qubits`, and an array needs it.
    """
    matrix = as_symmetric(K)
    if isinstance(K, KernelResult):
        facts = K.provenance
        if facts["quantity"] != "fidelity" or facts["shots"]:
            raise InputError(f"Expressibility compares the exact overlaps of pure states. {_EXACT}")
        if n_qubits not in (None, facts["n_qubits"]):
            raise InputError(f"The result is from {facts['n_qubits']} qubits, not {n_qubits}. Leave it out.")
        n_qubits = facts["n_qubits"]
    check_fidelities(matrix, _EXACT)
    if matrix.diagonal().min() < 1 - 1e-4:
        raise InputError(f"The diagonal of K is below 1, so its states are not pure. {_EXACT}")
    size = 2.0 ** check_count("n_qubits", n_qubits, 1, MAX_QUBITS)
    fidelities = off_diagonal(matrix).clip(0, 1)
    counts, edges = np.histogram(fidelities, check_count("bins", bins, 2, MAX_BINS), (0, 1))
    # In logarithms, because Haar's share of the upper bins underflows from about 8 qubits on.
    beyond = np.append((size - 1) * np.log1p(-edges[:-1]), -np.inf)
    haar = beyond[:-1] + np.log(-np.expm1(np.diff(beyond)))
    shares, seen = counts / counts.sum(), counts > 0
    divergence = shares[seen] @ (np.log(shares[seen]) - haar[seen])
    frame_ratio = np.mean(fidelities**2) * size * (size + 1) / 2
    return Expressibility(float(divergence), float(frame_ratio), shares, np.exp(haar))
