import json
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest
from backends import Exact
from remote import Remote

import qkcore as qk
from qkcore.backend import BackendSpec
from qkcore.discovery import plugin_manager
from qkcore.studies.tuning import BANDWIDTH, Trial

pytestmark = pytest.mark.usefixtures("small_table")
PAIRS, TEST_PAIRS = 18 * 17 // 2, 6 * 18


class Stuck(Exact):
    def probabilities(self, template, angles):
        return super().probabilities(template, 0 * angles)


@pytest.fixture(autouse=True)
def service(tmp_path, small_table):
    state = SimpleNamespace(
        faults={}, lookup="find", billed=Remote(tmp_path).billed, jobs=Remote(tmp_path).jobs
    )
    specs = [
        BackendSpec("remote", lambda: Remote(tmp_path, state.faults, state.lookup, max_batch=100)),
        BackendSpec("stuck", Stuck),
    ]
    plugin = ModuleType("trial_plugin")
    plugin.qkcore_backends = qk.hookimpl(lambda: specs)
    plugin_manager().register(plugin)
    device = "[kernel]\nshots = 100\nmax_cost = 300\nprice = {per_shot = 0.01}\n"
    device += 'cache = "ledger"\n[backend]\nname = "remote"'
    Path("c.toml").write_text(Path("c.toml").read_text() + device)
    yield state
    plugin_manager().unregister(plugin)


def test_the_plan_submits_nothing_and_bounds_the_run(qkcore, service):
    plan = json.loads(qkcore("plan", "c.toml", "--json").stdout)
    assert (plan["circuits"], plan["cost"], plan["upper_bound"]) == (
        PAIRS + TEST_PAIRS,
        PAIRS + TEST_PAIRS,
        True,
    )
    assert (plan["training"]["upper_bound"], plan["refusal"], service.billed()) == (False, None, 0)
    run = json.loads(qkcore("run", "c.toml", "--json").stdout)["kernel"]
    assert run["training_circuits"] == plan["training"]["circuits"]
    assert service.billed() == (paid := 100 * (PAIRS + 6 * run["support_vectors"]))
    assert json.loads(qkcore("plan", "c.toml", "--json").stdout)["training"]["circuits"] == 0
    assert qkcore("run", "c.toml").exit_code == 0
    assert (
        json.loads(qkcore("jobs", "--ledger", "ledger", "--json").stdout)["billed"]["shots"]
        == paid
        == service.billed()
    )


def test_a_run_that_could_not_finish_within_budget_does_not_start(qkcore, service):
    tight = "--set", f"kernel.max_cost={PAIRS + 1}"
    assert "would be refused" in qkcore("plan", "c.toml", *tight).stdout
    assert "Raise max_cost to 261" in qkcore("run", "c.toml", *tight).stderr
    assert service.billed() == 0


def test_predict_keeps_the_budget_unless_it_is_changed(qkcore):
    qkcore("run", "c.toml")
    Path("new.csv").write_text("a,b\n" + "".join(f"{i / 99},0.5\n" for i in range(99)))
    assert "already spent" in qkcore("predict", "runs/c", "new.csv").stderr
    assert "Unknown setting" in qkcore("predict", "runs/c", "new.csv", "--set", "kernel.noise.t1=1").stderr
    assert len(qkcore("predict", "runs/c", "new.csv", "--set", "kernel.max_cost=1e4").stdout.split()) == 100


def test_jobs_are_listed_cancelled_adopted_and_forgotten(qkcore, service):
    def jobs(*args):
        return json.loads(qkcore("jobs", "--ledger", "ledger", "--json", *args).stdout)["jobs"]

    service.faults, service.lookup = {("reply", 2): "drop"}, None
    assert "may have reached remote" in qkcore("run", "c.toml").stderr
    first, second = jobs()
    assert (first["state"], second["state"], second["circuits"]) == ("open", "intended", PAIRS - 100)
    (lost,) = {job["id"] for job in service.jobs()} - {first["job"]}
    assert jobs("--adopt", second["token"], lost)[1]["job"] == lost
    assert [job["state"] for job in jobs("--cancel", first["job"])] == ["failed", "open"]
    assert "Given up" in qkcore("jobs", "--ledger", "ledger", "--forget", second["token"]).stdout
    assert "no ledger" in qkcore("jobs", "--ledger", "typo").stderr


def test_cancelling_all_reaches_a_job_whose_reply_was_lost(qkcore, service, monkeypatch):
    def interrupt(remote, stage):
        if stage == "reply" and len(service.jobs()) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Remote, "_reach", interrupt)
    assert "--cancel all" in qkcore("run", "c.toml").stderr
    assert service.billed() == 100 * PAIRS
    assert qkcore("jobs", "--ledger", "ledger", "--cancel", "all").exit_code == 0
    assert service.billed() == 0


def test_more_shots_buy_the_difference_even_if_tuning_would_move(qkcore, service, monkeypatch):
    def run(shots, favourite):
        def tune(estimator, search, *_):
            return [Trial({BANDWIDTH: (search[BANDWIDTH] or [favourite])[0], "C": 1.0}, 1.0)]

        monkeypatch.setattr("qkcore.studies.run.tune", tune)
        before, settings = service.billed(), [f"--set=kernel.shots={shots}", "--set=kernel.max_cost=1e9"]
        tuned = json.loads(qkcore("run", "c.toml", "--json", *settings).stdout)["tuned"]
        return tuned["bandwidth"], service.billed() - before

    assert run(1000, 0.1)[0] == 0.1
    bandwidth, billed = run(1100, 0.2)
    assert bandwidth == 0.1
    assert billed < 1100 * (PAIRS + TEST_PAIRS) / 4
    assert run(20_000, 0.2)[0] == 0.2


@pytest.mark.parametrize(
    ("study", "settings"),
    [("compare", []), ("encodings", ['--set=encodings.maps=["z", "zz"]', "--set=encodings.baselines=false"])],
)
def test_a_study_has_a_plan(qkcore, service, study, settings):
    settings = ["c.toml", f"--set={study}.repeats=2", "--set=feature_map.bandwidth=0.3", *settings]
    plan = json.loads(qkcore("plan", *settings, "--json").stdout)
    assert ("Raise max_cost" in plan["refusal"], service.billed()) == (True, 0)
    assert qkcore(study, *settings, f"--set=kernel.max_cost={plan['cost']}").exit_code == 0
    assert plan["shots"] / 2 < service.billed() <= plan["shots"]


def test_check_backend_reports_each_check(qkcore):
    assert qkcore("check-backend", "native", "--set", "precision=single").exit_code == 0
    result = qkcore("check-backend", "stuck")
    assert (result.exit_code, "FAILED  batching" in result.stdout, "ok      no gates" in result.stdout) == (
        1,
        True,
        True,
    )


def test_a_config_names_a_qasm_file(qkcore):
    Path("map.qasm").write_text(
        "input float u; input float v; qubit[2] q; ry(u) q[0]; cx q[0], q[1]; ry(v) q[1];"
    )
    qkcore(
        "run",
        "c.toml",
        "--set",
        "feature_map.path=map.qasm",
        "--set",
        "backend.name=native",
        "--out",
        "first",
    )
    again = json.loads(qkcore("run", "first/resolved.toml", "--json").stdout)
    assert (again["config"]["feature_map"]["name"], again["kernel"]["qubits"]) == ("custom", 2)
