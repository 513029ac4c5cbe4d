"""Gates and channels as Pauli transfer matrices, R[i, j] = Tr(P_i Λ(P_j)) / d, on one or two qubits."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from qkcore.backend import Channel, Op
from qkcore.circuit import gate_spec
from qkcore.circuit.gates import pauli_matrix
from qkcore.errors import UnsupportedError
from qkcore.native.program import Wave


class Transfer(NamedTuple):
    """One matrix, `(1, out, in)`, or with a wave the three that stand for C[0] + C[1] cos φ + C[2] sin φ."""

    qubits: tuple[int, ...]
    matrices: np.ndarray
    wave: Wave | None = None


def transfers(op: Op | Channel, rate: float = 1.0) -> Iterator[Transfer]:
    """The operation as fixed matrices and one-qubit turns. `rate` scales the angle in its column."""
    if isinstance(op, Channel):
        if len(op.qubits) > 2:
            raise UnsupportedError("The native backend applies channels on one or two qubits, and no more.")
        yield Transfer(op.qubits, _channel(op.kraus_bytes, 2 ** len(op.qubits)))
    elif op.column is None and len(op.qubits) <= 2:
        yield Transfer(op.qubits, _fixed(op.name, op.fixed))
    elif op.column is not None and len(op.qubits) == 1:
        yield Transfer(op.qubits, _turn(op.name), (op.column, rate))
    else:
        for step in gate_spec(op.name).lowering:
            qubits = tuple(op.qubits[position] for position in step.positions)
            if step.turn is None:
                yield from transfers(Op(step.name, qubits, fixed=step.fixed))
            else:
                fixed = None if op.fixed is None else step.turn * op.fixed
                yield from transfers(Op(step.name, qubits, op.column, fixed), rate * step.turn)


@cache
def _paulis(size: int) -> np.ndarray:
    strings = product("IXYZ", repeat=size // 2)
    return np.array([pauli_matrix("".join(letters)).ravel() for letters in strings])


def _of_kraus(kraus: np.ndarray) -> np.ndarray:
    size = kraus.shape[1]
    superoperator = np.einsum("kab,kcd->acbd", kraus, kraus.conj()).reshape(size**2, size**2)
    return (_paulis(size).conj() @ superoperator @ _paulis(size).T).real[None] / size


@lru_cache(maxsize=4096)
def _channel(kraus_bytes: bytes, size: int) -> np.ndarray:
    return _of_kraus(np.frombuffer(kraus_bytes, complex).reshape(-1, size, size))


@lru_cache(maxsize=4096)
def _fixed(name: str, angle: float | None) -> np.ndarray:
    return _of_kraus(gate_spec(name).matrix(angle)[None])


@cache
def _turn(name: str) -> np.ndarray:
    none, quarter, half = (_fixed(name, angle) for angle in (0.0, np.pi / 2, np.pi))
    return np.concatenate([(none + half) / 2, (none - half) / 2, quarter - (none + half) / 2])
