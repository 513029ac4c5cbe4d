"""The real Runtime client against a service on loopback."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits
from services.ibm_service import API_KEY, ibm_service

import qkcore as qk
from qkcore.cli import main
from qkcore.errors import BudgetError, ThrottledError
from qkcore.execution.ledger import default_path

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.4)
X = np.random.default_rng(0).normal(size=(4, 3))
SHOTS, CIRCUITS = 2000, 10


@pytest.fixture(scope="module")
def running():
    with ibm_service() as service:
        yield service


@pytest.fixture
def service(running, monkeypatch):
    monkeypatch.setattr("qkcore_ibm.jobs.SETTLE_SECONDS", (0,))
    running.reset()
    return running


def kernel(max_shots=SHOTS * CIRCUITS, shots=SHOTS, **options):
    options = {"device": "ibm_manila", "circuits_per_job": 4} | options
    return qk.FidelityKernel(
        ZZ, backend="qiskit.ibm", backend_options=options, shots=shots, max_shots=max_shots
    )


def assert_right(result, rows=X):
    assert (abs(result.raw - qk.FidelityKernel(ZZ)(rows)) <= 6 * result.stderr).all()


def assert_completes_having_paid_once(service, **options):
    assert_right(result := kernel(**options).evaluate(X))
    assert service.billed() == SHOTS * CIRCUITS
    return result


def test_the_plan_is_what_runs_and_a_rerun_is_free(service):
    plan = kernel().plan(X)
    assert not service.jobs
    result = assert_completes_having_paid_once(service, max_execution_time=60)
    assert (plan.shots, plan.jobs) == (service.billed(), len(service.jobs)) == (SHOTS * CIRCUITS, 3)
    for job in service.jobs.values():
        assert job["cost"] == 60
        validate_isa_circuits(job["circuits"], FakeManilaV2().target)
    assert assert_completes_having_paid_once(service, batch=True, circuits_per_job=9).circuits_run == 0
    assert API_KEY not in json.dumps(result.provenance)


def test_jobs_split_at_ten_million_shots(service):
    assert kernel(None, 4_000_000).plan(X).jobs == CIRCUITS // 2


@pytest.mark.parametrize("max_shots", [None, 100])
def test_nothing_is_submitted_past_the_budget(service, max_shots):
    with pytest.raises(BudgetError, match="20,000 shots"):
        kernel(max_shots)(X)
    assert not service.calls


def test_a_killed_process_resumes_by_id_and_by_tag(service):
    script = f"""
import pytest_socket, qkcore as qk
pytest_socket.socket_allow_hosts(["127.0.0.1"], allow_unix_socket=True)
settings = dict(backend_options={kernel().backend_options}, shots={SHOTS}, max_shots=10**6)
qk.FidelityKernel(qk.maps.{ZZ!r}, backend="qiskit.ibm", **settings)({X.tolist()})"""
    with subprocess.Popen([sys.executable, "-c", script]) as doomed:
        service.faults["reply", 2] = doomed.kill
    assert (doomed.returncode, len(service.jobs)) == (-signal.SIGKILL, 2)
    assert assert_completes_having_paid_once(service).circuits_run == 2
    assert service.calls["find"] == 1


@pytest.mark.parametrize("fault", ["drop", 500, 503, 504])
def test_a_lost_reply_is_looked_up_and_not_sent_again(service, fault):
    service.faults = {("reply", 2): fault}
    assert_completes_having_paid_once(service)
    assert service.calls["submit"] == 3


def test_a_job_that_is_slow_to_be_listed_is_still_found(service, monkeypatch):
    service.faults = {("reply", 1): "drop"}
    answer = service.answer

    def lagging(*request):
        reply = answer(*request)
        return {"jobs": [], "count": 0} if "count" in reply and service.calls["find"] == 1 else reply

    monkeypatch.setattr(service, "answer", lagging)
    assert_completes_having_paid_once(service)


def test_throttling_and_passing_faults_are_ridden_out(service):
    service.faults = {("submit", 1): 429, ("submit", 3): "drop", ("find", 1): 502}
    service.faults |= {("status", 1): 429, ("status", 3): "drop", ("results", 1): 503}
    assert_completes_having_paid_once(service)


@pytest.mark.parametrize(
    ("status", "kind"), [(429, ThrottledError), (400, qk.BackendError), (401, qk.BackendError)]
)
def test_a_refusal_costs_nothing_and_shows_no_credential(service, status, kind):
    service.faults = {("submit", n): status for n in range(2, 20)}
    with pytest.raises(kind, match=str(status)) as caught:
        kernel()(X)
    stored = b"".join(path.read_bytes() for path in default_path().parent.iterdir()).decode("latin1")
    for secret in (API_KEY, "Bearer ey"):
        assert secret not in str(caught.getrepr(style="native")) + stored
    service.faults = {}
    assert assert_completes_having_paid_once(service).circuits_run == 6


def test_a_failed_job_is_reported_and_the_rerun_buys_only_it(service):
    service.faults = {("submit", 3): "fail"}
    with pytest.raises(qk.BackendError, match="fridge"):
        kernel().set_params(cache=default_path())(X)
    assert_right(result := kernel().set_params(cache=default_path()).evaluate(X))
    assert (result.circuits_run, service.billed()) == (2, SHOTS * CIRCUITS)


def test_a_job_that_failed_after_using_the_device_counts_as_spent(service):
    service.faults, capped = {("submit", 3): "overrun"}, kernel().set_params(cache=default_path())
    with pytest.raises(qk.BackendError, match="maximum execution time"):
        capped(X)
    with pytest.raises(BudgetError, match="already spent"):
        capped(X)


def test_the_command_line_cancels_queued_jobs_and_keeps_finished_ones(service):
    service.faults = {("submit", 1): "queue", ("status", 3): 403}
    with pytest.raises(qk.BackendError, match="403"):
        kernel()(X)
    assert CliRunner().invoke(main, ["jobs", "--cancel", "all"]).exit_code == 0
    assert [job["state"]["status"] for job in service.jobs.values()] == ["Cancelled", *["Completed"] * 2]
    assert assert_completes_having_paid_once(service).circuits_run == 4


def test_batch_mode_groups_the_jobs_and_closes(service):
    assert_completes_having_paid_once(service, batch=True)
    ((name, batch),) = service.batches.items()
    assert (batch["mode"], batch["accepting_jobs"]) == ("batch", False)
    assert {job["session_id"] for job in service.jobs.values()} == {name}


def test_twirling_and_decoupling_keep_the_values_and_the_planned_shots(service):
    assert_right(kernel(shots=303, twirling=True, dynamical_decoupling="XY4").evaluate(X[:2]), X[:2])
    (job,) = service.jobs.values()
    assert service.billed() == 3 * 303
    assert {"delay", "x"} <= job["circuits"][0].count_ops().keys()


def test_packed_pairs_come_back_in_order(service):
    rows = np.random.default_rng(1).normal(size=(6, 4))
    packed = kernel(device="ibm_torino", pack=8, circuits_per_job=2)
    plan = packed.plan(rows)
    assert_right(packed.evaluate(rows), rows)
    assert (plan.circuits, plan.shots) == (3, service.billed())
    assert [job["circuits"][0].count_ops()["measure"] for job in service.jobs.values()] == [32, 32]


def test_readout_calibration_needs_a_layout_and_no_parameters(service):
    with pytest.raises(qk.UnsupportedError, match="option layout"):
        kernel(10**6).set_params(mitigation="readout").evaluate(X[:2])
    assert_right(kernel(10**6, layout=[4, 3, 2]).set_params(mitigation="readout").evaluate(X[:2]), X[:2])


def test_an_unknown_device_lists_the_known_ones(service):
    with pytest.raises(qk.BackendError, match="It lists: ibm_manila, ibm_torino"):
        kernel(device="ibm_manilla").plan(X)


def test_a_missing_account_says_where_to_put_one(service, monkeypatch, tmp_path):
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    store = "qiskit_ibm_runtime.accounts.management._DEFAULT_ACCOUNT_CONFIG_JSON_FILE"
    monkeypatch.setattr(store, str(tmp_path / "accounts.json"))
    with pytest.raises(qk.BackendError, match="save_account"):
        kernel().plan(X)


def test_a_live_calibration_gives_a_noise_model(service):
    assert qk.NoiseModel.from_device("ibm_manila", 3) == qk.NoiseModel.from_device("fake_manila", 3)
