"""Buys what a ledger lacks, within a budget."""

import time
from collections.abc import Hashable, Sequence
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
        if not self.keeps_outcomes:
            return self._priced(plan_afresh(tasks))
        # An unfinished job from before `max_age` serves only if it turns out to be still in the queue.
        oldest, needed, unsure = self._oldest(), [], False
        for task in tasks:
            live = self._live(task, oldest)
            needed += _missing(task, [batch for batch in live if batch.created >= oldest])
            unsure |= any(batch.created < oldest for batch in live)
        return self._priced(replace(plan_orders(tasks, needed), upper_bound=unsure))

    @property
    def purse(self) -> Hashable:
        """Equal for accounts whose caps count each other's spending."""
        owner = None if self.whole_ledger else self.payer.account
        return self.ledger and self.ledger.path, self.payer.billed, owner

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
        ledger, oldest = self.ledger, self._oldest()
        assert ledger
        with ledger.lock():
            for task in tasks:
                for batch in self._touching(task, oldest):
                    if batch.state == State.INTENDED:  # Its process is gone, or it would hold the lock.
                        jobs.recover(ledger, task, batch)
                    if batch.created < oldest and ledger.batch(batch.token).state == State.OPEN:
                        jobs.collect(ledger, task, ledger.batch(batch.token), wait=False)
            needed = [order for task in tasks for order in self._orders(task, oldest)]
            plan = self._priced(plan_orders(tasks, needed))
            self.check(plan)
            for order in needed:
                for part in order.batches():
                    self._place(ledger, order, part)
            awaited = [self._touching(task, oldest) for task in tasks]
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
            ledger.finish(ledger.batch(token), range(len(part)), list(counts))
        else:
            ledger.add(*record, order.shots or 1, None, task.outcomes(part, order.held, order.shots))
        task.advance(task.route.per_circuit * len(part) / order.count)

    def _priced(self, plan: Plan) -> Plan:
        ledger = str(self.ledger.path) if self.ledger and self.keeps_outcomes else None
        return replace(plan, cost=self.budget.cost(plan.shots, plan.circuits, plan.jobs), ledger=ledger)

    def _oldest(self) -> float:
        return 0 if self.max_age is None else time.time() - self.max_age

    def _live(self, task: Task, oldest: float) -> list[Batch]:
        assert self.ledger
        batches = self.ledger.batches(task.key)
        return [
            b for b in batches if b.state != State.FAILED and (b.state != State.DONE or b.created >= oldest)
        ]

    def _touching(self, task: Task, oldest: float) -> list[Batch]:
        """The live batches that hold any of the task's items."""
        live = self._live(task, oldest)
        if not live:
            return []
        held = task.request.layout.holds(np.concatenate([batch.row_ids for batch in live]))
        owners = np.repeat(np.arange(len(live)), [len(batch.row_ids) for batch in live])
        return [live[index] for index in np.unique(owners[held])]

    def _orders(self, task: Task, oldest: float) -> list[Order]:
        """A top-up starts after the expired shots, or a simulator would draw again those that it holds."""
        assert self.ledger
        expired = sum(b.shots for b in self.ledger.batches(task.key) if b.created < oldest) if oldest else 0
        needed = _missing(task, self._live(task, oldest))
        return [replace(order, held=order.held + expired) if order.started else order for order in needed]

    def _finished(self, ledger: Ledger, task: Task, awaited: list[Batch]) -> list[Batch]:
        tokens = {batch.origin for batch in awaited}
        batches = [batch for batch in ledger.batches(task.key) if batch.origin in tokens]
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
