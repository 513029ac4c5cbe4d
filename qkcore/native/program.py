"""The two kinds of step that every noiseless gate becomes, and that both simulators run.

Sets of qubits are bit masks of a state's index, in which qubit 0 is the highest bit.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeVar

import numpy as np

from qkcore.backend import Op
from qkcore.circuit import gate_spec

FIXED = -1
"""The column of something that reads no angle. Simulators append a column of ones to the angles."""

Wave = tuple[int, float]
"""`(column, rate)`, standing for the angle φ = rate · angles[column]."""

Turn = tuple[Wave, np.ndarray]
"""A wave and three 2×2 matrices C, standing for C[0] + C[1] cos φ + C[2] sin φ."""

Term = tuple[int, Wave]
"""A mask and a wave, standing for exp(iφ Z…Z) on the mask's qubits."""

STILL: Wave = (FIXED, 0.0)

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Mix:
    """Apply a 2×2 matrix to amplitudes i and `i ^ flip`, for each i with `i & select == value`.

    The matrix is the product of `turns`, first applied first. Its off-diagonal changes sign where
    `i & signs` has odd parity. This covers one-qubit and controlled gates, swaps and Pauli rotations.
    """

    select: int
    value: int
    flip: int
    signs: int
    turns: tuple[Turn, ...]

    @property
    def support(self) -> int:
        return self.select | self.flip | self.signs

    @property
    def real(self) -> bool:
        return not any(matrices.imag.any() for _, matrices in self.turns)


@dataclass(frozen=True, eq=False)
class Phases:
    """A diagonal: the product of its terms."""

    terms: tuple[Term, ...]
    support: int


Step = Mix | Phases


@dataclass(frozen=True, eq=False)
class Program:
    """Steps that give a template's state up to a global phase. If `real`, no amplitude is complex."""

    n_qubits: int
    steps: tuple[Step, ...]
    real: bool
    size: int
    """The number of turns and terms."""

    @property
    def parts(self) -> int:
        return 1 if self.real else 2


def bits(mask: int) -> list[int]:
    """The set bits of a mask, each as a mask, lowest first."""
    found = []
    while mask:
        found.append(mask & -mask)
        mask ^= found[-1]
    return found


def deposit(value: int, places: list[int]) -> int:
    """Move bit k of `value` to the mask `places[k]`."""
    return sum(place for k, place in enumerate(places) if value >> k & 1)


def extract(mask: int, places: list[int]) -> int:
    """The inverse of `deposit`, dropping the bits that have no place."""
    return sum(1 << k for k, place in enumerate(places) if mask & place)


def with_ones(angles: np.ndarray, order: Literal["C", "F"] = "C") -> np.ndarray:
    """The angles, and after them the column `FIXED`."""
    padded = np.ones((len(angles), angles.shape[1] + 1), order=order)
    padded[:, :-1] = angles
    return padded


def constant(matrix: np.ndarray) -> Turn:
    return STILL, np.array([matrix, 0 * matrix, 0 * matrix], dtype=complex)


def as_terms(op: Op, places: list[int]) -> list[Term] | None:
    """A diagonal gate's terms, else None. `places` are its qubits' masks, from its last qubit back."""
    weights = diagonal_weights(op.name)
    if weights is None:
        return None
    return [(deposit(mask, places), _wave(op, weight)) for mask, weight in weights]


def as_mix(op: Op, places: list[int]) -> Mix | None:
    """The gate as one `Mix`, or None if it takes several."""
    form = mix_form(op.name)
    if form is None:
        return None
    (((_, rate), matrices),) = form.turns
    turn = _wave(op, rate), matrices
    if op.fixed is not None:
        turn = constant(np.tensordot([1, np.cos(rate * op.fixed), np.sin(rate * op.fixed)], matrices, 1))
    select, value, flip, signs = (
        deposit(m, places) for m in (form.select, form.value, form.flip, form.signs)
    )
    return Mix(select, value, flip, signs, (turn,))


def _wave(op: Op, rate: float) -> Wave:
    if op.column is not None:
        return op.column, rate
    return FIXED, rate if op.fixed is None else rate * op.fixed


@lru_cache(maxsize=1024)
def diagonal_weights(name: str) -> tuple[tuple[int, float], ...] | None:
    """The Walsh expansion of a diagonal gate's phase (per unit angle), without its constant."""
    spec = gate_spec(name)
    if spec.pauli:
        return ((2**spec.n_qubits - 1, -0.5),) if set(spec.pauli) == {"Z"} else None
    matrix = spec.generator() if spec.generator else spec.matrix()
    if np.count_nonzero(matrix) > np.count_nonzero(matrix.diagonal()):
        return None
    phases = -matrix.diagonal().real if spec.has_angle else np.angle(matrix.diagonal())
    index = np.arange(len(phases))
    weights = (-1.0) ** np.bitwise_count(index[:, None] & index) @ phases / len(phases)
    return tuple((mask, float(weight)) for mask, weight in enumerate(weights) if mask and weight)


@lru_cache(maxsize=1024)
def mix_form(name: str) -> Mix | None:
    """The named gate on the lowest bits, if it changes only two basis states or is a Pauli rotation."""
    spec = gate_spec(name)
    if spec.pauli and spec.n_qubits > 1:
        return _rotation_form(spec.pauli)
    identity = np.eye(2**spec.n_qubits)
    rate, matrices = 0.0, constant(spec.unitary)[1] if spec.unitary is not None else identity
    if spec.generator:
        # The levels of a generator G are 0 and ±rate, so exp(−iθG) is a sum of three matrices.
        rate = float(abs(spec.generator()).max())
        unit = spec.generator() / rate
        matrices = np.array([identity - unit @ unit, unit @ unit, -1j * unit])
    changed = np.flatnonzero(abs(matrices - constant(identity)[1]).sum(axis=(0, 1)))
    if len(changed) > 2:
        return None
    last = int(changed[-1]) if len(changed) else 1
    pair = [int(changed[0]) if len(changed) == 2 else last ^ 1, last]
    pair.sort()
    turn = (FIXED, rate), matrices[:, pair][:, :, pair]
    return Mix(len(identity) - 1, pair[0], pair[0] ^ pair[1], 0, (turn,))


def _rotation_form(letters: str) -> Mix | None:
    flip, signs = pauli_masks(letters)
    if not flip:
        return None
    # P|i⟩ = i^ys (−1)^parity(i & signs) |i ^ flip⟩.
    phase = 1j ** (letters.count("Y") % 4)
    pauli = np.array([[0, np.conj(phase)], [phase, 0]])
    pivot = flip & -flip
    turn = (FIXED, 0.5), np.array([0 * pauli, np.eye(2), -1j * pauli])
    return Mix(pivot, 0, flip, signs & ~pivot, (turn,))


def pauli_masks(letters: str) -> tuple[int, int]:
    """The bits that a Pauli string flips (X, Y), and those that decide its sign (Y, Z)."""
    flip, signs = (int("".join("01"[c in kinds] for c in letters), 2) for kinds in ("XY", "YZ"))
    return flip, signs


def split_terms(
    terms: list[tuple[int, T]],
) -> tuple[list[tuple[int, T]], list[tuple[int, list[tuple[int, T]]]]]:
    """The terms with an empty mask, and the rest by their highest bit, rising, with that bit removed.

    A diagonal doubles bit by bit: what is built so far is multiplied by the diagonal of that bit's terms
    where the bit is 0, and by its conjugate where it is 1.
    """
    by_top = defaultdict(list)
    for mask, payload in terms:
        top = 1 << mask.bit_length() >> 1
        by_top[top].append((mask ^ top, payload))
    return by_top.pop(0, []), sorted(by_top.items())
