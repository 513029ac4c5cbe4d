"""The one table that defines each gate: its matrix, its inverse and its lowering.

Matrices list the first qubit as the most significant bit. Lowerings hold up to a global phase and end
in `BASIS`. They decide noisy results, so changing one changes what stored results mean.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import pairwise
from math import pi
from typing import Any

import numpy as np

from qkcore.circuit.limits import MAX_QUBITS
from qkcore.errors import InputError, check_count, unknown

BASIS = frozenset({"ry", "rz", "cx"})
"""Every gate lowers to these, so every backend must run them."""

PAULIS = {
    "I": np.eye(2, dtype=complex),
    "X": np.array([[0, 1], [1, 0]], dtype=complex),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]).astype(complex),
}


@dataclass(frozen=True)
class Step:
    """One gate of a lowering. Its angle is `turn` times the lowered gate's, or else `fixed`."""

    name: str
    positions: tuple[int, ...]
    turn: float | None = None
    fixed: float | None = None


@dataclass(frozen=True, eq=False)
class GateSpec:
    """A fixed gate has a `unitary`. A gate with an angle θ is exp(−iθG), where G is its `generator()`."""

    n_qubits: int
    lowering: tuple[Step, ...]
    unitary: np.ndarray | None = None
    inverse: str | None = None
    generator: Callable[[], np.ndarray] | None = None
    pauli: str | None = None
    """P, for the rotations exp(−iθP/2). They can be too wide to write as matrices."""

    @property
    def has_angle(self) -> bool:
        return self.generator is not None

    def matrix(self, angle: Any = None) -> np.ndarray:
        """The unitary, or a stack of unitaries for an array of angles."""
        if self.generator is None:
            assert self.unitary is not None
            return self.unitary
        levels, basis = np.linalg.eigh(self.generator())
        phases = np.exp(-1j * np.multiply.outer(angle, levels))
        return (basis * phases[..., None, :]) @ basis.conj().T


def pauli_matrix(letters: str) -> np.ndarray:
    return reduce(np.kron, (PAULIS[letter] for letter in letters))


def _steps(text: str) -> tuple[Step, ...]:
    """Read "h 1; cx 0 1; rz 1 *0.5; rz 0 @0.25": * scales the angle, and @ is a fixed multiple of π."""
    steps = []
    for name, *words in map(str.split, filter(None, text.split(";"))):
        turn = float(words.pop()[1:]) if words[-1][0] == "*" else None
        fixed = pi * float(words.pop()[1:]) if words[-1][0] == "@" else None
        steps.append(Step(name, tuple(map(int, words)), turn, fixed))
    return tuple(steps)


def _fixed(matrix: Any, inverse: str | None, lowering: str) -> GateSpec:
    unitary = np.array(matrix, dtype=complex)
    unitary.flags.writeable = False
    return GateSpec(len(unitary).bit_length() - 1, _steps(lowering), unitary, inverse)


def _angled(generator: np.ndarray, lowering: str) -> GateSpec:
    return GateSpec(len(generator).bit_length() - 1, _steps(lowering), generator=lambda: generator)


@lru_cache(maxsize=1024)
def _pauli_rotation(letters: str) -> GateSpec:
    """Turn each qubit to the Z basis, gather the parity on the last one, rotate it, and undo."""
    turns = [(q, letter) for q, letter in enumerate(letters) if letter != "Z"]
    to_z = [Step("h" if letter == "X" else "sx", (q,)) for q, letter in turns]
    back = [Step("h" if letter == "X" else "sxdg", (q,)) for q, letter in turns]
    ladder = [Step("cx", pair) for pair in pairwise(range(len(letters)))]
    lowering = (*to_z, *ladder, Step("rz", (len(letters) - 1,), turn=1), *reversed(ladder), *back)
    if letters in ("Y", "Z"):
        lowering = ()
    return GateSpec(len(letters), lowering, generator=lambda: pauli_matrix(letters) / 2, pauli=letters)


_I, _X, _Y, _Z = PAULIS.values()
_ZERO, _ONE = (_I + _Z) / 2, (_I - _Z) / 2
_H = (_X + _Z) / np.sqrt(2)
_SX = ((1 + 1j) * _I + (1 - 1j) * _X) / 2
_T = np.diag([1, np.exp(0.25j * pi)])
_SWAP = np.eye(4)[[0, 2, 1, 3]]
_ISWAP = [[1, 0, 0, 0], [0, 0, 1j, 0], [0, 1j, 0, 0], [0, 0, 0, 1]]


def _controlled(unitary: np.ndarray) -> np.ndarray:
    return np.kron(_ZERO, np.eye(len(unitary))) + np.kron(_ONE, unitary)


GATES: dict[str, GateSpec] = {
    "id": _fixed(_I, "id", "rz 0 @0"),
    "x": _fixed(_X, "x", "rz 0 @1; ry 0 @1"),
    "y": _fixed(_Y, "y", "ry 0 @1"),
    "z": _fixed(_Z, "z", "rz 0 @1"),
    "h": _fixed(_H, "h", "rz 0 @1; ry 0 @0.5"),
    "s": _fixed(np.diag([1, 1j]), "sdg", "rz 0 @0.5"),
    "sdg": _fixed(np.diag([1, -1j]), "s", "rz 0 @-0.5"),
    "t": _fixed(_T, "tdg", "rz 0 @0.25"),
    "tdg": _fixed(_T.conj(), "t", "rz 0 @-0.25"),
    "sx": _fixed(_SX, "sxdg", "rx 0 @0.5"),
    "sxdg": _fixed(_SX.conj(), "sx", "rx 0 @-0.5"),
    "p": _angled(-_ONE, "rz 0 *1"),
    **{f"r{p.lower()}": _pauli_rotation(p) for p in ("X", "Y", "Z", "XX", "YY", "ZZ", "ZX")},
    "cx": _fixed(_controlled(_X), "cx", ""),
    "cy": _fixed(_controlled(_Y), "cy", "sdg 1; cx 0 1; s 1"),
    "cz": _fixed(_controlled(_Z), "cz", "h 1; cx 0 1; h 1"),
    "ch": _fixed(_controlled(_H), "ch", "ry 1 @0.25; cx 0 1; ry 1 @-0.25"),
    "swap": _fixed(_SWAP, "swap", "cx 0 1; cx 1 0; cx 0 1"),
    "iswap": _fixed(_ISWAP, None, "s 0; s 1; h 0; cx 0 1; cx 1 0; h 1"),
    "ecr": _fixed((np.kron(_X, _I) - np.kron(_Y, _X)) / np.sqrt(2), "ecr", "s 0; sx 1; cx 0 1; x 0"),
    "cp": _angled(-np.kron(_ONE, _ONE), "p 0 *0.5; cx 0 1; p 1 *-0.5; cx 0 1; p 1 *0.5"),
    "crx": _angled(np.kron(_ONE, _X) / 2, "h 1; crz 0 1 *1; h 1"),
    "cry": _angled(np.kron(_ONE, _Y) / 2, "ry 1 *0.5; cx 0 1; ry 1 *-0.5; cx 0 1"),
    "crz": _angled(np.kron(_ONE, _Z) / 2, "rz 1 *0.5; cx 0 1; rz 1 *-0.5; cx 0 1"),
    "ccx": _fixed(
        _controlled(_controlled(_X)),
        "ccx",
        "h 2; cx 1 2; tdg 2; cx 0 2; t 2; cx 1 2; tdg 2; cx 0 2; t 1; t 2; h 2; cx 0 1; t 0; tdg 1; cx 0 1",
    ),
    "cswap": _fixed(_controlled(_SWAP), "cswap", "cx 2 1; ccx 0 1 2; cx 2 1"),
}
"""The named gates. Any other "r" followed by Pauli letters, such as "rxyz", is a Pauli rotation too."""

ONE_QUBIT_AND_CX = frozenset({"cx", *(name for name, spec in GATES.items() if spec.n_qubits == 1)})


def gate_spec(name: str) -> GateSpec:
    if name in GATES:
        return GATES[name]
    if re.fullmatch("r[xyz]+", name):
        check_count("The weight of a Pauli rotation", len(name) - 1, 1, MAX_QUBITS)
        return _pauli_rotation(name[1:].upper())
    if name in ("u", "u3"):
        raise InputError(f"A gate takes one angle, so write {name}(θ, φ, λ) as rz(λ), ry(θ), rz(φ).")
    raise unknown("gate", name[:40], GATES)
