from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest
from backends import Exact
from numpy.testing import assert_allclose
from remote import Remote
from sklearn.base import clone

import qkcore as qk
from qkcore.backend import BackendSpec
from qkcore.discovery import plugin_manager

EXAMPLES = Path(__file__).parents[3] / "examples"
PAIRS = 6 * 5 // 2 + 6 * 6


def study(kernel=None, top=None, **lists):
    return qk.load_comparison(
        {
            "data": {"dataset": "iris"},
            "split": {"max_rows": 12},
            "preprocess": {"qubits": 2},
            "feature_map": {"reps": 1, "bandwidth": 0.1},
            "kernel": {"shots": 200} | (kernel or {}),
            "model": {"C": 10},
            "tuning": {"folds": 2},
            "compare": {"repeats": 2} | lists,
        }
        | (top or {})
    )


@pytest.fixture
def trial(tmp_path):
    """Registers further backends, and gives the number of rows that each call to "counting" took."""
    calls = []

    class Counting(Exact):
        def probabilities(self, template, angles):
            calls.append(len(angles))
            return super().probabilities(template, angles)

    class Skewed(Exact):
        def probabilities(self, template, angles):
            return super().probabilities(template, 1.3 * angles)

    class Broken(Exact):
        def probabilities(self, template, angles):
            raise RuntimeError("the SDK fell over")

    kinds = {"counting": Counting, "skewed": Skewed, "broken": Broken, "plain": Exact}
    kinds["remote"] = lambda: Remote(tmp_path, max_batch=100)
    plugin = ModuleType("trial_backends")
    plugin.qkcore_backends = qk.hookimpl(lambda: [BackendSpec(*item) for item in kinds.items()])
    plugin_manager().register(plugin)
    yield calls
    plugin_manager().unregister(plugin)


@pytest.mark.parametrize(("kind", "mitigation"), [("fidelity", "split"), ("projected", "zne")])
def test_figures_are_those_of_a_plain_model(kind, mitigation):
    noise, mitigations = {"depolarizing_2q": 0.05}, ["none", mitigation]
    repairs = ["auto", "clip", "nearest"]
    result = qk.run_comparison(study(kernels=[kind], noise=[noise], mitigations=mitigations, repairs=repairs))
    r = result.references[kind]
    exact = clone(r.estimator.kernel).set_params(shots=None)(r.X_train)
    assert len(result.rows) == 2 * 4 * 2
    for row in result.rows.itertuples():
        model = clone(r.estimator)
        model.kernel.set_params(noise=noise, mitigation=row.mitigation, psd=row.repair, replicate=row.repeat)
        matrix = model.fit(r.X_train, r.y_train).kernel_result_.matrix
        assert row.rmse == pytest.approx(((matrix - exact) ** 2).mean() ** 0.5)
        assert row.accuracy == model.score(r.X_test, r.y_test)
        if row.repeat == 0:
            assert_allclose(result.matrices[row[1:7]], matrix, atol=1e-9)


def test_a_simulator_runs_each_circuit_once_for_all_shots_repeats_and_repairs(trial):
    result = qk.run_comparison(
        study(backends=["counting"], shots=[10, 100, "exact"], repairs=["clip", "flip"])
    )
    assert sum(trial) == PAIRS
    assert result.rows.query("shots == 100 and repair == 'none'")["rmse"].nunique() == 2
    assert result.recovery["rmse"].iloc[-1] < 1e-10


def test_the_odd_backend_is_named_and_failures_lose_nothing_else(trial):
    backends = ["native", "plain", "skewed", "broken", "absent", {"name": "native", "devise": "cpu"}]
    result = qk.run_comparison(study(backends=backends, shots=[2000]))
    assert result.agree is False
    assert result.agreements[0].odd_ones_out == ["skewed"]
    assert "Odd one out: skewed" in result.verdicts[1]
    assert list(result.recovery["backend"]) == ["native", "plain", "skewed"]
    failed = {p.where["backend"]: p.reason for p in result.problems if p.status == "failed"}
    assert failed.keys() == {"broken", "absent", "native cpu"}
    assert "fell over" in failed["broken"]
    with pytest.raises(qk.BackendError, match="fell over"):
        qk.run_comparison(study(backends=["broken"]))


def test_senseless_combinations_are_skipped():
    lists = {"kernels": ["fidelity", "projected"], "mitigations": ["none", "split"], "repairs": ["denoise"]}
    result = qk.run_comparison(study(top={"noise": {"readout": 0.05}}, shots=[100, "exact"], **lists))
    assert {p.status for p in result.problems} == {"skipped"}
    assert len(result.gaps()) == 3
    assert set(result.rows.query("mitigation == 'split'")[["kernel", "noise"]].values.flat) == {
        "fidelity",
        "×1",
    }


def test_cells_are_reused_only_while_their_content_is_the_same(trial, tmp_path):
    def run(**changes):
        result = qk.run_comparison(study(**{"backends": ["counting"]} | changes), tmp_path)
        return result, (result.cells_run, result.cells_reused)

    first, _ = run()
    again, counts = run()
    assert counts == (0, 1)
    assert sum(trial) == PAIRS
    pd.testing.assert_frame_equal(first.rows, again.rows)
    assert run(backends=["counting", "native"])[1] == (1, 1)
    for top in ({"seed": 1}, {"model": {"C": 1}}, {"data": {"dataset": "iris", "drop": [0]}}):
        assert run(top=top)[1] == (1, 0)
    assert run(repeats=3)[1] == run(noise=[{"readout": 0.1}])[1] == (1, 0)


def test_one_budget_covers_the_whole_study_and_only_its_billed_part(trial, tmp_path):
    need, lists = (
        200 * 2 * (PAIRS + 3 * 18),
        {"backends": ["counting", "remote"], "kernels": ["fidelity", "projected"]},
    )
    for kernel in ({}, {"max_shots": need - 1}):
        with pytest.raises(qk.BudgetError, match=f"{need:,} shots"):
            qk.run_comparison(study(kernel, **lists))
    assert not trial
    assert not Remote(tmp_path).jobs()
    first = qk.run_comparison(study({"max_shots": need}, **lists), tmp_path / "cells")
    paid = Remote(tmp_path).billed()
    assert not first.problems
    assert 0 < paid <= need
    again = qk.run_comparison(study({"max_shots": need}, **lists), tmp_path / "cells")
    assert Remote(tmp_path).billed() == paid
    assert again.rows["rmse"].equals(first.rows["rmse"])


def test_other_processes_give_the_same_rows():
    noisy = study(noise=[0, {"readout": 0.1}])
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        away = qk.run_comparison(noisy, executor=pool)
    pd.testing.assert_frame_equal(*(r.rows.drop(columns="seconds") for r in (away, qk.run_comparison(noisy))))


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"backend": ["native"]}, "Did you mean 'backends'"),
        ({"backends": ["native", "native"]}, "twice"),
        ({"backends": [{"device": "cpu"}]}, "needs the key name"),
        ({"backends": []}, "one value or more"),
        ({"noise": [0.01]}, "multiple of"),
        ({"shots": [0]}, "at least 1"),
        ({"shots": ["many"]}, "'exact'"),
        ({"repairs": ["clipp"]}, "Did you mean 'clip'"),
        ({"mitigations": ["spilt"]}, "Did you mean 'split'"),
        ({"kernels": [{"type": "fidelity", "shots": 5}]}, "same for all kernels"),
        ({"repeats": 10**7}, "past the limit"),
    ],
)
def test_bad_lists_are_refused(lists, message):
    with pytest.raises(qk.InputError, match=message):
        study(**lists)


def test_the_platforms_example():
    small = ["split.max_rows=8", "preprocess.qubits=2", "compare.repeats=2", "compare.shots=[20000]"]
    result = qk.run_comparison(qk.load_comparison(EXAMPLES / "compare_platforms.toml", small))
    assert {p.status for p in result.problems} == {"skipped"}
    assert result.rows["backend"].nunique() == 6
    assert result.verdicts[0].startswith("qiskit.aer, pennylane, cirq and braket.local agree")
    assert set(result.own_noise) == set(result.agreements[0].odd_ones_out)
    assert set(result.rows.query("backend in @result.own_noise")["noise"]) == {"none"}


def test_the_degradation_example():
    small = ["split.max_rows=16", "compare.repeats=1", "compare.shots=['exact']", "compare.noise=[0, 1, 2]"]
    result = qk.run_comparison(qk.load_comparison(EXAMPLES / "noise_degradation.toml", small))
    for _, rows in result.recovery.groupby("kernel"):
        assert rows["rmse"].is_monotonic_increasing
        assert (rows["best_rmse"] < rows["rmse"]).tolist() == [False, True, True]
