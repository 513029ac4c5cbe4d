"""Buys what a ledger lacks, within a budget."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qkcore.errors import BackendError, JobFailedError
from qkcore.execution import jobs
from qkcore.execution.budget import Budget, Spending
from qkcore.execution.ledger import Batch, Ledger, Payer, State
from qkcore.execution.plan import Order, Plan, orders, plan_afresh, plan_orders
from qkcore.execution.task import Task


@dataclass(frozen=True)
class Account:
    payer: Payer
    budget: Budget
    ledger: Ledger | None
    """Keeps the spending, which is how caps hold across clones and processes."""
    keeps_outcomes: bool
    whole_ledger: bool
    """Whether the caps count everything in the ledger, and not just this payer's part."""
    max_age: float | None
    """Seconds after which outcomes are bought again."""

    def plan(self, tasks: Sequence[Task]) -> Plan:
        return self._priced(
            plan_orders(tasks, self._orders(tasks)) if self.keeps_outcomes else plan_afresh(tasks)
        )

    def check(self, plan: Plan) -> None:
        account = None if self.whole_ledger else self.payer.account
        spent = (
            self.ledger.spent(self.payer.billed, account)
            if self.ledger and self.budget.capped
            else Spending()
        )
        self.budget.check(plan, spent, self.payer.billed)

    def reserve(self, tasks: Sequence[Task]) -> Plan:
        """Charge for tasks whose outcomes are not kept."""
        plan = self.plan(tasks)
        if self.ledger:
            with self.ledger.lock():
                self.check(plan)
                self.ledger.add(self.payer, Spending(plan.shots, plan.circuits, plan.cost or 0))
        return plan

    def buy(self, tasks: Sequence[Task]) -> tuple[Plan, list[list[Batch]]]:
        """Run what is missing. Returns what that took, and the finished batches that serve each task."""
        ledger, started = self.ledger, time.time()
        assert ledger
        with ledger.lock():
            for task in tasks:
                for batch in self._touching(task, started):
                    if batch.state == State.INTENDED:  # Its process is gone, or it would hold the lock.
                        jobs.recover(ledger, task, batch)
            needed = self._orders(tasks, started)
            plan = self._priced(plan_orders(tasks, needed))
            self.check(plan)
            for order in needed:
                for part in order.batches():
                    self._place(ledger, order, part)
            awaited = [self._touching(task, started) for task in tasks]
        for task, batches in zip(tasks, awaited, strict=True):
            for batch in batches:
                if batch.state == State.OPEN:
                    jobs.collect(ledger, task, batch)
                    task.advance(1 / len(batches))
        return plan, [
            self._finished(ledger, task, batches) for task, batches in zip(tasks, awaited, strict=True)
        ]

    def _place(self, ledger: Ledger, order: Order, part: np.ndarray) -> None:
        task, circuits = order.task, order.circuits(len(part))
        items, shots = task.request.layout.items[part], circuits * (order.shots or 0)
        row_ids = items.row_ids(task.request.layout.rows)
        record = (
            self.payer,
            Spending(shots, circuits, self.budget.cost(shots, circuits, 1) or 0),
            task.key,
            row_ids,
        )
        if task.route.method == "submit":
            token = ledger.add(*record, order.shots or 1, task.angles(items))
            jobs.submit(ledger, task, ledger.batch(token))
            return
        if self.payer.billed:
            token = ledger.add(*record, order.shots or 1, task.angles(items))
            try:
                counts = task.outcomes(part, order.held, order.shots)
            except Exception as error:
                ledger.fail(
                    token, type(error).__name__, refund=isinstance(error, JobFailedError) and not error.billed
                )
                raise BackendError(f"A job on {self.payer.backend} failed: {error}. {_KEPT}") from error
            ledger.finish(token, row_ids, list(counts))
        else:
            ledger.add(*record, order.shots or 1, None, task.outcomes(part, order.held, order.shots))
        task.advance(task.route.per_circuit * len(part) / order.count)

    def _priced(self, plan: Plan) -> Plan:
        ledger = str(self.ledger.path) if self.ledger and self.keeps_outcomes else None
        return replace(plan, cost=self.budget.cost(plan.shots, plan.circuits, plan.jobs), ledger=ledger)

    def _live(self, task: Task, now: float) -> list[Batch]:
        assert self.ledger
        oldest = 0 if self.max_age is None else now - self.max_age
        batches = self.ledger.batches(task.key)
        return [
            b for b in batches if b.state != State.FAILED and (b.state != State.DONE or b.created >= oldest)
        ]

    def _touching(self, task: Task, now: float) -> list[Batch]:
        """The live batches that hold any of the task's items."""
        return [batch for batch in self._live(task, now) if task.request.layout.holds(batch.row_ids).any()]

    def _orders(self, tasks: Sequence[Task], now: float | None = None) -> list[Order]:
        live = [self._live(task, now or time.time()) for task in tasks]
        return [order for task, batches in zip(tasks, live, strict=True) for order in _missing(task, batches)]

    def _finished(self, ledger: Ledger, task: Task, awaited: list[Batch]) -> list[Batch]:
        tokens = {batch.token for batch in awaited}
        batches = [batch for batch in ledger.batches(task.key) if batch.token in tokens]
        done = [batch for batch in batches if batch.state == State.DONE]
        if missing := _missing(task, done):
            faults = [f"job {batch.job}: {batch.note}" for batch in batches if batch.note]
            raise JobFailedError(
                f"{sum(order.count for order in missing):,} circuits did not come back from "
                f"{self.payer.backend} ({'; '.join(faults[:5])}). {_KEPT}"
            )
        return done


_KEPT = "The rest is kept in the ledger: run again to submit only what is missing."


def _missing(task: Task, batches: Sequence[Batch]) -> list[Order]:
    return orders(task, [(batch.row_ids, batch.shots) for batch in batches])
