"""Run a program by whole-array operations on a batch of rows: the GPU's way, and that of small jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from qkcore.native.device import Array, Device
from qkcore.native.program import Mix, Phases, Program, Term, Turn, bits, extract

COPIES = 6
"""The most complex states that a row takes up while it is simulated."""
_WIDEST_BLOCK = 4
_DIRECT_SIZE, _DIRECT_RATES = 2**8, 2**14
"""Up to these, a diagonal is one matrix product and an `exp`."""


@dataclass(eq=False)
class _Block:
    """Mixes on a few qubits, applied as one matrix product."""

    support: int
    mixes: list[Mix]
    fixed: bool
    """Whether it reads no angle, so that its matrix is kept in `matrices`."""
    matrices: dict[Device, Array] = field(default_factory=dict)


def run(program: Program, angles: np.ndarray, device: Device) -> Array:
    """The states, `(rows, 2 ** n_qubits)`. `angles` ends with a column of ones."""
    batch = _Batch(angles, device, program.real)
    for step in _blocks(program):
        if isinstance(step, _Block):
            batch.multiply(step)
        elif isinstance(step, Mix):
            batch.rotate(step)
        else:
            batch.rephase(step)
    everything = bits(2**program.n_qubits - 1)
    batch.lead_with(everything)
    return batch.state


@lru_cache(maxsize=256)
def _blocks(program: Program) -> list[_Block | Mix | Phases]:
    """Gather mixes into blocks, narrow enough that building a row's matrix costs less than using it."""
    width = min(max(program.n_qubits // 3, 1), _WIDEST_BLOCK)
    steps: list[_Block | Mix | Phases] = []
    latest: dict[int, int] = {}
    for step in program.steps:
        places = bits(step.support)
        at = len(steps)
        if isinstance(step, Phases) or len(places) > _WIDEST_BLOCK:
            steps.append(step)
        else:
            earliest = max(latest.get(bit, 0) for bit in places)
            fixed = not any(rate for (_, rate), _ in step.turns)
            for index in (earliest, at - 1) if steps else ():
                block = steps[index]
                if isinstance(block, _Block) and (block.support | step.support).bit_count() <= (
                    _WIDEST_BLOCK if fixed and block.fixed else width
                ):
                    block.support |= step.support
                    block.fixed &= fixed
                    block.mixes.append(step)
                    at = index
                    break
            else:
                steps.append(_Block(step.support, [step], fixed))
        latest.update(dict.fromkeys(places, at))
    return steps


def step_counts(program: Program) -> tuple[int, int, int]:
    """For the cost model: the passes over the states, the qubits of rows' own mixes, and the diagonals."""
    steps = _blocks(program)
    mixes = sum(
        len(step.mixes) * step.support.bit_count() if isinstance(step, _Block) else isinstance(step, Mix)
        for step in steps
        if not (isinstance(step, _Block) and step.fixed)
    )
    return len(steps), mixes, sum(isinstance(step, Phases) for step in steps)


class _Batch:
    """States over the qubits used so far, whose axes stay in whatever order the last step left them."""

    def __init__(self, angles: np.ndarray, device: Device, real: bool) -> None:
        self.device, self.xp = device, device.xp
        self.angles = self.xp.asarray(angles.T)
        self.dtype = device.real if real else device.complex
        self.state = self.xp.ones((len(angles), 1), self.dtype)
        self.places: list[int] = []  # The qubit at each bit of the index, lowest first.

    def include(self, places: list[int]) -> None:
        if new := [bit for bit in places if bit not in self.places]:
            rows, size = self.state.shape
            grown = self.xp.zeros((rows, size << len(new)), self.dtype)
            grown[:, :size] = self.state
            self.state, self.places = grown, self.places + new

    def lead_with(self, places: list[int]) -> None:
        self.include(places)
        order = [bit for bit in self.places if bit not in places] + places
        n, rows = len(order), len(self.state)
        axes = [n - self.places.index(bit) for bit in reversed(order)]
        self.state = self.state.reshape(rows, *(2,) * n).transpose(0, *axes).reshape(rows, -1)
        self.places = order

    def multiply(self, block: _Block) -> None:
        places = bits(block.support)
        self.lead_with(places)
        rows, size = len(self.state), 2 ** len(places)
        if (matrix := block.matrices.get(self.device)) is None:
            matrix = self.xp.eye(size, dtype=self.dtype)[None]
            for mix in block.mixes:
                plain = size == 2 and not mix.value
                matrix = self.matrix(mix) @ matrix if plain else self.mixed(matrix, mix, places)
            if block.fixed:
                block.matrices[self.device] = matrix
        self.state = (matrix @ self.state.reshape(rows, size, -1)).reshape(rows, -1)

    def rotate(self, mix: Mix) -> None:
        self.include(bits(mix.support))
        self.state = self.mixed(self.state[:, :, None], mix, self.places)[:, :, 0]

    def mixed(self, vectors: Array, mix: Mix, places: list[int]) -> Array:
        """Apply a mix along the middle axis of `vectors`, whose index holds the qubits `places`."""
        xp = self.xp
        select, value, flip, signs = (
            extract(m, places) for m in (mix.select, mix.value, mix.flip, mix.signs)
        )
        matrix = self.matrix(mix)[..., None, None]
        index = xp.arange(vectors.shape[1])
        first = index[index & select == value]
        sign = parity_signs(first, signs, xp).astype(self.dtype)[:, None]
        low, high = vectors[:, first], vectors[:, first ^ flip] * sign
        result = xp.broadcast_to(vectors, (max(len(vectors), len(matrix)), *vectors.shape[1:])).copy()
        result[:, first] = matrix[:, 0, 0] * low + matrix[:, 0, 1] * high
        result[:, first ^ flip] = (matrix[:, 1, 0] * low + matrix[:, 1, 1] * high) * sign
        return result

    def matrix(self, mix: Mix) -> Array:
        """The 2×2 matrix of each row, or of all rows alike."""
        product = turned(mix.turns, self.angles, self.xp).transpose(2, 0, 1)
        return (product if self.dtype.kind == "c" else product.real).astype(self.dtype)

    def rephase(self, phases: Phases) -> None:
        self.include(bits(phases.support))
        table = self.table(_placed(phases, tuple(self.places)))
        rows, size = table.shape
        self.state = (self.state.reshape(rows, -1, size) * table[:, None]).reshape(rows, -1)

    def table(self, terms: tuple[Term, ...]) -> Array:
        """The diagonal up to the terms' highest bit. A long one doubles, with no `exp` per amplitude."""
        xp, size = self.xp, 1 << max((mask for mask, _ in terms), default=0).bit_length()
        if size == 1 or (size <= _DIRECT_SIZE and size * len(terms) <= _DIRECT_RATES):
            columns, rates = map(xp.asarray, _rates(terms, size))
            return xp.exp(1j * (self.angles[columns].T @ rates)).astype(self.dtype)
        top = size // 2
        halves = (tuple((mask ^ bit, wave) for mask, wave in terms if mask & top == bit) for bit in (0, top))
        table, factor = (xp.tile(part, (1, top // part.shape[1])) for part in map(self.table, halves))
        return xp.concatenate([table * factor, table * factor.conj()], axis=1)


@lru_cache(maxsize=256)
def _placed(phases: Phases, places: tuple[int, ...]) -> tuple[Term, ...]:
    return tuple((extract(mask, list(places)), wave) for mask, wave in phases.terms)


@lru_cache(maxsize=256)
def _rates(terms: tuple[Term, ...], size: int) -> tuple[np.ndarray, np.ndarray]:
    """The column that each term reads, and its rate in the phase of each amplitude."""
    rates = [rate * parity_signs(np.arange(size), mask, np) for mask, (_, rate) in terms]
    return np.array([column for _, (column, _) in terms], int), np.reshape(rates, (len(terms), size))


def turned(turns: Sequence[Turn], angles: Array, xp: Any) -> Array:
    """The product of the turns, `(2, 2, rows or 1)`."""
    product = None
    for (column, rate), matrices in turns:
        parts = xp.asarray(matrices)[..., None]
        matrix = parts[0]
        if rate:
            angle = rate * angles[column]
            matrix = matrix + parts[1] * xp.cos(angle) + parts[2] * xp.sin(angle)
        product = matrix if product is None else matrix[:, :1] * product[0] + matrix[:, 1:] * product[1]
    return product


def parity_signs(index: Array, mask: int, xp: Array) -> Array:
    """1 or −1 for each index, by its parity within the mask."""
    odd = xp.zeros_like(index)
    for bit in bits(mask):
        odd ^= index >> bit.bit_length() - 1
    return 1 - 2 * (odd & 1)
