"""Exact gradients by the adjoint method: one pass back through the circuit serves every angle."""

from itertools import groupby

import numpy as np

from qkcore.backend import Op, Template
from qkcore.circuit import gate_spec

_DIAGONAL = frozenset({"p", "rz", "rzz", "cp", "crz"})
_RUN_VALUES = 2**22


def angle_gradients(
    template: Template, angles: np.ndarray, states: np.ndarray, pulls: np.ndarray
) -> np.ndarray:
    """∂L/∂angles, shaped as `angles`, where dL = 2 Re Σ ⟨pulls[r]|d states[r]⟩ for the final `states`.

    A gate exp(−iθG) adds 2 Im ⟨pull|G|state⟩, with both taken back to where the gate stands.
    """
    ops = [op for op in template.ops if isinstance(op, Op)]
    first = next((i for i, op in enumerate(ops) if op.column is not None), len(ops))
    pair = np.stack([states, pulls]).reshape(2, len(angles), *[2] * template.n_qubits)
    gradients = np.zeros(angles.shape)
    longest = max(_RUN_VALUES >> template.n_qubits, 1)
    for diagonal, group in groupby(
        reversed(ops[first:]), lambda op: op.name in _DIAGONAL and op.column is not None
    ):
        run = list(group)
        for start in range(0, len(run), longest) if diagonal else ():
            pair = _undo_diagonals(pair, run[start : start + longest], angles, gradients)
        for op in () if diagonal else run:
            spec = gate_spec(op.name)
            if op.column is not None and spec.generator:
                turned = apply_matrix(spec.generator(), pair[:1], op.qubits)
                gradients[:, op.column] += (
                    2 * np.vecdot(*(v.reshape(len(angles), -1) for v in (pair[1], turned))).imag
                )
            pair = apply_matrix(spec.matrix(*op.args(angles.T)).conj().swapaxes(-1, -2), pair, op.qubits)
    return gradients


def _undo_diagonals(pair: np.ndarray, run: list[Op], angles: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """They commute, so a whole run takes two matrix products with the table of its generators."""
    n, flat = pair.ndim - 2, pair.reshape(2, len(angles), -1)
    bits = np.arange(2**n) >> np.arange(n)[::-1, None] & 1
    table = np.empty((len(run), 2**n))
    for line, op in zip(table, run, strict=True):
        generator = gate_spec(op.name).generator
        assert generator
        line[:] = (
            generator()
            .diagonal()
            .real[np.ravel_multi_index(tuple(bits[list(op.qubits)]), [2] * len(op.qubits))]
        )
    columns = np.array([op.column for op in run])
    np.add.at(gradients.T, columns, 2 * table @ (flat[1].conj() * flat[0]).imag.T)
    return (flat * np.exp(1j * (angles[:, columns] @ table))).reshape(pair.shape)


def apply_matrix(matrix: np.ndarray, states: np.ndarray, qubits: tuple[int, ...]) -> np.ndarray:
    """One matrix, or one for each row, on states shaped `(copies, rows, 2, 2, …)`."""
    axes, front = [2 + q for q in qubits], range(2, 2 + len(qubits))
    moved = np.moveaxis(states, axes, front)
    product = matrix @ moved.reshape(*states.shape[:2], 2 ** len(qubits), -1)
    return np.moveaxis(product.reshape(states.shape), front, axes)
