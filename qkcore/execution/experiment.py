"""A circuit to measure on many rows or pairs of rows, and its template for a given backend."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from qkcore.backend import Channel, Observable, Op, Template
from qkcore.circuit import Circuit, Expr, Gate
from qkcore.execution.keys import digest, steps_digest


@dataclass(frozen=True)
class Fence:
    """Gates on these qubits must not be merged across this point."""

    qubits: tuple[int, ...]


Step = Gate | Channel | Fence


@dataclass(frozen=True)
class Program:
    """A template whose columns are the angles `first` on one row, then `second` on the other."""

    template: Template
    first: tuple[Expr, ...]
    second: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Experiment:
    """Steps on the first row of a pair, then steps on the second, then a measurement in the Z basis."""

    n_qubits: int
    first: tuple[Step, ...]
    second: tuple[Step, ...]
    measured: tuple[int, ...]
    observables: tuple[Observable, ...]
    """What to average over the bits that are read. Each holds only I and Z."""
    low: float | None
    """Every observable takes the values `low` and 1. None if not, so that whole counts are needed."""
    readout: tuple[tuple[float, float], ...] = ()
    """The core's readout error on each measured qubit, if any."""
    state: Circuit | None = None
    """Set if there is no noise, so that the means follow from this circuit's states alone."""
    paulis: tuple[Observable, ...] = ()
    """With `state`: the observables to read on it. With none, the mean is the overlap of two states."""
    placed_as: "Experiment | None" = None
    """The experiment whose readout this one calibrates."""

    @cached_property
    def key(self) -> str:
        """Identifies the distribution of the bits that are read, whatever the backend or route."""
        halves = [steps_digest([_describe(step) for step in half]) for half in (self.first, self.second)]
        return digest(
            self.n_qubits, halves, self.measured, self.readout, self.placed_as and self.placed_as.key
        )

    @cached_property
    def observables_with_readout(self) -> tuple[Observable, ...]:
        """Observables on the true bits, whose means are those of `observables` on the bits that are read."""
        if not self.readout:
            return self.observables
        errors = dict(zip(self.measured, self.readout, strict=True))
        return tuple(
            tuple(
                (q, (i + z * (errors[q][1] - errors[q][0]), 0.0, 0.0, z * (1 - sum(errors[q]))))
                for q, (i, _, _, z) in observable
            )
            for observable in self.observables
        )

    def program(self, gates: frozenset[str] | None) -> Program:
        if gates not in self._programs:
            program = _assemble(self.n_qubits, self.first, self.second, self.measured, gates)
            if self.placed_as is not None:
                template = replace(program.template, placed_as=self.placed_as.program(gates).template)
                program = replace(program, template=template)
            self._programs[gates] = program
        return self._programs[gates]

    @cached_property
    def _programs(self) -> dict[frozenset[str] | None, Program]:
        return {}


@lru_cache(maxsize=32)
def state_program(circuit: Circuit, gates: frozenset[str] | None) -> Program:
    return _assemble(circuit.n_qubits, circuit.gates, (), tuple(range(circuit.n_qubits)), gates)


def _describe(step: Step) -> object:
    if isinstance(step, Gate):
        return step
    if isinstance(step, Fence):
        return step.qubits
    setting = (
        (step.kraus.round(12) + 0).view(float).tolist() if step.strength is None else f"{step.strength:.12g}"
    )
    return step.name, step.qubits, setting


def _assemble(
    n_qubits: int,
    first: tuple[Step, ...],
    second: tuple[Step, ...],
    measured: tuple[int, ...],
    gates: frozenset[str] | None,
) -> Program:
    """Lower the gates that the backend lacks, and give each distinct angle a column."""
    ops: list[Op | Channel] = []
    columns: list[tuple[Expr, ...]] = []
    fenced: set[int] = set()
    for half in (first, second):
        offset, seen = sum(map(len, columns)), dict[Expr, int]()
        for step in _lowered(half, gates):
            if isinstance(step, Fence):
                fenced.update(step.qubits)
            elif isinstance(step, Channel):
                ops.append(step)
            else:
                column = fixed = None
                if step.angle is not None and step.angle.op == "const":
                    fixed = step.angle.value
                elif step.angle is not None:
                    column = seen.setdefault(step.angle, offset + len(seen))
                ops.append(Op(step.name, step.qubits, column, fixed, not fenced.isdisjoint(step.qubits)))
                fenced.difference_update(step.qubits)
        columns.append(tuple(seen))
    return Program(Template(n_qubits, tuple(ops), sum(map(len, columns)), measured), *columns)


def _lowered(steps: Sequence[Step], gates: frozenset[str] | None) -> Iterator[Step]:
    for step in steps:
        yield from step.lower(gates) if isinstance(step, Gate) and gates is not None else [step]
