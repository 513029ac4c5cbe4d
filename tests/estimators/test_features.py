import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import qkcore as qk

X = np.random.default_rng(0).normal(size=(150, 3))
Y = np.sin(X).sum(axis=1)


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr("qkcore.estimators.transformers._BATCH_ROWS", 64)


def test_nystroem_features_give_the_closed_form(zz):
    transformer = qk.Nystroem(zz(), 12)
    features, K = transformer.fit_transform(X), zz()(X)
    chosen = transformer.support_
    expected = K[:, chosen] @ np.linalg.solve(K[np.ix_(chosen, chosen)], K[chosen])
    np.testing.assert_allclose(features @ features.T, expected, atol=1e-8)
    np.testing.assert_allclose(transformer.transform(X), features, atol=1e-8)


@pytest.mark.parametrize("psd", ["auto", "clip", "none"])
def test_nystroem_does_not_magnify_shot_noise(zz, psd):
    features = qk.Nystroem(zz(shots=200, seed=0, psd=psd), 60).fit_transform(X)
    raw, exact = zz(shots=200, seed=0)(X, X), zz()(X)
    assert np.linalg.norm(features @ features.T - exact) < 1.5 * np.linalg.norm(raw - exact)


def test_nystroem_runs_what_it_plans_and_refuses_a_short_budget_at_once(zz, runs):
    model = qk.NystroemRegressor(zz(shots=10), n_components=10)
    training, test = model.plan(X, Y, X[:5] + 1)
    assert (training.circuits, test.circuits, test.upper_bound) == (45 + 140 * 10, 50, False)
    with pytest.raises(qk.BudgetError):
        qk.Nystroem(zz(shots=10, max_circuits=1000), 10).fit_transform(X)
    model.fit(X, Y).predict(X[:5] + 1)
    assert runs == [(10, 10), (64, 10), (64, 10), (12, 10), (5, 10)]


def test_projected_features_are_the_kernels_and_are_named():
    kernel = qk.ProjectedKernel(qk.maps.ZZ(bandwidth=0.1), observables=["XZI", "IIY"], shots=100, seed=1)
    frame = qk.ProjectedFeatures(kernel).set_output(transform="pandas").fit_transform(X)
    assert list(frame.columns) == ["XZI", "IIY"]
    np.testing.assert_array_equal(frame, kernel.features(X))
    with pytest.raises(qk.InputError, match="Only a projected kernel"):
        qk.ProjectedFeatures(qk.FidelityKernel(qk.maps.ZZ())).fit(X)


@pytest.mark.parametrize(
    ("linear", "reference"),
    [("ridge", RidgeClassifier(0.5)), ("logistic", LogisticRegression(C=2)), ("svm", LinearSVC(C=2))],
)
def test_linear_models_equal_a_pipeline(zz, linear, reference):
    labels, projected = np.digitize(Y, [-0.5, 0.5]), qk.ProjectedKernel(qk.maps.Angle())
    ours = qk.NystroemClassifier(zz(), 2, n_components=20, linear=linear).fit(X, labels)
    theirs = make_pipeline(qk.Nystroem(zz(), 20), reference).fit(X, labels)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.02)
    theirs = make_pipeline(qk.ProjectedFeatures(projected), Ridge(0.5)).fit(X, Y)
    np.testing.assert_allclose(qk.ProjectedRegressor(projected, 2).fit(X, Y).predict(X), theirs.predict(X))
