"""Exact means of a request's observables, by each route."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from qkcore.backend import Backend, Observable, Workspace
from qkcore.circuit.evaluation import evaluate
from qkcore.errors import BackendError
from qkcore.execution.counts import distribution_means
from qkcore.execution.experiment import Program, state_program
from qkcore.execution.routes import DIAGONAL_ROWS, Route
from qkcore.execution.rows import Grid, Items, Request, Rows
from qkcore.native import state_expectations, state_overlaps


def binder(program: Program, rows: Rows) -> Callable[[Items], np.ndarray]:
    """A function from items to their angles. Expressions are evaluated once a row, not once a pair."""
    first, second = evaluate(program.first, rows.values), evaluate(program.second, rows.values)
    return lambda items: np.hstack([first[items.first], second[items.second]])


def circuit_means(
    backend: Backend, route: Route, request: Request, angles: np.ndarray, memory: int
) -> np.ndarray:
    """The means in one batch of whole circuits, `(len(angles), observables)`."""
    template, observables = route.program.template, request.experiment.observables_with_readout
    if route.method == "expectations":
        return backend.expectations(template, angles, observables, Workspace(memory))
    return distribution_means(probabilities(backend, route, angles), template.measured, observables)


def probabilities(backend: Backend, route: Route, angles: np.ndarray) -> np.ndarray:
    template = route.program.template
    found = np.asarray(backend.probabilities(template, angles))
    if (
        found.shape != (len(angles), 2 ** len(template.measured))
        or not abs(found.sum(axis=1) - 1).max() < 1e-3
    ):
        raise BackendError(
            f"The backend returned probabilities of shape {found.shape} that are not one distribution for "
            f"each of {len(angles)} rows. Check it with qkcore check-backend."
        )
    return found


def grid_means(
    backend: Backend, route: Route, request: Request, grid: Grid, workspace: Workspace
) -> np.ndarray:
    """The whole matrix, from all rows at once."""
    if not route.from_states:
        return _directed_means(backend, route.program, request, grid, workspace)
    template, angles = route.program.template, _state_angles(route, grid.rows)
    left, right = angles[grid.left], None if grid.symmetric else angles[grid.right]
    if route.method == "overlaps":
        return backend.overlaps(template, left, right, workspace)
    return state_overlaps(partial(_states, backend, route), left, right, template.n_qubits, workspace)


def diagonal_means(backend: Backend, program: Program, request: Request, workspace: Workspace) -> np.ndarray:
    """Each row against itself, from small squares of pairs."""
    values, (observable,) = request.layout.rows.values, request.experiment.observables_with_readout
    means, quiet = np.empty(len(values)), Workspace(workspace.memory_bytes)
    for start in range(0, len(values), DIAGONAL_ROWS):
        few = slice(start, start + DIAGONAL_ROWS)
        first, second = (evaluate(half, values[few]) for half in (program.first, program.second))
        means[few] = backend.pair_expectations(program.template, first, second, observable, quiet).diagonal()
        workspace.advance(len(first) / len(values))
    return means


def state_means(
    backend: Backend, route: Route, rows: Rows, observables: Sequence[Observable], workspace: Workspace
) -> np.ndarray:
    """The means of observables in each row's state."""
    template, angles = route.program.template, _state_angles(route, rows)
    if route.method == "expectations":
        return backend.expectations(template, angles, observables, workspace)
    return state_expectations(
        partial(_states, backend, route), angles, template.n_qubits, observables, workspace
    )


def _state_angles(route: Route, rows: Rows) -> np.ndarray:
    unlowered = route.program is state_program(rows.circuit, None)
    return rows.angles if unlowered else evaluate(route.program.first, rows.values)


def _states(backend: Backend, route: Route, angles: np.ndarray) -> np.ndarray:
    starts = range(0, len(angles), route.batch)
    return np.concatenate(
        [backend.statevectors(route.program.template, angles[i : i + route.batch]) for i in starts]
    )


def _directed_means(
    backend: Backend, program: Program, request: Request, grid: Grid, workspace: Workspace
) -> np.ndarray:
    """Each entry with its lexicographically smaller row first, since the noisy tests are not symmetric."""
    values = grid.rows.values[grid.rows.distinct[0]]
    first, second = evaluate(program.first, values), evaluate(program.second, values)
    (observable,) = request.experiment.observables_with_readout
    (left, _, left_places), (right, _, right_places) = grid.sides
    if not grid.symmetric:
        advance = workspace.advance
        workspace = Workspace(workspace.memory_bytes, lambda share: advance(share / 2))

    def ordered(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return backend.pair_expectations(program.template, first[a], second[b], observable, workspace)

    forward = ordered(left, right)
    backward = forward if grid.symmetric else ordered(right, left)
    return np.where(left[:, None] <= right, forward, backward.T)[np.ix_(left_places, right_places)]
