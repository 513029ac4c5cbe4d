"""Amplitude encoding as gates (Möttönen et al., arXiv:quant-ph/0407010), which invert and run anywhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from qkcore.circuit import Circuit, Expr, Gate
from qkcore.circuit.expr import call, constant
from qkcore.errors import check_count
from qkcore.maps.base import FeatureMap

MAX_FEATURES = 1024


@dataclass(eq=False, repr=False)
class Amplitude(FeatureMap):
    """The row, normalised and padded with zeros, is the state of ⌈log₂ features⌉ qubits.

    Normalising cancels the bandwidth. A row of zeros has no state, and is refused.
    """

    def build(self, x: Sequence[Expr]) -> Circuit:
        n = max((check_count("Amplitude's number of features", len(x), 1, MAX_FEATURES) - 1).bit_length(), 1)
        lengths = [*x, *[constant(0)] * (2**n - len(x))]
        squares = [length**2 for length in lengths]
        layers = []
        for qubit in reversed(range(n)):
            # Each angle shares a block's length between its halves. The first ones keep the signs.
            halves = list(zip(lengths[::2], lengths[1::2], strict=True))
            squares = [low + high for low, high in zip(squares[::2], squares[1::2], strict=True)]
            lengths = [call("sqrt", square) for square in squares]
            if qubit == 0:
                halves = [
                    (low / lengths[0], high / lengths[0]) for low, high in halves
                ]  # Undefined for zeros.
            layers.append(_multiplexed([call("arctan2", high, low) for low, high in halves], qubit))
        return Circuit(n, (gate for layer in reversed(layers) for gate in layer))


def _multiplexed(angles: list[Expr], target: int) -> Iterator[Gate]:
    """ry(2·angles[k]) on `target` when the qubits before it read k: a Walsh transform, in Gray-code order."""
    size = len(angles)
    for bit in (1 << level for level in range(target)):
        angles = [
            angles[k ^ bit] - angles[k] if k & bit else angles[k] + angles[k ^ bit] for k in range(size)
        ]
    gray = [k ^ (k >> 1) for k in range(size)]
    for code, following in zip(gray, [*gray[1:], 0], strict=True):
        yield Gate("ry", [target], 2 / size * angles[code])
        if target:
            yield Gate("cx", [target - (code ^ following).bit_length(), target])
