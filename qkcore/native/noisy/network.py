"""Fuse a template into a network of small tensors. Their numbers are worked out only when they are used."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from qkcore.backend import Channel, Op, Template
from qkcore.backend.template import Factor
from qkcore.native.noisy.transfer import Transfer, transfers
from qkcore.native.program import Wave

MOST_WAVES = 3
"""A tensor that reads k angles is a sum of 3^k terms. Past this, two tensors are cheaper than one."""
IDENTITY: Factor = (1.0, 0.0, 0.0, 0.0)
_ZERO_STATE = np.array([[1.0], [0.0], [0.0], [1.0]])


class Leg(NamedTuple):
    """An index that two tensors share, or that stays open. An open end of qubit q is named ~q."""

    name: int
    size: int


@dataclass(eq=False)
class Block:
    """Neighbouring operations on one or two qubits. A wire that starts or is closed here has no leg."""

    qubits: tuple[int, ...]
    inputs: list[Leg | None]
    outputs: list[Leg | None]
    parts: list[Transfer] = field(default_factory=list)
    waves: list[Wave] = field(default_factory=list)

    @property
    def legs(self) -> tuple[Leg, ...]:
        return tuple(leg for leg in (*self.outputs, *self.inputs) if leg)

    def terms(self) -> np.ndarray:
        """`(3 ** len(waves), *legs)`: the tensor's share of each product of (1, cos φ, sin φ), one from each
        wave. The last wave varies slowest."""
        first, *second = (np.eye(4) if leg else _ZERO_STATE for leg in self.inputs)
        other = second[0] if second else np.ones((1, 1))
        terms = np.einsum("ac,bd->abcd", first, other).reshape(1, 4, len(other), -1)
        for qubits, matrices, _ in self.parts:
            _, high, low, width = terms.shape
            if len(qubits) == 2:
                if qubits != self.qubits:
                    matrices = matrices.reshape(4, 4, 4, 4).transpose(1, 0, 3, 2).reshape(1, 16, 16)
                terms = (matrices @ terms.reshape(-1, 16, width)).reshape(terms.shape)
            elif qubits[0] == self.qubits[0]:
                terms = matrices[:, None] @ terms.reshape(-1, high, low * width)
                terms = terms.reshape(-1, matrices.shape[1], low, width)
            else:
                terms = (matrices[:, None, None] @ terms).reshape(-1, high, matrices.shape[1], width)
        return terms.reshape(-1, *(leg.size for leg in self.legs))


UNIT = Block((0,), [None], [None], [Transfer((0,), np.array([[IDENTITY]]))])
"""The number 1, as the trace of an idle qubit."""


def network(
    template: Template, readouts: Mapping[int, tuple[Factor, ...]], apart: Collection[int] = ()
) -> list[Block]:
    """Blocks in time order, which contract to the means of every product of one factor from each readout.

    A qubit with several factors leaves an open leg, and one without a readout is traced out. No block reads
    both a column in `apart` and one outside it.
    """
    blocks: list[Block] = []
    latest: dict[int, Block] = {}
    names = count()

    def fits(block: Block, wave: Wave | None) -> bool:
        if wave is None or not block.waves:
            return True
        return len(block.waves) < MOST_WAVES and (wave[0] in apart) == (block.waves[0][0] in apart)

    def add(part: Transfer) -> Block:
        block = latest.get(part.qubits[0])
        if block is None or block is not latest.get(part.qubits[-1]) or not fits(block, part.wave):
            inputs = [
                latest[q].outputs[latest[q].qubits.index(q)] if q in latest else None for q in part.qubits
            ]
            blocks.append(block := Block(part.qubits, inputs, [Leg(next(names), 4) for _ in part.qubits]))
            latest.update(dict.fromkeys(part.qubits, block))
        block.parts.append(part)
        if part.wave:
            block.waves.append(part.wave)
        return block

    for op in _past(template, readouts):
        for part in transfers(op):
            add(part)
    for qubit in sorted({*latest, *readouts}):
        factors = readouts.get(qubit, (IDENTITY,))
        block = add(Transfer((qubit,), np.array([factors], float)))
        block.outputs[block.qubits.index(qubit)] = Leg(~qubit, len(factors)) if len(factors) > 1 else None
    return blocks


def _past(template: Template, qubits: Collection[int]) -> list[Op | Channel]:
    """The operations that can reach these qubits. The rest preserve the trace, and so drop out."""
    reached, kept = set(qubits), []
    for op in reversed(template.ops):
        if not reached.isdisjoint(op.qubits):
            reached.update(op.qubits)
            kept.append(op)
    return kept[::-1]
