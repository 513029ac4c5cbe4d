"""A channel as one exact step of Cirq's density-matrix simulator."""

from collections.abc import Sequence

import cirq
import numpy as np

from qkcore.backend import Channel


class FusedChannel(cirq.Gate):
    """A channel applied as one superoperator, where Cirq would take two products for each Kraus operator."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._matrix = channel, channel.superoperator

    def _num_qubits_(self) -> int:
        return len(self._channel.qubits)

    def _has_unitary_(self) -> bool:
        return False

    def _kraus_(self) -> Sequence[np.ndarray]:
        return list(self._channel.kraus)

    def _apply_channel_(self, args: cirq.ApplyChannelArgs) -> np.ndarray:
        axes = [*args.left_axes, *args.right_axes]
        order = [*axes, *(axis for axis in range(args.target_tensor.ndim) if axis not in axes)]
        rho = args.target_tensor.transpose(order)
        product = self._matrix @ rho.reshape(len(self._matrix), -1)
        args.out_buffer.transpose(order)[...] = product.reshape(rho.shape)
        return args.out_buffer
