import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def _table(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    a, b = rng.normal(size=(2, 60))
    odd = np.arange(60) % 5 == 0
    columns = {"a": a + 6 * odd, "b": b, "price": 5e4 + 1e3 * b, "kind": np.where(odd, "odd", "usual")}
    pd.DataFrame(columns).to_csv("t.csv", index=False)
    Path("c.toml").write_text('[data]\npath = "t.csv"\nfeatures = ["a", "b"]\n[tuning]\nfolds = 2\n')


def options(*settings):
    return [f"--set={setting}" for setting in settings]


@pytest.mark.parametrize(
    ("settings", "model", "metric", "last_column"),
    [
        (["data.target=price"], "svr", "test_r2", "prediction"),
        (["data.target=price", "model.name=kernel_ridge"], "kernel_ridge", "test_r2", "prediction"),
        (["data.target=price", "model.name=gp"], "gpr", "test_r2", "std"),
        (["data.target=kind", "model.name=gp"], "gpc", "test_accuracy", "probability_usual"),
        (["data.target=price", "model.name=nystroem"], "nystroem_regressor", "test_r2", "prediction"),
        (
            ["data.target=kind", "model.name=projected_features"],
            "projected_classifier",
            "test_f1",
            "prediction",
        ),
        (["data.target=kind", "model.name=one_class_svm"], "one_class_svm", "test_auc", "outlier_score"),
        (["model.name=kernel_pca"], "kernel_pca", "test_trustworthiness", "component_2"),
    ],
)
def test_each_model_runs_repeats_and_predicts(qkcore, settings, model, metric, last_column):
    assert "Quantum" in qkcore("run", "c.toml", *options(*settings, "feature_map.name=angle")).stdout
    first = json.loads(Path("runs/c/result.json").read_text())
    assert first["model"] == model
    assert min(first["metrics"][metric], first["baselines"]["rbf"][metric]) > (
        0.7 if model == "kernel_pca" else 0.8
    )
    again = json.loads(qkcore("run", "runs/c/resolved.toml", "--json").stdout)
    assert (again["metrics"], again["tuned"]) == (pytest.approx(first["metrics"]), {})
    qkcore("predict", "runs/c", "t.csv", "--out", "p.csv")
    predicted, tested = (pd.read_csv(f, index_col="line") for f in ("p.csv", "runs/c/test_predictions.csv"))
    assert predicted.columns[-1] == last_column
    pd.testing.assert_frame_equal(predicted.loc[tested.index], tested[predicted.columns])


@pytest.mark.parametrize(
    ("settings", "circuits"),
    [
        (["model.name=nystroem", "model.n_components=8"], (28 + 37 * 8, 15 * 8)),
        (["model.name=projected_features"], (135, 45)),
    ],
)
def test_features_are_planned_by_the_row(qkcore, settings, circuits):
    plan = json.loads(
        qkcore("plan", "c.toml", "--json", *options("data.target=kind", "kernel.shots=9", *settings)).stdout
    )
    assert (plan["training"]["circuits"], plan["test"]["circuits"], plan["upper_bound"]) == (*circuits, False)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["feature_map.bandwidth=0.001", "kernel.shots=20"], "lost in shot noise"),
        (["feature_map.bandwidth=3"], "wrap around"),
        (["kernel.type=projected", "kernel.gamma=1e6"], "Lower gamma"),
        (["data.target=price", "data.features=", "model.C=1"], "may leak the target"),
        (["data.target=price", "model.name=svc"], 'name = "svr"'),
        (["model.name=svr"], "Regression needs numbers"),
        (["tuning.metric=mae"], "does not suit"),
        (["model.name=one_class_svm", "model.nu=[0.1, 0.2]"], "no score by which"),
        (["model.name=one_class_svm", "data.normal=fine"], "'odd', 'usual'"),
        (["model.name=projected_features", "kernel.gamma=2"], "no outer kernel"),
    ],
)
def test_the_user_is_told(qkcore, settings, message):
    assert message in qkcore("run", "c.toml", *options("data.target=kind", *settings)).stderr


def test_one_mistyped_label_does_not_make_a_regression(qkcore):
    pd.read_csv("t.csv").assign(y=[0, 1, 0.5] + [0, 1, 1] * 19).to_csv("t.csv", index=False)
    refused = qkcore("run", "c.toml", *options("data.target=y"))
    assert refused.exit_code == 1
    assert "0.5 on line 4" in refused.stderr
    assert qkcore("run", "c.toml", *options("data.target=y", "model.name=svr")).exit_code == 0


@pytest.mark.parametrize("model", ["svc", "nystroem"])
def test_class_weights_find_numbered_classes(qkcore, model):
    pd.read_csv("t.csv").assign(y=[0, 1] * 30).to_csv("t.csv", index=False)
    settings = options("data.target=y", f"model.name={model}", "model.C=0.1", "feature_map.bandwidth=0.01")
    for weights, recall in ("{0=1, 1=50}", 1), ("{0=50, 1=1}", 0):
        run = qkcore("run", "c.toml", "--json", *settings, f"--set=model.class_weight={weights}")
        assert json.loads(run.stdout)["metrics"]["test_recall"] == recall


def test_a_number_that_names_one_column_and_places_another_is_refused(qkcore):
    pd.read_csv("t.csv").rename(columns={"kind": "2", "price": "2024"}).to_csv("t.csv", index=False)
    assert "in quotes" in qkcore("run", "c.toml", *options("data.target=2", "data.header=true")).stderr
    assert (
        "regression of '2024'"
        in qkcore("run", "c.toml", *options("data.target=2024", "data.header=true")).stdout
    )


def test_a_wrapped_feature_is_named_by_its_column(qkcore):
    settings = options("data.target=kind", "preprocess.scale=none", "feature_map.bandwidth=1")
    assert "The angles of feature 'a'" in qkcore("run", "c.toml", *settings).stderr


def test_a_truncated_run_gives_its_bound(qkcore):
    run = qkcore(
        "run", "c.toml", *options("data.target=kind", "backend.max_bond=1", "feature_map.bandwidth=1")
    )
    assert ("truncated, with errors up to" in run.stdout, "exact" in run.stdout) == (True, False)
    assert "Raise max_bond" in run.stderr
