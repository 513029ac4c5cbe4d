"""Collects the gates of an imported circuit."""

from collections.abc import Iterable, Sequence

from qkcore.circuit import Circuit, Gate
from qkcore.errors import InputError
from qkcore.interop.qasm.modifiers import Step, check_steps


class Assembly:
    """Drops global phases and final measurements, and bounds the work of expanding a circuit."""

    def __init__(self) -> None:
        self.gates: list[Gate] = []
        self.measured: set[int] = set()
        self._spent = 0.0

    def spend(self, steps: float) -> None:
        self._spent += steps
        check_steps(self._spent)

    def add(self, steps: Iterable[Step]) -> None:
        for gate in (step for step in steps if isinstance(step, Gate)):
            if not self.measured.isdisjoint(gate.qubits):
                raise InputError(
                    f"Cannot convert a mid-circuit measurement: {gate.name} acts on a measured qubit. "
                    "Measure only at the end."
                )
            self.gates.append(gate)
        check_steps(len(self.gates))

    def measure(self, qubits: Iterable[int]) -> None:
        self.measured.update(qubits)

    def circuit(self, qubits: Sequence[int]) -> Circuit:
        """The gates, with `qubits` renumbered from 0."""
        if not qubits:
            raise InputError("The circuit has no qubits. Check that it is the one you meant to import.")
        places = {qubit: place for place, qubit in enumerate(qubits)}
        return Circuit(
            len(qubits), (Gate(g.name, [places[q] for q in g.qubits], g.angle) for g in self.gates)
        )
