import multiprocessing
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from backends import Sampler
from remote import Remote, die

import qkcore as qk
from qkcore.errors import ThrottledError
from qkcore.execution import jobs
from qkcore.execution.ledger import Ledger, State, default_path

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.4)
X = np.random.default_rng(0).normal(size=(6, 2))
SHOTS, PAIRS = 2000, 15


def kernel(backend, **options):
    return qk.FidelityKernel(ZZ, backend=backend, **{"shots": SHOTS, "max_shots": SHOTS * PAIRS} | options)


def in_processes(*targets):
    processes = [multiprocessing.get_context("fork").Process(target=target) for target in targets]
    for process in processes:
        process.start()
    for process in processes:
        process.join(60)
    return [process.exitcode for process in processes]


def assert_completes_having_paid_once(backend, **options):
    result = kernel(backend, **options).evaluate(X)
    assert (abs(result.raw - qk.FidelityKernel(ZZ)(X)) <= 6 * result.stderr).all()
    assert backend.billed() == SHOTS * PAIRS
    return result


@pytest.mark.parametrize("lookup", ["find", "token"])
@pytest.mark.parametrize("stage", ["submit", "reply", "fetch", "fetched"])
def test_a_killed_run_resumes(stage, lookup, tmp_path):
    cache = tmp_path / "ledger"
    doomed = kernel(Remote(tmp_path, {(stage, 3): "kill"}, lookup), cache=cache)
    assert in_processes(lambda: doomed(X)) == [-signal.SIGKILL]
    assert_completes_having_paid_once(backend := Remote(tmp_path, lookup=lookup), cache=cache)
    assert backend.calls.count("fetch") == (2 if stage.startswith("fetch") else 4)


@pytest.mark.parametrize("lookup", ["find", "token"])
def test_lost_replies_throttling_and_queues_are_ridden_out(lookup, tmp_path):
    faults = {("reply", 1): "drop", ("submit", 3): "throttle", ("submit", 4): "drop"}
    faults |= {("fetch", 1): "queued", ("fetch", 2): "drop", ("fetch", 3): "throttle"}
    assert_completes_having_paid_once(Remote(tmp_path, faults, lookup))


def test_endless_throttling_gives_up_and_costs_nothing(tmp_path):
    faults = {("submit", n): "throttle" for n in range(2, 20)}
    with pytest.raises(ThrottledError):
        kernel(Remote(tmp_path, faults, None), cache=tmp_path / "ledger")(X)
    assert_completes_having_paid_once(Remote(tmp_path, lookup=None), cache=tmp_path / "ledger")


@pytest.mark.parametrize("decision", ["adopt", "forget"])
def test_an_unknown_fate_is_left_to_the_user(decision, tmp_path):
    for faults in ({("reply" if decision == "adopt" else "submit", 1): "drop"}, {}):
        with pytest.raises(qk.BackendError, match="may have reached Remote"):
            kernel(backend := Remote(tmp_path, faults, None))(X)
    assert not backend.calls
    (batch,) = (ledger := Ledger(default_path())).batches()
    if decision == "adopt":
        ledger.opened(batch.token, backend.jobs()[0]["id"])
    else:
        ledger.fail(batch.token, "given up", refund=False)
    assert_completes_having_paid_once(backend)


@pytest.mark.parametrize(
    ("fault", "message", "missing"),
    [("fail", "fridge", 4), ("partial", "1 of 4", 1), ("refuse", "refuse", 7)],
)
def test_a_failed_job_is_reported_and_the_rerun_buys_only_what_is_missing(fault, message, missing, tmp_path):
    with pytest.raises(qk.BackendError, match=message):
        kernel(Remote(tmp_path, {("submit", 3): fault}))(X)
    assert kernel(Remote(tmp_path)).plan(X).circuits == missing
    assert assert_completes_having_paid_once(Remote(tmp_path)).circuits_run == missing


def test_processes_on_one_ledger_share_entries(tmp_path):
    shared = kernel(Remote(tmp_path, {("fetch", 1): "queued"}), cache=tmp_path / "ledger")
    assert in_processes(lambda: shared(X), lambda: shared(X[::-1]), lambda: shared(X[:4], X[2:])) == [0] * 3
    assert assert_completes_having_paid_once(Remote(tmp_path), cache=tmp_path / "ledger").circuits_run == 0


class Blocking(Sampler):
    """Billed, and without job ids."""

    def __init__(self, third=lambda: None):
        super().__init__(billed=True, max_batch=4)
        self.third = third

    def identity(self):
        return {}

    def sample(self, *args):
        if len(self.batches) == 2:
            self.third()
        return super().sample(*args)


def test_a_blocking_device_keeps_the_batches_before_a_failure():
    with pytest.raises(qk.BackendError, match="division by zero"):
        kernel(Blocking(lambda: 1 / 0))(X)
    kernel(backend := Blocking())(X)
    assert backend.batches == [4, 3]


def test_a_blocking_device_killed_midway_is_not_paid_again_unasked():
    assert in_processes(lambda: kernel(Blocking(die))(X)) == [-signal.SIGKILL]
    with pytest.raises(qk.BackendError, match="--forget"):
        kernel(backend := Blocking())(X)
    assert not backend.batches


def test_a_cancelled_job_frees_its_entries(tmp_path, monkeypatch):
    in_processes(lambda: kernel(Remote(tmp_path, {("fetch", 1): "kill"}))(X))
    monkeypatch.setattr(jobs, "make_backend", lambda name, options: Remote(tmp_path))
    ledger = Ledger(default_path())
    jobs.cancel_each(ledger, [jobs.find_batch(ledger, ledger.batches()[0].token[:8])])
    assert [batch.state for batch in ledger.batches()] == [State.FAILED, *[State.OPEN] * 3]
    assert assert_completes_having_paid_once(Remote(tmp_path)).circuits_run == 4


class Lossy(Remote):
    """Its first job loses some of each row's shots."""

    def submit(self, template, angles, shots, token):
        return super().submit(template, angles, shots - (0 if self.jobs() else self.faults["lost"]), token)


def test_rows_that_lost_shots_are_kept_and_topped_up(tmp_path):
    backend, options = Lossy(tmp_path, {"lost": 1500}), {"max_shots": 10**6}
    with pytest.raises(qk.BackendError, match="lost shots"):
        kernel(backend, **options)(X)
    assert kernel(backend, **options).plan(X).shots == 4 * 1500
    assert_completes_having_paid_once(backend, **options)
    assert kernel(backend, shots=700).evaluate(X).circuits_run == 0


def test_a_few_shots_lost_to_rounding_are_no_fault(tmp_path):
    backend = Lossy(tmp_path, {"lost": 3})
    whole = kernel(backend).evaluate(X).raw
    np.testing.assert_allclose(kernel(backend, shots=SHOTS - 1).evaluate(X).raw, whole, atol=2 / SHOTS)


def test_a_simulator_that_loses_shots_is_refused():
    class Short(Sampler):
        def sample(self, template, angles, shots, seeds):
            return super().sample(template, angles, shots // 2, seeds)

    with pytest.raises(qk.BackendError, match="1000 of 2000 shots"):
        kernel(Short())(X)


@pytest.mark.parametrize(("fault", "bought_again"), [(None, 1), ("queued", 0)])
def test_an_old_open_job_serves_only_if_it_has_yet_to_run(fault, bought_again, tmp_path, monkeypatch):
    options, now = {"cache": tmp_path / "ledger", "max_shots": 10**6}, time.time
    with pytest.raises(ThrottledError):
        kernel(Remote(tmp_path, {("fetch", n): "throttle" for n in range(20)}), **options)(X[:2])
    monkeypatch.setattr(time, "time", lambda: now() + 7200)
    later = kernel(Remote(tmp_path, {("fetch", 1): fault}), max_age="1h", **options)
    assert (later.plan(X[:2]).circuits, later.plan(X[:2]).upper_bound) == (1, True)
    assert later.evaluate(X[:2]).circuits_run == bought_again


def test_threads_on_one_ledger_share_entries(tmp_path):
    shared = kernel(Remote(tmp_path), cache=tmp_path / "ledger")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(shared, [X, X[::-1], X[1:]]))
    assert assert_completes_having_paid_once(Remote(tmp_path), cache=tmp_path / "ledger").circuits_run == 0
