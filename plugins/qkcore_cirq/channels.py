"""Runs of channels as single exact steps of Cirq's density-matrix simulator."""

from collections.abc import Iterable, Iterator, Sequence

import cirq
import numpy as np


class FusedChannel(cirq.Gate):
    """A channel applied as one superoperator, where Cirq would take two products for each Kraus operator."""

    def __init__(self, superoperator: np.ndarray) -> None:
        self._width = (len(superoperator).bit_length() - 1) // 2
        self._matrix = superoperator

    def _num_qubits_(self) -> int:
        return self._width

    def _has_unitary_(self) -> bool:
        return False

    def _kraus_(self) -> Sequence[np.ndarray]:
        return cirq.superoperator_to_kraus(self._matrix)

    def _apply_channel_(self, args: cirq.ApplyChannelArgs) -> np.ndarray:
        axes = [*args.left_axes, *args.right_axes]
        order = [*axes, *(axis for axis in range(args.target_tensor.ndim) if axis not in axes)]
        rho = args.target_tensor.transpose(order)
        product = self._matrix @ rho.reshape(len(self._matrix), -1)
        args.out_buffer.transpose(order)[...] = product.reshape(rho.shape)
        return args.out_buffer


def fuse(operations: Iterable[cirq.Operation]) -> Iterator[cirq.Operation]:
    """Merge each run of channels into one, together with the fixed gate of one or two qubits before it."""
    run: list[cirq.Operation] = []
    for op in operations:
        channel = isinstance(op.gate, cirq.KrausChannel)
        if run and not (channel and set(op.qubits) <= set(run[0].qubits)):
            yield _merged(run)
            run = []
        if channel or (len(op.qubits) <= 2 and not cirq.is_parameterized(op)):
            run.append(op)
        else:
            yield op
    if run:
        yield _merged(run)


def _merged(run: Sequence[cirq.Operation]) -> cirq.Operation:
    if not isinstance(run[-1].gate, cirq.KrausChannel):
        return run[0]
    qubits = run[0].qubits
    total = np.eye(4 ** len(qubits))
    for op in run:
        kraus = np.array(cirq.kraus(op))
        if op.qubits != qubits:
            kraus = _on_pair(kraus, first=op.qubits[0] == qubits[0])
        total = np.einsum("kab,kcd->acbd", kraus, kraus.conj()).reshape(total.shape) @ total
    return FusedChannel(total).on(*qubits)


def _on_pair(kraus: np.ndarray, first: bool) -> np.ndarray:
    """Operators as 4×4 matrices on a pair of qubits, given whether they start on the first of them."""
    wide = kraus if kraus.shape[1] == 4 else np.kron(kraus, np.eye(2))
    swapped = [0, 2, 1, 3]
    return wide if first else wide[:, swapped][:, :, swapped]
