"""Plain, slow, dense simulation: what every backend and fast path is compared with."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from qkcore.backend import Channel, Observable, Op, Template
from qkcore.circuit import gate_spec
from qkcore.circuit.gates import PAULIS


def apply(tensor: np.ndarray, matrix: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    k = len(axes)
    moved = np.tensordot(matrix.reshape((2,) * 2 * k), tensor, (range(k, 2 * k), axes))
    return np.moveaxis(moved, range(k), axes)


def template_state(template: Template, row: np.ndarray) -> np.ndarray:
    state = np.eye(1, 2**template.n_qubits, dtype=complex).reshape((2,) * template.n_qubits)
    for op in template.ops:
        assert isinstance(op, Op)
        state = apply(state, gate_spec(op.name).matrix(*op.args(row)), op.qubits)
    return state.ravel()


def template_density(template: Template, row: np.ndarray) -> np.ndarray:
    n = template.n_qubits
    rho = np.eye(1, 4**n, dtype=complex).reshape((2,) * 2 * n)
    for op in template.ops:
        kraus = op.kraus if isinstance(op, Channel) else [gate_spec(op.name).matrix(*op.args(row))]
        mirrored = [n + q for q in op.qubits]
        rho = np.sum([apply(apply(rho, k, op.qubits), k.conj(), mirrored) for k in kraus], axis=0)
    return rho.reshape(2**n, 2**n)


def distributions(template: Template, angles: np.ndarray) -> np.ndarray:
    n = template.n_qubits
    if template.noisy:
        full = np.array([template_density(template, row).diagonal().real for row in angles])
    else:
        full = np.array([abs(template_state(template, row)) ** 2 for row in angles])
    kept = np.einsum(full.reshape(-1, *[2] * n), [n, *range(n)], [n, *template.measured])
    return np.maximum(kept.reshape(len(angles), -1), 0)


def observable_matrix(n_qubits: int, observable: Observable) -> np.ndarray:
    factors = {q: np.tensordot(factor, list(PAULIS.values()), 1) for q, factor in observable}
    return reduce(np.kron, [factors.get(q, np.eye(2)) for q in range(n_qubits)])


def means(template: Template, angles: np.ndarray, observables: Sequence[Observable]) -> np.ndarray:
    matrices = [observable_matrix(template.n_qubits, observable) for observable in observables]
    return np.einsum("rij,oji->ro", [template_density(template, row) for row in angles], matrices).real
