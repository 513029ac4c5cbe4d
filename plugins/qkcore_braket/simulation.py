"""Runs a Braket circuit on many rows of angles.

It drives the simulation objects behind `LocalSimulator`, which would print and parse OpenQASM for each row.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from braket.circuits import Circuit, FreeParameter, Instruction, Noise, measure
from braket.default_simulator.gate_operations import BRAKET_GATES
from braket.default_simulator.noise_operations import Kraus

from qkcore_braket.circuits import column_of


@dataclass(frozen=True)
class Varying:
    """A gate of the simulator that takes its angle from a column."""

    kind: Any
    targets: list[int]
    column: int


def operations(circuit: Circuit) -> list[Any]:
    """The simulator's operations for a circuit from `circuits.build`, less its measurements."""
    return [_operation(s) for s in circuit.instructions if not isinstance(s.operator, measure.Measure)]


def _operation(step: Instruction) -> Any:
    operator, targets = step.operator, [int(qubit) for qubit in step.target]
    if isinstance(operator, Noise):
        return Kraus(targets, operator.to_matrix())
    kind, angles = BRAKET_GATES[operator.name.lower()], getattr(operator, "parameters", ())
    if angles and isinstance(angles[0], FreeParameter):
        return Varying(kind, targets, column_of(angles[0]))
    return kind(targets, *angles)


def evolve_rows(start: Any, steps: Sequence[Any], angles: np.ndarray) -> Iterator[tuple[int, Any]]:
    """Each row's index and its evolved copy of the simulation `start`, in no fixed order.

    Rows that begin alike, as all pairs with the same first row do, share that part of the work.
    """
    order = np.lexsort(angles.T[::-1]) if angles.size else np.arange(len(angles))
    shared = _shared_steps(steps, angles[order])
    split = int(np.sort(shared)[len(shared) // 2])
    head = None
    for index, reusable in zip(order.tolist(), shared >= split, strict=True):
        row = angles[index].tolist()
        if head is None or not reusable:
            head = _evolved(start, steps[:split], row)
        yield index, _evolved(head, steps[split:], row)


def _shared_steps(steps: Sequence[Any], angles: np.ndarray) -> np.ndarray:
    """For each row, how many leading steps are the same as in the row before."""
    first_use = np.full(angles.shape[1], len(steps))
    for position, step in reversed(list(enumerate(steps))):
        if isinstance(step, Varying):
            first_use[step.column] = position
    changed = np.where(angles[1:] != angles[:-1], first_use, len(steps))
    return np.append(0, changed.min(axis=1, initial=len(steps)))


def _evolved(simulation: Any, steps: Sequence[Any], row: list[float]) -> Any:
    simulation = deepcopy(simulation)
    simulation.evolve([s.kind(s.targets, row[s.column]) if isinstance(s, Varying) else s for s in steps])
    return simulation
