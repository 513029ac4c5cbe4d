"""Kraus operators of the standard channels, as `(count, d, d)` arrays."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np

from qkcore.circuit.gates import PAULIS, pauli_matrix
from qkcore.errors import InputError


def depolarizing(strength: float, n_qubits: int) -> np.ndarray:
    """ρ → (1 − λ)ρ + λI/d."""
    paulis = _paulis(n_qubits)
    weights = np.full(len(paulis), strength / len(paulis))
    weights[0] += 1 - strength
    return np.sqrt(weights)[:, None, None] * paulis


@cache
def _paulis(n_qubits: int) -> np.ndarray:
    return np.array([pauli_matrix("".join(letters)) for letters in product("IXYZ", repeat=n_qubits)])


def amplitude_damping(gamma: float) -> np.ndarray:
    return np.array([[[1, 0], [0, 1 - gamma]], [[0, gamma], [0, 0]]]) ** 0.5


def phase_damping(gamma: float) -> np.ndarray:
    return np.array([[[1, 0], [0, 1 - gamma]], [[0, 0], [0, gamma]]]) ** 0.5


def bit_flip(probability: float) -> np.ndarray:
    return np.array([np.sqrt(1 - probability) * PAULIS["I"], np.sqrt(probability) * PAULIS["X"]])


def phase_flip(probability: float) -> np.ndarray:
    return np.array([np.sqrt(1 - probability) * PAULIS["I"], np.sqrt(probability) * PAULIS["Z"]])


ONE_QUBIT = {f.__name__: f for f in (amplitude_damping, phase_damping, bit_flip, phase_flip)}
"""The channels of one strength that act on each qubit of a gate, in the order that they apply."""


def unitary_power(unitary: np.ndarray, power: float) -> np.ndarray:
    """The one-operator channel U^power, with the eigenphases of U taken in (−π, π]."""
    values, basis = np.linalg.eig(unitary)
    phases = np.where(np.isclose(values, -1), np.pi, np.angle(values))
    return ((basis * np.exp(1j * power * phases)) @ np.linalg.inv(basis))[None]


def custom(operators: Any, scale: float) -> np.ndarray:
    """Check a user's Kraus operators, and return those of (1 − scale) · identity + scale · channel."""
    kraus = np.array(operators, dtype=complex)
    if kraus.shape[1:] not in ((2, 2), (4, 4)):
        raise InputError(f"kraus must list 2×2 or 4×4 matrices, but has the shape {kraus.shape}.")
    identity = np.eye(kraus.shape[1])
    total = np.einsum("kji,kjl->il", kraus.conj(), kraus)
    if not abs(total - identity).max() <= 1e-9:
        raise InputError(
            f"The Kraus operators are unphysical: Σ K†K differs from the identity by "
            f"{abs(total - identity).max():.2g}. Normalise them, and give at least ten digits."
        )
    kraus = kraus @ (1.5 * identity - total / 2)  # Σ K†K becomes the identity to the last bits.
    if scale == 1 and len(kraus) <= identity.size:
        return kraus
    vectors = kraus.reshape(len(kraus), -1)
    choi = scale * vectors.T @ vectors.conj() + (1 - scale) * np.outer(identity, identity)
    weights, basis = np.linalg.eigh(choi)
    if weights[0] < -1e-12:
        raise InputError(f"The Kraus channel is unphysical when scaled by {scale}. Use a smaller scale.")
    kept = weights > 1e-15
    return (basis[:, kept] * np.sqrt(weights[kept])).T.reshape(-1, *identity.shape)
