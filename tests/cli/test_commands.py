import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import qkcore as qk
from qkcore.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples" / "breast_cancer.toml"
QUICK = ("--set", "tuning.folds=2", "--set", "tuning.max_rows=40")
FIXED = ("--set", "feature_map.bandwidth=0.1", "--set", "model.C=10")


def qkcore(*args):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    a, b = rng.normal(size=(2, 60))
    label = np.where(a + b > 0, "=SUM(A1)", "[red]low")
    frame = pd.DataFrame({"id": range(60), "a": a, "b": b, "kind": rng.choice(["u", "v"], 60), "y": label})
    frame.to_csv("t.csv", index=False)
    Path("c.toml").write_text('[data]\npath = "t.csv"\ntarget = "y"\n[tuning]\nfolds = 2\n')
    return frame


def test_the_example_prints_its_scores_beside_the_baselines():
    result = qkcore("run", EXAMPLE, *QUICK, "--set", "preprocess.qubits=3")
    lines = {line.split("  ")[0]: line.split()[-4:] for line in result.stdout.splitlines()}
    assert float(lines["Quantum SVM"][0]) > 0.88
    assert float(lines["RBF SVM"][0]) > 0.88
    assert lines["Majority class"][:2] == ["0.629", "0.500"]


def test_a_run_repeats_from_its_resolved_config_and_predicts_from_its_model(frame):
    result = qkcore("run", "c.toml", "--json", "--set", "kernel.shots=500")
    first = json.loads(result.stdout)
    assert result.stderr.startswith("Warning: Left out 'id': an identifier.")
    assert first == json.loads(Path("runs/c/result.json").read_text())
    assert qk.load_result("runs/c/kernel.npz").matrix.shape == (45, 45)
    again = json.loads(qkcore("run", "runs/c/resolved.toml", "--json").stdout)
    assert (again["metrics"], again["config"], again["tuned"]) == (first["metrics"], first["config"], {})

    frame[["kind", "b", "a"]].rename(columns=str.upper).to_csv("new.csv", index=False, sep=";", decimal=",")
    assert qkcore("predict", "runs/c", "new.csv", "--out", "p.csv").exit_code == 0
    predicted = pd.read_csv("p.csv", index_col="line")["prediction"]
    tested = pd.read_csv("runs/c/test_predictions.csv", index_col="line")
    assert set(predicted) == {"'=SUM(A1)", "[red]low"}
    assert predicted[tested.index].equals(tested["prediction"])
    assert (tested["label"] == tested["prediction"]).mean() == first["metrics"]["test_accuracy"]
    assert "--force" in qkcore("predict", "runs/c", "new.csv", "--out", "p.csv").stderr

    frame.drop(columns="y").head(1).to_csv("bare.csv", index=False, header=False)
    bare = json.loads(qkcore("predict", "runs/c/model.npz", "bare.csv", "--json").stdout)
    assert bare["predictions"] == [predicted[2].lstrip("'")]


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [(KeyboardInterrupt(), 130, "Interrupted."), (OSError(28, "No space left"), 1, "No space left")],
)
def test_earlier_results_survive_reruns_and_interruptions(monkeypatch, fault, status, message):
    qkcore("run", "c.toml")
    before = {path: path.read_bytes() for path in Path("runs/c").iterdir()}
    assert "c-2" in qkcore("run", "c.toml", "--set", "seed=1").stdout
    assert "--force" in qkcore("run", "c.toml", "--out", "runs/c").stderr

    def interrupt(*args):
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr("tomli_w.dumps", interrupt)  # After the model has been written.
        stopped = qkcore("run", "c.toml", "--out", "runs/c", "--force", "--set", "seed=1")
    assert stopped.exit_code == status
    assert stopped.stderr.splitlines()[-1].endswith(message)
    assert {path: path.read_bytes() for path in Path("runs/c").iterdir()} == before
    qkcore("run", "c.toml", "--out", "runs/c", "--force", "--set", "seed=1")
    assert json.loads(Path("runs/c/result.json").read_text())["config"]["seed"] == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run"], "needs a [data] table"),
        (["run", "t.csv"], "--set data.path=FILE"),
        (["run", "c.toml", "--set", "data.target=knd"], "Did you mean 'kind'"),
        (["run", "c.toml", "--set", "data.path=\x1b[2J.csv"], r"\x1b[2J.csv"),
        (["run", "c.toml", "--out", "t.csv/x"], "t.csv"),
        (["run", "c.toml", "--set", r'data.path="data\new.csv"'], "Windows paths"),
        (["run", "c.toml", "--set", "data.path=~$t.xlsx"], "Cannot open"),
        (["predict", "t.csv", "t.csv"], "not a whole qkcore model"),
    ],
)
def test_bad_input_gives_one_line_and_leaves_nothing(args, message):
    result = qkcore(*args, "--json")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr
    assert not list(Path().glob("runs/*"))


@pytest.mark.parametrize(("mark", "other"), [".,", ",."])
def test_one_new_row_is_not_misread_with_the_training_files_decimal_mark(frame, mark, other):
    frame.to_csv("t.csv", index=False, sep=";", decimal=mark)
    qkcore("run", "c.toml", "--set", "feature_map.bandwidth=0.1", "--set", "model.name=gpc")

    def predict(cell):
        Path("new.csv").write_text(f"a;b;kind\n{cell};-1;u\n")
        return qkcore("predict", "runs/c", "new.csv")

    assert predict(f"1{mark}234").stdout == predict("1.2340").stdout != predict("1234").stdout
    assert "Set decimal" in predict(f"1{other}234").stderr


@pytest.mark.parametrize("form", ["%d %b %Y", "%B %d, %Y", "%d.%m.%Y"])
def test_dates_are_left_out_however_they_are_spelt(frame, form):
    frame.assign(seen=pd.date_range("2024-01-01", periods=6).repeat(10).strftime(form)).to_csv("t.csv")
    result = json.loads(qkcore("run", "c.toml", "--json", *FIXED).stdout)
    assert "dates" in result["data"]["left_out"]["seen"]


def test_a_continuous_target_that_is_binned_in_a_column_or_has_a_wild_value(frame):
    frame = frame.assign(y=frame["a"], grade=np.digitize(frame["a"], [-0.7, 0, 0.7])).drop(columns="a")
    for value, status in ((1e6, 0), (1e308, 1)):
        frame.loc[3, "y"] = value
        frame.to_csv("t.csv", index=False)
        result = qkcore("run", "c.toml", *FIXED)
        assert (result.exit_code, "on line 5 of t.csv" in result.stderr) == (status, True)
        assert status or "Column 'grade' rises and falls" in result.stderr


def test_backends():
    assert ["native", "installed"] in [line.split()[:2] for line in qkcore("backends").stdout.splitlines()]
    assert "native" in [
        backend["name"] for backend in json.loads(qkcore("backends", "--json").stdout)["backends"]
    ]


def test_help_imports_nothing_heavy():
    code = "import sys, qkcore.cli; print({'numpy', 'pydantic', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
