"""What a job still has to run, in which batches, and what that costs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from operator import add

import numpy as np

from qkcore.errors import UnsupportedError
from qkcore.execution.task import Task

_ALL_ROWS_BATCH = 10_000_000


@dataclass(frozen=True)
class Plan:
    """What a job will run, beyond what its ledger holds."""

    circuits: int
    """Circuits to run or, where exact values come from simulating each row once, rows."""
    shots: int
    jobs: int
    memory_bytes: int
    route: str
    cost: float | None = None
    """In the currency of `price`, if one is set."""
    upper_bound: bool = False
    """Whether the run can need less, as a prediction does before the support vectors are known."""
    ledger: str | None = None
    """The path of the ledger that keeps the outcomes, if one does."""

    def __add__(self, other: "Plan") -> "Plan":
        """One job after the other."""
        return Plan(
            self.circuits + other.circuits,
            self.shots + other.shots,
            self.jobs + other.jobs,
            max(self.memory_bytes, other.memory_bytes),
            self.route,
            None if self.cost is None and other.cost is None else (self.cost or 0) + (other.cost or 0),
            self.upper_bound or other.upper_bound,
            self.ledger or other.ledger,
        )


def total(plans: Iterable[Plan]) -> Plan:
    return reduce(add, plans)


@dataclass(frozen=True)
class Order:
    """`count` items of a task that hold `held` shots and are to get `shots` more."""

    task: Task
    count: int
    held: int
    shots: int | None
    keys: np.ndarray
    started: bool
    """If so, `keys` are those of the items, and otherwise those of the layout's other items."""

    @property
    def batch_size(self) -> int:
        route, limit = self.task.route, self.task.settings.backend.capabilities.max_job_shots
        if not route.per_circuit:
            return _ALL_ROWS_BATCH
        circuits = min(route.batch, limit // self.shots) if limit and self.shots else route.batch
        return circuits * route.footprint.rows_per_circuit

    def circuits(self, items: int) -> int:
        return -(-items // self.task.route.footprint.rows_per_circuit)

    def batches(self) -> Iterator[np.ndarray]:
        """Positions among the layout's items."""
        items, size = self.task.request.layout.items, self.batch_size
        listed = np.zeros(len(items), bool)
        if len(self.keys):
            listed[items.find(self.keys)] = True
        chosen = np.flatnonzero(listed if self.started else ~listed)
        return (chosen[start : start + size] for start in range(0, len(chosen), size))


def orders(task: Task, stored: Sequence[tuple[np.ndarray, int]] = ()) -> list[Order]:
    """What a task needs beyond the `stored` row ids and their shots. An exact value counts as one shot."""
    layout, wanted = task.request.layout, task.settings.shots
    groups = [(0, layout.count, np.empty(0, np.uint64))]
    if stored:
        row_ids = np.concatenate([ids for ids, _ in stored])
        shots = np.repeat([shots for _, shots in stored], [len(ids) for ids, _ in stored])
        useful = layout.holds(row_ids)
        keys, places = np.unique(row_ids[useful].sum(axis=1), return_inverse=True)
        held = np.bincount(places, shots[useful]).astype(int)
        groups = [(0, layout.count - len(keys), keys)]
        groups += [(n, int((held == n).sum()), keys[held == n]) for n in np.unique(held).tolist()]
    return [
        Order(task, count, start, more if wanted else None, listed, have > 0)
        for have, count, listed in groups
        if count
        for start, more in _blocks(task, have, wanted or 1)
    ]


def _blocks(task: Task, have: int, wanted: int) -> Iterator[tuple[int, int]]:
    """Split the missing shots evenly into blocks that the backend takes."""
    can = task.settings.backend.capabilities
    low, high = can.shot_range if task.settings.backend_samples and can.shot_range else (1, wanted)
    if wanted < low:
        raise UnsupportedError(f"{task.settings.name} runs at least {low} shots, not {wanted}. Raise shots.")
    for remaining in range(-(-(wanted - have) // min(high, can.max_job_shots or high)), 0, -1):
        shots = max(-(-(wanted - have) // remaining), low)
        yield have, shots
        have += shots


def plan_orders(tasks: Sequence[Task], needed: Sequence[Order]) -> Plan:
    return Plan(
        circuits=sum(order.circuits(order.count) for order in needed),
        shots=sum(order.circuits(order.count) * (order.shots or 0) for order in needed),
        jobs=sum(-(-order.count // order.batch_size) for order in needed),
        memory_bytes=memory_needed(tasks),
        route=tasks[0].route.name,
    )


def plan_afresh(tasks: Sequence[Task]) -> Plan:
    """The plan without a ledger."""
    shots = tasks[0].settings.shots
    plan = plan_orders(tasks, [order for t in tasks if shots or t.route.per_circuit for order in orders(t)])
    # Tasks that read the same states share one pass over the rows.
    passes = {None if t.route.from_states else t: t for t in tasks if not (shots or t.route.per_circuit)}
    rows = sum(len(task.request.layout.rows) for task in passes.values())
    return replace(plan, circuits=plan.circuits + rows, jobs=plan.jobs + len(passes))


def memory_needed(tasks: Sequence[Task]) -> int:
    outputs = sum(8 * prod(t.request.layout.shape) * len(t.request.experiment.observables) for t in tasks)

    def working(task: Task) -> int:
        route, layout = task.route, task.request.layout
        rows = min(route.batch, layout.count) if route.per_circuit else len(layout.rows)
        return route.footprint.ample_bytes * (
            rows if route.per_circuit or route.method == "statevectors" else 1
        )

    return outputs + min(max(map(working, tasks)), tasks[0].settings.memory_bytes)
