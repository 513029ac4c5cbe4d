"""Which groups of qubits a map couples."""

from collections.abc import Sequence
from itertools import combinations
from math import comb

import numpy as np

from qkcore.circuit.limits import check_gate_count
from qkcore.errors import InputError, check_choice

Entanglement = str | Sequence[Sequence[int]]


def coupled(entanglement: Entanglement, n_qubits: int, size: int = 2) -> list[tuple[int, ...]]:
    """The groups of `size` qubits, in the order that Qiskit applies them."""
    if isinstance(entanglement, str):
        check_choice("entanglement", entanglement, ("full", "linear", "circular", "pairwise"))
    if size == 1:
        return [(q,) for q in range(n_qubits)]
    if not isinstance(entanglement, str):
        return _listed(entanglement, n_qubits, size)
    if entanglement == "full":
        check_gate_count(comb(n_qubits, size))
        return list(combinations(range(n_qubits), size))
    line = [tuple(range(q, q + size)) for q in range(n_qubits - size + 1)]
    if entanglement == "pairwise":
        if size != 2:
            raise InputError(f"Pairwise entanglement couples 2 qubits, not {size}. Use linear or full.")
        return line[::2] + line[1::2]
    if entanglement == "circular" and n_qubits > size:
        return [tuple((q + i) % n_qubits for i in range(size)) for q in range(1 - size, 0)] + line
    return line


def count_coupled(entanglement: Entanglement, n_qubits: int, size: int = 2) -> int:
    """How many groups there are, without listing all those of "full"."""
    if isinstance(entanglement, str) and entanglement == "full":
        return comb(n_qubits, size)
    return len(coupled(entanglement, n_qubits, size))


def _listed(groups: Sequence[Sequence[int]], n_qubits: int, size: int) -> list[tuple[int, ...]]:
    if not np.iterable(groups):
        raise InputError(f"entanglement must be a name or a list of edges, not {groups!r}.")
    for group in groups:
        qubits = list(group) if np.iterable(group) else []
        valid = {q for q in qubits if np.isscalar(q) and q in range(n_qubits)}
        if not len(qubits) == len(valid) == size:
            raise InputError(
                f"The entanglement entry {group!r} must list {size} distinct qubits from 0 to {n_qubits - 1}."
            )
    return [tuple(map(int, group)) for group in groups]
