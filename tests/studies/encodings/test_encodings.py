import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from remote import Remote
from scipy import stats
from sklearn import metrics
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import qkcore as qk
from qkcore.backend import BackendSpec
from qkcore.discovery import plugin_manager
from qkcore.studies.data import load_data
from qkcore.studies.encodings import Weights
from qkcore.studies.encodings.qfes import qfes
from qkcore.studies.encodings.ranking import against
from qkcore.studies.splitting import holdout

FIXED = {"feature_map": {"bandwidth": 0.5}, "model": {"C": 1}}


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc"))
    frame["y"] = np.where(frame["a"] + 0.6 * rng.normal(size=80) > 0.4, "yes", "no")
    frame.to_csv("t.csv", index=False)
    return frame


def study(top=FIXED, **settings):
    return qk.load_encodings(
        {"data": {"path": "t.csv", "target": "y"}, "tuning": {"folds": 2}}
        | {"encodings": {"maps": ["angle"], "repeats": 1, "baselines": False} | settings}
        | top
    )


@pytest.mark.parametrize("average", ["auto", "weighted"])
def test_scores_are_scikit_learns_on_the_closed_form(table, average):
    top = FIXED | {"preprocess": {"scale": "minmax", "range": [0, np.pi]}}
    design = study(top, repeats=2, average=average)
    for row in qk.run_encodings(design).rows.itertuples():
        train, test = holdout(load_data(design.base.data).rows, design.base.split, row.repeat)
        X, y = table[list("abc")].to_numpy(), (table["y"] == "yes").to_numpy()
        X = 0.5 * MinMaxScaler((0, np.pi)).fit(X[train]).transform(X)
        K = np.prod(np.cos((X[:, None] - X[train]) / 2) ** 2, axis=2)
        svc = SVC(kernel="precomputed").fit(K[train], y[train])
        kind = "binary" if average == "auto" else average
        expected = metrics.precision_recall_fscore_support(y[test], svc.predict(K[test]), average=kind)[:3]
        assert (row.precision, row.recall, row.f1) == pytest.approx(expected)
        assert row.auc == pytest.approx(metrics.roc_auc_score(y[test], svc.decision_function(K[test])))
        assert row.gap == pytest.approx(svc.score(K[train], y[train]) - svc.score(K[test], y[test]))
        assert (row.qubits, row.gates, row.depth) == (3, 3, 1)


def test_nothing_is_learned_from_test_rows(table, rng):
    design = study(
        {"preprocess": {"qubits": 2}}, maps=[{"name": "dependency", "threshold": 0}], baselines=True
    )
    before = qk.run_encodings(design).rows
    test = holdout(load_data(design.base.data).rows, design.base.split, 0)[1]
    table.loc[test, list("abc")] = 2 * rng.normal(size=(len(test), 1)) + np.ones(3)
    table.to_csv("t.csv", index=False)
    after = qk.run_encodings(design).rows
    assert len(after) == 5
    assert after[["tuned", "train_accuracy"]].equals(before[["tuned", "train_accuracy"]])
    assert (after["auc"] != before["auc"])[:4].all()


def test_verdicts_tell_twins_from_losers():
    twin, useless = {"name": "angle", "hadamard": True}, {"name": "zz", "bandwidth": 50}
    top = FIXED | {"data": {"dataset": "wine"}, "preprocess": {"qubits": 6}}
    result = qk.run_encodings(study(top, maps=["angle", twin, useless], repeats=5))
    assert (result.best, result.within_noise) == ("angle", ["angle hadamard"])
    assert result.standing("zz bandwidth=50") == "behind"
    assert result.verdicts[0].endswith("Within the noise of it: angle hadamard.")
    scores = result.rows.query("model == 'angle'")["accuracy"]
    half = stats.t.ppf(0.975, 4) * scores.std() * np.sqrt(1 / 5 + 45 / 133)
    assert result.summary["accuracy_ci"][0] == pytest.approx(half)


def test_equal_models_are_rarely_told_apart_although_splits_overlap(rng):
    """Each row has its own luck under each model, which more splits of the same rows do not average out."""
    alarms = np.zeros(2)
    for _ in range(100):
        hits = rng.random((200, 2)) < 0.8
        scores = pd.DataFrame([hits[rng.permutation(200)[:50]].mean(axis=0) for _ in range(20)])
        alarms += [against(scores[[0]], scores[1], overlap, 1 / 50)["p"][0] < 0.05 for overlap in (1 / 3, 0)]
    assert alarms[0] <= 10 < 30 < alarms[1]


def test_p_values_carry_holms_correction(rng):
    scores = pd.DataFrame(rng.normal([2, 1], size=(8, 2)))
    plain = stats.ttest_1samp(scores, 0).pvalue
    expected = np.where(plain == plain.min(), 2 * plain, max(plain.max(), 2 * plain.min()))
    assert against(scores, pd.Series(np.zeros(8)), 0, 0)["p"].tolist() == pytest.approx(expected)


def test_qfes_by_hand():
    rows = pd.DataFrame({"model": list("abc"), "accuracy": [0.9, 0.7, 0.8], "gates": [100, 1, 10]})
    rows = rows.assign(gap=[0.2, -0.1, 0], precision=1, recall=1, f1=1, auc=None, depth=1, seconds=1)
    none = dict.fromkeys(["precision", "recall", "f1", "seconds"], 0)
    weights = Weights(accuracy=4, gates=2, gap=1, depth=1, auc=9, **none)
    assert qfes(rows, weights).tolist() == pytest.approx([5 / 8, 4 / 8, 5 / 8])


def test_every_registered_map_runs_or_is_reported():
    result = qk.run_encodings(
        qk.load_encodings(
            {
                "data": {"path": "t.csv", "target": "y"},
                **FIXED,
                "encodings": {"repeats": 1, "baselines": False},
            }
        )
    )
    (problem,) = result.problems
    assert (problem.status, problem.where) == ("skipped", {"model": "covariant"})
    assert "two features a qubit" in problem.reason
    assert {name.split()[0] for name in result.rows["model"]} == set(qk.maps.BUILT_IN) - {
        "covariant",
        "custom",
        "pauli",
    }


def test_shared_keys_reach_the_maps_that_take_them_and_circuits_come_from_files():
    Path("in").mkdir()
    Path("in/mine.json").write_text(qk.maps.Z().circuit(3).to_json())
    Path("in/c.toml").write_text(
        '[data]\ndataset = "iris"\n[feature_map]\nname = "iqp"\nreps = 3\n'
        '[encodings]\nmaps = ["angle", "z", {name = "z", reps = 1}, {path = "mine.json"}]'
    )
    maps = {k: v.estimator.kernel.feature_map for k, v in qk.load_encodings("in/c.toml").maps.items()}
    assert {k: getattr(v, "reps", None) for k, v in maps.items()} == {
        "angle": None,
        "z": 3,
        "z reps=1": 1,
        "mine": None,
        "iqp": 3,
    }


@pytest.mark.parametrize("split", [{"method": "chronological"}, {"method": "grouped", "column": "g"}])
def test_other_splits(table, split):
    table.assign(g=np.arange(80) // 8).to_csv("t.csv", index=False)
    design = study(
        FIXED | {"split": split, "data": {"path": "t.csv", "target": "y", "drop": "g"}},
        repeats=3,
        baselines=True,
    )
    rows = qk.run_encodings(design).rows.query("model == 'Majority class'")
    tests = [holdout(load_data(design.base.data).rows, design.base.split, seed)[1] for seed in range(3)]
    assert rows["accuracy"].tolist() == pytest.approx([np.mean(table["y"][test] == "no") for test in tests])


def test_balanced_classes():
    rows = qk.run_encodings(study(balance=True, baselines=True)).rows.set_index("model")
    assert rows["train_accuracy"]["Majority class"] == pytest.approx(0.5, abs=0.015)


def test_cells_pickle_and_resume(table):
    class Pickling(ThreadPoolExecutor):
        def submit(self, function, cell):
            return super().submit(function, pickle.loads(pickle.dumps(cell)))

    with Pickling(1) as pool:
        first = qk.run_encodings(study(baselines=True), "cells", pool)
    more = qk.run_encodings(study(maps=["angle", "z"], repeats=2, baselines=True), "cells")
    assert (first.cells_run, more.cells_reused, more.cells_run) == (4, 4, 6)
    table.assign(b=table["b"] ** 2).to_csv("t.csv", index=False)
    assert qk.run_encodings(study(baselines=True), "cells").cells_reused == 0


def test_the_budget_covers_all_maps_and_splits(tmp_path):
    plugin = ModuleType("billed")
    plugin.qkcore_backends = qk.hookimpl(lambda: [BackendSpec("remote", lambda: Remote(tmp_path))])
    plugin_manager().register(plugin)
    need = 2 * 2 * (60 * 59 // 2 + 20 * 60)
    top = FIXED | {"backend": {"name": "remote"}, "kernel": {"shots": 10, "max_circuits": need - 1}}
    try:
        with pytest.raises(qk.BudgetError, match=f"{need:,} circuits"):
            qk.run_encodings(study(top, maps=["angle", "z"], repeats=2))
    finally:
        plugin_manager().unregister(plugin)
    assert not Remote(tmp_path).jobs()


@pytest.mark.parametrize(
    ("top", "settings", "message"),
    [
        ({}, {"maps": ["zzz"]}, "Did you mean 'zz'"),
        ({}, {"maps": []}, "one feature map or more"),
        ({}, {"map": ["z"]}, "Did you mean 'maps'"),
        ({}, {"weights": {"acuracy": 1}}, "Did you mean 'accuracy'"),
        ({}, {"weights": {"gap": -1}}, "at least 0"),
        ({}, {"metric": "speed"}, "Unknown metric"),
        ({"feature_map": {"bandwith": 1}}, {}, "Did you mean 'bandwidth'"),
        ({"model": {"name": "svr"}}, {}, "classifier"),
        ({}, {"maps": ["covariant"]}, "No map could run.*two features"),
    ],
)
def test_bad_configs_are_refused(top, settings, message):
    with pytest.raises(qk.InputError, match=message):
        qk.run_encodings(study(top, **settings))
