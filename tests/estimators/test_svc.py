import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qkcore as qk

pytestmark = pytest.mark.filterwarnings("ignore::qkcore.QkcoreWarning")


def zz(**options):
    return qk.FidelityKernel(qk.maps.ZZ(bandwidth=0.05), **options)


def blobs(classes=2):
    return make_blobs(48, 3, centers=classes, center_box=(-2, 2), random_state=1)


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_it_equals_svc_on_the_same_matrix(classes):
    X, y = blobs(classes)
    y = np.array(list("edcba"))[y]
    ours = qk.QSVC(zz(), C=3, class_weight="balanced").fit(X[:36], y[:36])
    theirs = SVC(kernel="precomputed", C=3, class_weight="balanced", break_ties=True).fit(
        zz()(X[:36]), y[:36]
    )
    block = zz()(X[36:], X[:36])
    np.testing.assert_allclose(ours.decision_function(X[36:]), theirs.decision_function(block), atol=1e-9)
    np.testing.assert_array_equal(ours.predict(X[36:]), theirs.predict(block))


def test_a_prediction_does_not_depend_on_the_batch():
    X, y = blobs(3)
    model = qk.QSVC(zz(shots=200, noise=qk.NoiseModel(readout=(0.01, 0.03)))).fit(X[:24], y[:24])
    whole = model.decision_function(X)
    np.testing.assert_array_equal(whole[:11], model.decision_function(X[:11]))
    np.testing.assert_array_equal(whole[[40]], model.decision_function(X[[40]]))


def test_only_the_training_matrix_and_support_columns_are_run(runs):
    X, y = blobs()
    model = qk.QSVC(zz(), C=10).fit(X, y)
    assert model.kernel_result_.matrix.shape == (48, 48)
    model.predict(X[:5])
    assert len(model.support_) < 48
    assert runs == [(48, 48), (5, len(model.support_))]


def test_a_searched_model_reloads_with_its_parameters_and_decisions(tmp_path):
    X, y = blobs()
    X, y = pd.DataFrame(X, columns=list("abc")), pd.Series(y).map({0: "no", 1: "yes"})
    pipeline = make_pipeline(
        StandardScaler().set_output(transform="pandas"),
        qk.QSVC(qk.ProjectedKernel(qk.maps.ZZ(), shots=100), class_weight={"no": 2}),
    )
    grid = {"qsvc__kernel__gamma": [0.3, 0.4], "qsvc__kernel__feature_map__reps": [1, 3]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, y)
    scaler, model = search.best_estimator_
    model.save(tmp_path / "model.npz")
    loaded = qk.load_estimator(tmp_path / "model.npz")
    assert repr(loaded) == repr(model)
    assert loaded.kernel_.gamma == search.best_params_["qsvc__kernel__gamma"]
    assert loaded.kernel_.feature_map.reps == search.best_params_["qsvc__kernel__feature_map__reps"]
    rows = scaler.transform(X)
    np.testing.assert_array_equal(loaded.decision_function(rows), model.decision_function(rows))
    with pytest.raises(qk.InputError, match="feature names should match"):
        loaded.predict(rows[["b", "a", "c"]])


def test_bad_input_is_refused_before_any_circuit_runs(runs):
    X, y = blobs()
    spoilt = pd.DataFrame(X, columns=list("abc"))
    spoilt.loc[4, "b"] = np.nan
    for model, rows, labels, message in [
        (qk.QSVC(zz()), spoilt, y, "NaN at row 4, column 'b'"),
        (qk.QSVC(zz()), X, y * 0, "one class"),
        (qk.QSVC(zz(), C=-1), X, y, "C must be"),
        (qk.QSVC(zz(), class_weight="even"), X, y, "class_weight"),
        (qk.QSVC(zz(), max_iter=10**11), X, y, "max_iter"),
        (qk.QSVC("rbf"), X, y, "FidelityKernel"),
    ]:
        with pytest.raises(qk.InputError, match=message):
            model.fit(rows, labels)
    assert not runs
    with pytest.raises(qk.InputError, match=r"2 features.*expecting 3"):
        qk.QSVC(zz()).fit(X, y).predict(X[:, :2])
