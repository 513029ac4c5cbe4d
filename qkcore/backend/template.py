"""What a backend is asked to run: a gate template, and the observables to average."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qkcore.circuit import Channel


@dataclass(frozen=True, slots=True)
class Op:
    """A gate of a template. If it has an angle, that is either a `column` of the angles or `fixed`."""

    name: str
    qubits: tuple[int, ...]
    column: int | None = None
    fixed: float | None = None
    fenced: bool = False
    """A compiler for noisy hardware must not merge or cancel this gate with those before it."""

    def args(self, columns: Any) -> tuple[Any, ...]:
        """`(angle,)`, or `()` for a gate without one. Pass a row of angles, `angles.T`, or SDK symbols."""
        if self.column is not None:
            return (columns[self.column],)
        return () if self.fixed is None else (self.fixed,)


@dataclass(frozen=True)
class Template:
    """Operations on qubits that start in 0, to be run once for each row of a `(rows, n_columns)` array.

    Outcomes list the `measured` qubits in that order, the first as the leftmost, most significant bit.
    Several gates can share a column, `n_columns` can be 0, and some qubits can be idle.
    """

    n_qubits: int
    ops: tuple[Op | Channel, ...]
    n_columns: int
    measured: tuple[int, ...]
    placed_as: "Template | None" = None
    """For a readout calibration: a device must use the physical qubits on which that template is read."""

    @cached_property
    def noisy(self) -> bool:
        return any(isinstance(op, Channel) for op in self.ops)

    @cached_property
    def _hash(self) -> int:
        return hash((self.n_qubits, self.ops, self.n_columns, self.measured))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Template, (self.n_qubits, self.ops, self.n_columns, self.measured, self.placed_as)


Factor = tuple[float, float, float, float]
"""A one-qubit operator, as its coefficients of I, X, Y and Z."""

Observable = tuple[tuple[int, Factor], ...]
"""A product of factors on distinct qubits, in rising order, with the identity on the rest."""

PAULI_FACTORS: dict[str, Factor] = {"X": (0, 1, 0, 0), "Y": (0, 0, 1, 0), "Z": (0, 0, 0, 1)}


def pauli_observable(letters: str) -> Observable:
    """The observable of a Pauli string, whose leftmost letter is qubit 0."""
    return tuple((q, PAULI_FACTORS[letter]) for q, letter in enumerate(letters) if letter != "I")
