from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from backends import Exact
from sklearn import metrics
from sklearn.model_selection import GridSearchCV

import qkcore as qk
from qkcore.config import load_config
from qkcore.studies.data import DataSource, load_data
from qkcore.studies.metrics import classification_metrics
from qkcore.studies.run import run_study
from qkcore.studies.splitting import Split, holdout, subsample
from qkcore.studies.tuning import BANDWIDTH, Tuning, make_validation, tune

pytestmark = pytest.mark.filterwarnings("ignore::qkcore.QkcoreWarning")


class Untouchable(Exact):
    def probabilities(self, template, angles):
        pytest.fail("Tuning ran a circuit on the backend.")


def study(*settings):
    return load_config(None, settings).study


def test_tuning_with_shots_keeps_its_accuracy():
    run = run_study(study("data.dataset=breast_cancer", "kernel.shots=1000"))
    assert run.metrics["test_accuracy"] >= 0.94


def test_tuning_scores_equal_a_grid_search_and_never_touch_the_backend(rng):
    X = rng.normal(size=(40, 2))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    grid, validation = {BANDWIDTH: [0.05, 0.3], "C": [1, 30]}, make_validation(y, Tuning(folds=3), 0)
    trials = tune(qk.QSVC(qk.FidelityKernel(qk.maps.ZZ(), backend=Untouchable())), grid, X, validation)
    reference = GridSearchCV(qk.QSVC(qk.FidelityKernel(qk.maps.ZZ())), grid, cv=validation.folds).fit(X, y)
    for trial in trials:
        index = reference.cv_results_["params"].index(trial.settings)
        assert trial.score == pytest.approx(reference.cv_results_["mean_test_score"][index])
    assert (len(trials), trials[0].score) == (4, pytest.approx(reference.best_score_))


def test_a_long_table_is_tuned_again_on_more_rows(rng):
    X = rng.uniform(-1, 1, (900, 2))
    y = (np.sin(7 * X[:, 0]) * np.sin(7 * X[:, 1]) > 0).astype(int)
    model, validation = (
        qk.QSVC(qk.ProjectedKernel(qk.maps.Angle())),
        make_validation(y, Tuning(max_rows=60), 0),
    )
    best = tune(model, {BANDWIDTH: None, "C": [1, 100]}, X, validation)[0]
    ((fit, scored),) = ([validation.larger.rows[part] for part in fold] for fold in validation.larger.folds)
    assert (len(fit), len(scored)) == (200, 100)
    assert best.score == pytest.approx(
        model.set_params(**best.settings).fit(X[fit], y[fit]).score(X[scored], y[scored])
    )


def test_nothing_is_learned_from_test_rows(tmp_path, rng):
    frame = pd.DataFrame(rng.normal(size=(60, 4)), columns=list("abcd")).eval("y = a + b > 0")
    frame.to_csv(tmp_path / "t.csv", index=False)
    base = study(f"data.path={tmp_path / 't.csv'}", "data.target=y", "preprocess.qubits=2", "tuning.folds=2")
    first = run_study(base)
    frame.loc[first.split.test.table.lines - 2, list("abcd")] *= -50
    frame.to_csv(tmp_path / "t.csv", index=False)
    second = run_study(base)
    assert second.trials == first.trials
    np.testing.assert_array_equal(second.split.X_train, first.split.X_train)
    assert second.metrics["test_accuracy"] < first.metrics["test_accuracy"]


def test_a_missing_backend_is_refused_before_tuning(monkeypatch):
    monkeypatch.setattr("qkcore.studies.run.tune", lambda *args: pytest.fail("tuned"))
    with pytest.raises(qk.InputError, match="Did you mean 'native'"):
        run_study(study("data.dataset=iris", "backend.name=nativ"))


def test_metrics_equal_scikit_learns(rng):
    y, decisions = rng.choice(["a", "b"], 50), rng.normal(size=50)
    ours = classification_metrics(y, np.array(["a", "b"]), decisions)
    assert ours["test_f1"] == pytest.approx(metrics.f1_score(y == "b", decisions > 0))
    assert ours["test_auc"] == pytest.approx(metrics.roc_auc_score(y, decisions))
    y, decisions = rng.integers(3, size=50), rng.dirichlet(np.ones(3), 50)
    ours = classification_metrics(y, np.arange(3), decisions)
    assert ours["test_f1"] == pytest.approx(metrics.f1_score(y, decisions.argmax(1), average="macro"))
    assert ours["test_auc"] == pytest.approx(metrics.roc_auc_score(y, decisions, multi_class="ovr"))


def test_a_subsample_keeps_rare_classes():
    y = np.repeat([0, 1, 2], [900, 97, 3])
    assert np.bincount(y[subsample(y, 100, 0)]).tolist() == [90, 10, 2]


def test_labels_that_are_not_classes_are_refused():
    with pytest.raises(qk.InputError, match="target >= 140"):
        holdout(load_data(DataSource(dataset="diabetes")).rows, Split(), 0)
    iris = load_data(DataSource(dataset="iris")).rows
    with pytest.raises(qk.InputError, match=r"is 7 in one row only \(iris, line 150\)"):
        holdout(replace(iris, y=np.append(iris.y[:-1], 7)), Split(), 0)
