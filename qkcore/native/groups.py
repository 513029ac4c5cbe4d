"""Split a template into groups of qubits that no operation connects. Its state is their product."""

from dataclasses import dataclass, replace
from functools import lru_cache

from qkcore.backend import Channel, Op, Template


@dataclass(frozen=True)
class Group:
    """Some `qubits`, as a template of their own that reads `columns` of the angles.

    Qubits and columns are renumbered from 0, so groups that are built alike have equal templates.
    """

    qubits: tuple[int, ...]
    columns: tuple[int, ...]
    template: Template


@lru_cache(maxsize=64)
def connected_groups(template: Template) -> tuple[Group, ...]:
    """Every qubit is in one group, in rising order, and an idle qubit is alone in its own."""
    parent = list(range(template.n_qubits))

    def root(qubit: int) -> int:
        while parent[qubit] != qubit:
            parent[qubit] = parent[parent[qubit]]
            qubit = parent[qubit]
        return qubit

    for op in template.ops:
        for qubit in op.qubits[1:]:
            parent[root(qubit)] = root(op.qubits[0])
    members: dict[int, tuple[list[int], list[Op | Channel]]] = {}
    for qubit in range(template.n_qubits):
        members.setdefault(root(qubit), ([], []))[0].append(qubit)
    for op in template.ops:
        members[root(op.qubits[0])][1].append(op)
    return tuple(as_group(qubits, ops) for qubits, ops in members.values())


def as_group(qubits: list[int], ops: list[Op | Channel]) -> Group:
    """The operations, with the qubits numbered in this order."""
    place = {qubit: i for i, qubit in enumerate(qubits)}
    columns: dict[int, int] = {}

    def renumbered(op: Op | Channel) -> Op | Channel:
        on = tuple(place[qubit] for qubit in op.qubits)
        if isinstance(op, Channel):
            return replace(op, qubits=on)
        column = None if op.column is None else columns.setdefault(op.column, len(columns))
        return Op(op.name, on, column, op.fixed)

    own = tuple(map(renumbered, ops))
    template = Template(len(qubits), own, len(columns), tuple(range(len(qubits))))
    return Group(tuple(qubits), tuple(columns), template)
