"""Submits and fetches remote jobs so that none is paid for twice, whatever fails and when."""

import time

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from qkcore.errors import (
    BackendError,
    InputError,
    JobFailedError,
    QkcoreError,
    ThrottledError,
    TransientError,
)
from qkcore.execution.keys import mix, word
from qkcore.execution.ledger import Batch, Ledger, State
from qkcore.execution.registry import make_backend
from qkcore.execution.task import Task

ATTEMPTS = 8
FIRST_WAIT = 0.5
LONGEST_WAIT = 30.0


def _retrying() -> Retrying:
    wait = wait_exponential(multiplier=FIRST_WAIT, max=LONGEST_WAIT)
    return Retrying(
        retry=retry_if_exception_type(TransientError),
        wait=wait,
        stop=stop_after_attempt(ATTEMPTS),
        reraise=True,
    )


def submit(ledger: Ledger, task: Task, batch: Batch, uncertain: bool = False) -> None:
    """Turn an intent into an open job. If `uncertain`, an earlier attempt may have reached the service."""
    backend, angles = task.settings.backend, ledger.angles(batch)

    def attempt() -> str:
        nonlocal uncertain
        if uncertain and not _repeatable(task, batch):
            if not backend.supports("find"):
                raise _unknown_fate(ledger, batch)
            if job := backend.find(batch.token):
                return job
        before, uncertain = uncertain, True
        try:
            return backend.submit(task.route.program.template, angles, batch.shots, batch.token)
        except (ThrottledError, JobFailedError):
            uncertain = before
            raise

    try:
        job = _retrying()(attempt)
    except (ThrottledError, JobFailedError) as error:
        if not uncertain:
            ledger.fail(batch.token, str(error), refund=True)
        raise
    ledger.opened(batch.token, job)


def recover(ledger: Ledger, task: Task, batch: Batch) -> None:
    """Settle an intent that a stopped process left."""
    backend = task.settings.backend
    if _repeatable(task, batch):
        submit(ledger, task, batch, uncertain=True)
    elif not backend.supports("find"):
        raise _unknown_fate(ledger, batch)
    elif job := _retrying()(backend.find, batch.token):
        ledger.opened(batch.token, job)
    else:
        ledger.fail(batch.token, "It never reached the service.", refund=True)


def _repeatable(task: Task, batch: Batch) -> bool:
    return time.time() - batch.created < task.settings.backend.capabilities.token_lifetime


def _unknown_fate(ledger: Ledger, batch: Batch) -> BackendError:
    return BackendError(
        f"A batch of {batch.circuits} circuits may have reached {batch.backend}, which cannot look it up. "
        f"Check the vendor's console, then run qkcore jobs --ledger {ledger.path} with --adopt "
        f"{batch.token[:12]} JOB_ID to use the job that you find, "
        f"or --forget {batch.token[:12]} to buy it again."
    )


def collect(ledger: Ledger, task: Task, batch: Batch, wait: bool = True) -> None:
    """Keep an open job's counts or record its failure. Without `wait`, only if it has ended."""
    pause = FIRST_WAIT / 10
    try:
        while (tallies := _retrying()(task.settings.backend.fetch, batch.job)) is None:
            if not wait:
                return
            time.sleep(pause)
            pause = min(1.5 * pause, LONGEST_WAIT)
    except JobFailedError as error:
        ledger.fail(batch.token, str(error), refund=not error.billed)
        return
    size = len(batch.row_ids)
    if len(tallies) < size:
        raise BackendError(
            f"Job {batch.job} has {len(tallies)} results for {size} rows. Check the backend's options, "
            f"or give it up with: qkcore jobs --ledger {ledger.path} --forget {batch.token[:12]}"
        )
    kept = {row: tally for row, tally in enumerate(tallies[:size]) if tally and any(tally.values())}
    counts = task.read(list(kept.values()), mix(batch.keys[list(kept)] + word(batch.token)))
    ledger.finish(batch, list(kept), counts)


def unfinished(ledger: Ledger) -> list[Batch]:
    return [batch for batch in ledger.batches() if batch.state in (State.INTENDED, State.OPEN)]


def find_batch(ledger: Ledger, name: str) -> Batch:
    """The unfinished batch with that job id, or whose token starts so."""
    found = [b for b in unfinished(ledger) if name and (b.job == name or b.token.startswith(name))]
    if len(found) != 1:
        raise InputError(f"{len(found)} unfinished jobs match {name!r}. List them with qkcore jobs.")
    return found[0]


def adopt(ledger: Ledger, batch: Batch, job: str) -> None:
    """Tie an intent to the job that the user found for it."""
    if batch.state != State.INTENDED or not make_backend(batch.backend, batch.options).supports("fetch"):
        raise InputError(
            f"{batch.token[:12]} cannot adopt a job: it has one, or {batch.backend} cannot fetch jobs "
            "by id. Use --forget to buy it again."
        )
    ledger.opened(batch.token, job)


def cancel_each(ledger: Ledger, batches: list[Batch]) -> None:
    """One that cannot be cancelled does not leave the others running."""
    faults = []
    for batch in batches:
        try:
            _cancel(ledger, batch)
        except QkcoreError as error:
            faults.append(str(error))
    if faults:
        raise BackendError(f"{len(faults)} of {len(batches)} jobs were not cancelled. {' '.join(faults[:5])}")


def _cancel(ledger: Ledger, batch: Batch) -> None:
    """Ask the service to stop a job. It stays open, since it may finish first; a rerun fetches its fate."""
    backend = make_backend(batch.backend, batch.options)
    job = batch.job or (_retrying()(backend.find, batch.token) if backend.supports("find") else None)
    if job is None or not backend.supports("cancel"):
        raise InputError(f"{batch.token[:12]} has no job that {batch.backend} can cancel. Use --forget.")
    _retrying()(backend.cancel, job)
    try:
        _retrying()(backend.fetch, job)
    except JobFailedError as error:
        ledger.fail(batch.token, str(error), refund=not error.billed)
