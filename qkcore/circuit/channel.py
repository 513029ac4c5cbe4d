"""Noise as an explicit step of a circuit."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Channel:
    """The map ρ → Σ K ρ K† on `qubits`, the first of which is the most significant bit of each K.

    `kraus` alone defines it. `name` and `strength` let a backend use a quicker built-in where it has an
    exact one: "depolarizing" is ρ → (1 − strength) ρ + strength · I/d.
    """

    name: str
    qubits: tuple[int, ...]
    kraus_bytes: bytes = field(repr=False)
    strength: float | None = None

    @classmethod
    def of(cls, name: str, qubits: tuple[int, ...], kraus: np.ndarray, strength: float | None = None) -> Self:
        return cls(name, qubits, np.asarray(kraus, dtype=complex).tobytes(), strength)

    @property
    def kraus(self) -> np.ndarray:
        """The operators, as a read-only `(count, d, d)` array."""
        size = 2 ** len(self.qubits)
        return np.frombuffer(self.kraus_bytes, dtype=complex).reshape(-1, size, size)

    @property
    def superoperator(self) -> np.ndarray:
        """The matrix that acts on ρ flattened row by row. Its conjugate acts on ρ flattened by columns."""
        kraus = self.kraus
        return np.einsum("kab,kcd->acbd", kraus, kraus.conj()).reshape(kraus[0].size, -1)
