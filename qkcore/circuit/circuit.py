"""Immutable gates and gate lists."""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Self

from qkcore.circuit import document
from qkcore.circuit.drawing import draw
from qkcore.circuit.expr import Expr, substitute
from qkcore.circuit.gates import ONE_QUBIT_AND_CX, GateSpec, gate_spec
from qkcore.circuit.limits import MAX_GATES, MAX_QUBITS, check_gate_count
from qkcore.circuit.parse import Angle, as_expr
from qkcore.errors import InputError, UnsupportedError, check_count


@dataclass(frozen=True, init=False, slots=True)
class Gate:
    """A named gate on some qubits, controls first. The angle is a number, text or an `Expr`."""

    name: str
    qubits: tuple[int, ...]
    angle: Expr | None

    def __init__(self, name: str, qubits: Iterable[int] | int, angle: Angle | None = None) -> None:
        name = str(name).lower()
        spec = gate_spec(name)
        wires = tuple(
            q if type(q) is int and q >= 0 else check_count(f"A qubit of {name}", q, 0)
            for q in (qubits if isinstance(qubits, Iterable) else [qubits])
        )
        if len(wires) != spec.n_qubits or len(set(wires)) != len(wires):
            raise InputError(f"{name} acts on {spec.n_qubits} distinct qubit(s), not on {list(wires)}.")
        if spec.has_angle and angle is None:
            raise InputError(f"{name} needs an angle, as in Gate({name!r}, {list(wires)}, 'x[0]').")
        if not spec.has_angle and angle is not None:
            raise InputError(f"{name} takes no angle. Remove it, or use a rotation such as rx or cp.")
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "qubits", wires)
        object.__setattr__(self, "angle", None if angle is None else as_expr(angle))

    @property
    def spec(self) -> GateSpec:
        return gate_spec(self.name)

    def inverse(self) -> list[Gate]:
        if self.angle is not None:
            return [Gate(self.name, self.qubits, -self.angle)]
        if self.spec.inverse:
            return [Gate(self.spec.inverse, self.qubits)]
        return [gate for part in reversed(list(self._expand())) for gate in part.inverse()]

    def lower(self, basis: Container[str]) -> Iterator[Gate]:
        """This gate in terms of the gates named in `basis`."""
        if self.name in basis:
            yield self
        elif not self.spec.lowering:
            raise UnsupportedError(f"Cannot lower {self.name}: the target gates must include ry, rz and cx.")
        else:
            for gate in self._expand():
                yield from gate.lower(basis)

    def _expand(self) -> Iterator[Gate]:
        for step in self.spec.lowering:
            angle = step.fixed if step.turn is None or self.angle is None else step.turn * self.angle
            yield Gate(step.name, [self.qubits[position] for position in step.positions], angle)

    def __repr__(self) -> str:
        angle = "" if self.angle is None else f", {str(self.angle)!r}"
        return f"Gate({self.name!r}, {list(self.qubits)}{angle})"


@dataclass(frozen=True, init=False)
class Circuit:
    """A gate list on `n_qubits` qubits that start in 0. Qubit 0 is the leftmost bit."""

    n_qubits: int
    gates: tuple[Gate, ...]

    def __init__(self, n_qubits: int, gates: Iterable[Gate] = ()) -> None:
        object.__setattr__(self, "n_qubits", check_count("The number of qubits", n_qubits, 1, MAX_QUBITS))
        if not isinstance(gates, Iterable):
            raise InputError(f"A circuit takes a list of gates, not {gates!r}. Put them in square brackets.")
        object.__setattr__(self, "gates", tuple(islice(gates, MAX_GATES + 1)))
        check_gate_count(len(self.gates))
        for index, gate in enumerate(self.gates):
            if not isinstance(gate, Gate):
                raise InputError(f"Item {index} of the circuit is {gate!r}. Write it as a qk.Gate.")
            if max(gate.qubits) >= n_qubits:
                raise InputError(
                    f"Gate {index}, {gate}, is out of range: the circuit has qubits 0 to {n_qubits - 1}. "
                    "Widen the circuit or renumber the gate."
                )

    @cached_property
    def n_features(self) -> int:
        """One more than the largest i of any x[i]."""
        return max((angle.n_features for angle in self.angles), default=0)

    @cached_property
    def n_parameters(self) -> int:
        """One more than the largest i of any t[i]."""
        return max((angle.n_parameters for angle in self.angles), default=0)

    @property
    def angles(self) -> list[Expr]:
        return [gate.angle for gate in self.gates if gate.angle is not None]

    def compose(self, other: Circuit, qubits: Sequence[int] | None = None) -> Circuit:
        """This circuit, then `other` with its qubits placed on `qubits` (by default the same ones)."""
        places = range(other.n_qubits) if qubits is None else qubits
        if not len(set(places)) == len(places) == other.n_qubits:
            raise InputError(f"Give {other.n_qubits} distinct qubits to compose on, not {list(places)}.")
        moved = (Gate(gate.name, [places[q] for q in gate.qubits], gate.angle) for gate in other.gates)
        return Circuit(max(self.n_qubits, max(places) + 1), (*self.gates, *moved))

    def __add__(self, other: Circuit) -> Circuit:
        return self.compose(other)

    def inverse(self) -> Circuit:
        return Circuit(self.n_qubits, (part for gate in reversed(self.gates) for part in gate.inverse()))

    def lower(self, basis: Container[str] = ONE_QUBIT_AND_CX) -> Circuit:
        """Rewrite in the gates of `basis`, up to a global phase. Nothing is merged or cancelled."""
        return Circuit(self.n_qubits, (part for gate in self.gates for part in gate.lower(basis)))

    def substitute(self, x: Sequence[Angle] | None = None, t: Sequence[Angle] | None = None) -> Circuit:
        """Replace each x[i], each t[i] or both by numbers or other angles."""
        given = {"x": (x, self.n_features), "t": (t, self.n_parameters)}
        for name, (values, needed) in given.items():
            if values is not None and len(values) < needed:
                raise InputError(f"The circuit reads {needed} values of {name}, but got {len(values)}.")

        def replace(leaf: Expr) -> Expr:
            values = given[leaf.op][0] if leaf.op in given else None
            return leaf if values is None else as_expr(values[int(leaf.value)])

        angles = iter(substitute(self.angles, replace))
        gates = (g if g.angle is None else Gate(g.name, g.qubits, next(angles)) for g in self.gates)
        return Circuit(self.n_qubits, gates)

    def count_gates(self) -> dict[str, int]:
        return dict(Counter(gate.name for gate in self.gates))

    def depth(self) -> int:
        levels = [0] * self.n_qubits
        for gate in self.gates:
            level = 1 + max(levels[q] for q in gate.qubits)
            for q in gate.qubits:
                levels[q] = level
        return max(levels)

    def draw(self) -> str:
        return draw(self.n_qubits, self._records())

    def to_dict(self) -> dict[str, Any]:
        return document.write(self.n_qubits, self._records())

    @classmethod
    def from_dict(cls, data: object) -> Self:
        n_qubits, records = document.read(data)
        return cls(n_qubits, (Gate(*record) for record in records))

    def to_json(self) -> str:
        return document.dumps(self.to_dict())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.from_dict(document.loads(text))

    def _records(self) -> list[document.Record]:
        return [(g.name, g.qubits, None if g.angle is None else str(g.angle)) for g in self.gates]

    def __len__(self) -> int:
        return len(self.gates)

    def __iter__(self) -> Iterator[Gate]:
        return iter(self.gates)

    @cached_property
    def _hash(self) -> int:
        return hash((self.n_qubits, self.gates))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Circuit, (self.n_qubits, self.gates)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<Circuit of {len(self)} gates on {self.n_qubits} qubits>"

    def __str__(self) -> str:
        return self.draw()

    def _repr_html_(self) -> str | None:
        """A notebook shows a circuit that is small enough to read as its drawing."""
        small = len(self) <= 500 and self.n_qubits <= 40
        return (
            f'<pre style="white-space:pre;overflow-x:auto">{html.escape(self.draw())}</pre>'
            if small
            else None
        )
