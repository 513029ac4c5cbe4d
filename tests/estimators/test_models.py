import numpy as np
import pandas as pd
import pytest
from backends import Sampler
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM

import qkcore as qk
from qkcore.estimators import cache
from qkcore.estimators.common import NAMED

pytestmark = pytest.mark.filterwarnings("ignore::qkcore.QkcoreWarning")

X, NEW = np.split(np.random.default_rng(0).normal(size=(52, 3)), [40])
Y = np.sin(X).sum(axis=1)
LABELS = np.digitize(Y, [-0.5, 0.5])
WEIGHTS = np.tile([0.0, 1, 2, 0.5], 10)


class Lookup(Kernel):
    """A precomputed matrix for scikit-learn's Gaussian processes, whose rows are positions in it."""

    def __init__(self, matrix):
        self.matrix = matrix

    def __call__(self, A, B=None):
        return self.matrix[np.ix_(A[:, 0].astype(int), (A if B is None else B)[:, 0].astype(int))]

    def diag(self, A):
        return self(A).diagonal().copy()

    def is_stationary(self):
        return False


@pytest.mark.parametrize(
    ("ours", "theirs", "settings", "y", "method"),
    [
        (qk.QSVC, SVC, {"C": 3}, Y > 0, "decision_function"),
        (qk.QSVR, SVR, {"C": 3, "epsilon": 0.2}, Y, "predict"),
        (qk.QKernelRidge, KernelRidge, {"alpha": 0.1}, np.c_[Y, Y**2], "predict"),
        (qk.QOneClassSVM, OneClassSVM, {"nu": 0.2}, Y, "score_samples"),
    ],
)
def test_weighted_models_equal_scikit_learns(zz, ours, theirs, settings, y, method):
    kernel, used = zz() + 0.5 * qk.ProjectedKernel(qk.maps.Angle()), WEIGHTS > 0
    model = ours(kernel, **settings).fit(X, y, sample_weight=WEIGHTS)
    reference = theirs(kernel="precomputed", **settings).fit(kernel(X[used]), y[used], WEIGHTS[used])
    expected = getattr(reference, method)(kernel(NEW, X[used]))
    np.testing.assert_allclose(getattr(model, method)(NEW), expected, atol=1e-6)
    np.testing.assert_allclose(model.kernel_result_.matrix, kernel(X), atol=1e-12)


def test_kernel_pca_equals_scikit_learns(zz):
    ours, theirs = qk.QKernelPCA(zz(), 3), KernelPCA(3, kernel="precomputed")
    np.testing.assert_allclose(ours.fit_transform(X), theirs.fit_transform(zz()(X)), atol=1e-9)
    np.testing.assert_allclose(ours.transform(NEW), theirs.transform(zz()(NEW, X)), atol=1e-9)


def test_gaussian_processes_equal_scikit_learns(zz):
    kernel = zz() * qk.ProjectedKernel(qk.maps.Angle(), outer="linear", observables=["ZII", "IXZ"])
    lookup = ConstantKernel(4, "fixed") * Lookup(kernel(np.vstack([X, NEW])))
    old, new = np.split(np.arange(52.0)[:, None], [40])
    theirs = GaussianProcessRegressor(lookup, alpha=4 * 0.05, optimizer=None, normalize_y=True).fit(old, Y)
    ours = qk.QGPR(kernel, 0.05, amplitude=4, normalize_y=True).fit(X, Y)
    np.testing.assert_allclose(ours.predict(NEW, True), theirs.predict(new, True), atol=1e-9)
    for labels in (LABELS, Y > 0):
        theirs = GaussianProcessClassifier(lookup, optimizer=None).fit(old, labels)
        ours = qk.QGPC(kernel, 4).fit(X, labels)
        # scikit-learn approximates the logistic function to about this.
        np.testing.assert_allclose(ours.predict_proba(NEW), theirs.predict_proba(new), atol=5e-4)
        np.testing.assert_array_equal(ours.predict(NEW), theirs.predict(new))


def test_a_standard_deviation_survives_shot_noise_and_costs_what_was_planned(zz):
    exact = qk.QGPR(zz(), 0.01).fit(X, Y).predict(NEW, True)[1]
    sampled = qk.QGPR(zz(shots=500, seed=0), 0.01).fit(X, Y).predict(NEW, True)[1]
    assert np.mean(sampled > exact / 2) > 0.8
    noisy = qk.QGPR(zz(shots=500, noise=qk.NoiseModel(readout=(0.01, 0.02)))).fit(X, Y)
    assert noisy.plan(X, Y, NEW)[1].circuits == 12 * 41
    device = Sampler(own_noise="drift")
    model = qk.QGPR(zz(shots=20, backend=device)).fit(X[:5], Y[:5])
    device.batches.clear()
    model.predict(NEW, return_std=True)
    plan = model.plan(X[:5], Y[:5], NEW)[1]
    assert (device.batches, plan.circuits, plan.jobs) == ([12 * 5, 12], 12 * 6, 2)


def test_a_matrix_transformer_repairs_only_the_training_matrix(zz):
    kernel = zz(shots=50, seed=0)
    transformer = qk.KernelMatrix(kernel)
    assert np.linalg.eigvalsh(transformer.fit_transform(X))[0] > -1e-9
    np.testing.assert_array_equal(transformer.transform(X), kernel.evaluate(X).raw)
    pipeline = make_pipeline(transformer, SVC(kernel="precomputed")).fit(X, Y > 0)
    expected = SVC(kernel="precomputed").fit(kernel(X), Y > 0).decision_function(kernel(NEW, X))
    np.testing.assert_allclose(pipeline.decision_function(NEW), expected, atol=1e-9)


@pytest.mark.parametrize("cls", NAMED.values())
def test_everything_reloads_with_the_same_outputs(cls, tmp_path):
    frame = pd.DataFrame(X, columns=list("abc"))
    model = cls(qk.ProjectedKernel(qk.maps.ZZ(bandwidth=0.1), shots=200)).fit(frame, LABELS)
    model.save(tmp_path / "model.npz")
    loaded = qk.load_estimator(tmp_path / "model.npz")
    methods = [m for m in ("predict", "predict_proba", "decision_function", "transform") if hasattr(model, m)]
    for method in methods:
        expected = getattr(model, method)(frame)
        cache.clear()
        np.testing.assert_allclose(getattr(loaded, method)(frame), expected, atol=1e-12)
    with pytest.raises(qk.InputError, match="feature names should match"):
        getattr(loaded, methods[0])(frame[["b", "a", "c"]])


def test_a_search_in_several_processes_equals_one_in_this(zz):
    pipeline, grid = make_pipeline(StandardScaler(), qk.QSVR(zz(shots=100))), {"qsvr__C": [1, 10]}
    here, spread = (GridSearchCV(pipeline, grid, cv=2, n_jobs=n).fit(X, Y).cv_results_ for n in (1, 2))
    np.testing.assert_allclose(spread["mean_test_score"], here["mean_test_score"], atol=1e-6)
