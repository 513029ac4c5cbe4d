"""Braket's and IonQ's real clients against services that fail."""

import multiprocessing
import os
import signal
import traceback
from dataclasses import dataclass, replace

import numpy as np
import pytest
from services import braket_service, ionq_service

import qkcore as qk
from qkcore.execution import jobs
from qkcore.execution.ledger import Ledger, State, default_path

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.4)
X = np.random.default_rng(0).normal(size=(4, 2))
SHOTS, CIRCUITS = 500, 10


@dataclass
class Vendor:
    service: object
    backend: str
    options: dict
    secret: str

    def kernel(self, **options):
        options = {"shots": SHOTS, "max_shots": SHOTS * CIRCUITS} | options
        return qk.FidelityKernel(ZZ, backend=self.backend, backend_options=self.options, **options)

    def completes_having_paid_once(self):
        result = self.kernel().evaluate(X)
        assert (abs(result.raw - qk.FidelityKernel(ZZ)(X)) <= 5 * result.stderr + 1e-9).all()
        assert self.service.billed == SHOTS * CIRCUITS
        return result

    def killed_at(self, stage, call):
        process = multiprocessing.get_context("fork").Process(target=lambda: self.kernel()(X))
        self.service.faults[stage, call] = lambda: os.kill(process.pid, signal.SIGKILL)
        process.start()
        process.join(60)
        assert process.exitcode == -signal.SIGKILL


@pytest.fixture(params=["braket", "ionq"])
def vendor(request):
    """Either takes four circuits a job."""
    if request.param == "ionq":
        with ionq_service.ionq_service() as service:
            yield Vendor(service, "cirq", {"device": "ionq.qpu.forte-1", "max_batch": 4}, ionq_service.SECRET)
        return
    with braket_service.braket_service() as service:
        service.devices["Garnet"]["action"]["braket.ir.openqasm.program_set"]["maximumExecutables"] = 4
        yield Vendor(service, "braket.aws", {"device": "garnet"}, braket_service.SECRET)


def test_the_plan_is_what_runs_and_nothing_runs_without_a_budget(vendor):
    plan = vendor.kernel().plan(X)
    for budget in (None, 100):
        with pytest.raises(qk.errors.BudgetError):
            vendor.kernel(max_shots=budget)(X)
    assert not vendor.service.calls["submit"]
    vendor.completes_having_paid_once()
    assert (plan.circuits, plan.shots, plan.jobs) == (
        CIRCUITS,
        vendor.service.billed,
        len(vendor.service.jobs),
    )
    assert vendor.completes_having_paid_once().circuits_run == 0


@pytest.mark.parametrize("stage", ["submit", "reply", "fetch"])
def test_a_killed_run_resumes(vendor, stage):
    vendor.killed_at(stage, 2)
    vendor.completes_having_paid_once()


def test_a_task_is_found_by_its_tag_once_its_token_may_have_expired(vendor, monkeypatch):
    monkeypatch.setattr("qkcore_braket.aws._TOKEN_LIFETIME", 0)
    vendor.killed_at("reply", 3)
    vendor.completes_having_paid_once()
    assert (vendor.service.calls["submit"], vendor.service.calls["search"] > 1) == (3, True)


def test_lost_replies_and_throttling_are_ridden_out(vendor):
    vendor.service.faults = {("reply", 1): "drop", ("submit", 3): "throttle", ("submit", 4): "error"}
    vendor.service.faults |= {("fetch", 1): "drop", ("fetch", 2): "throttle", ("download", 1): "drop"}
    vendor.service.faults |= {("describe", 1): "throttle", ("search", 1): "error"}
    vendor.completes_having_paid_once()


def test_the_sdk_repeats_no_submission(vendor):
    vendor.service.faults = {("submit", call): "throttle" for call in range(1, 50)}
    with pytest.raises(qk.errors.ThrottledError):
        vendor.kernel()(X)
    assert vendor.service.calls["submit"] == jobs.ATTEMPTS


@pytest.mark.parametrize(("fault", "message", "missing"), [("fail", "fridge", 4), ("partial", "1 of 4", 1)])
def test_the_rerun_after_a_failure_buys_only_what_is_missing(vendor, fault, message, missing):
    vendor.service.faults = {("job", 2): fault}
    with pytest.raises(qk.BackendError, match=message):
        vendor.kernel()(X)
    assert vendor.completes_having_paid_once().circuits_run == missing


def test_a_queued_job_can_be_cancelled_and_a_finished_one_is_kept(vendor):
    vendor.service.faults = {("job", 1): "queue"}
    vendor.killed_at("fetch", 3)
    ledger = Ledger(default_path())
    for batch in ledger.batches()[:2]:
        jobs.cancel_each(ledger, [batch])
    assert [batch.state for batch in ledger.batches()] == [State.FAILED, State.OPEN, State.OPEN]
    assert vendor.completes_having_paid_once().circuits_run == 4


@pytest.mark.parametrize("stage", ["submit", "fetch"])
def test_a_denial_loses_nothing_and_shows_no_credential(vendor, stage):
    vendor.service.faults = {(stage, 2): "deny"}
    with pytest.raises(qk.BackendError, match="Check") as raised:
        vendor.kernel()(X)
    provenance = vendor.completes_having_paid_once().provenance
    stored = b"".join(path.read_bytes() for path in default_path().parent.iterdir())
    assert vendor.secret not in f"{traceback.format_exception(raised.value)} {provenance} {stored}"


def test_an_option_that_changes_no_outcome_buys_nothing(vendor):
    vendor.completes_having_paid_once()
    arn = "arn:aws:braket:eu-north-1::device/qpu/iqm/Garnet"
    same = {"cirq": {"device": "ionq.qpu.forte-1"}, "braket.aws": {"device": arn, "program_sets": False}}
    assert replace(vendor, options=same[vendor.backend]).kernel().plan(X).shots == 0
