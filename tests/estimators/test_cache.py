import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import qkcore as qk
from qkcore.estimators import cache

X = np.random.default_rng(0).normal(size=(30, 3))


def test_a_search_over_c_computes_each_entry_once_a_fold(zz, runs):
    search = GridSearchCV(qk.QSVC(zz(shots=100)), {"C": [100, 1, 0.01]}, cv=3, refit=False)
    scores = search.fit(X, X[:, 0] > 0).cv_results_["mean_test_score"]
    assert runs.count((20, 20)) == 3
    assert sum(columns for rows, columns in runs if rows == 10) <= 3 * 20
    with cache.disabled():
        np.testing.assert_array_equal(search.fit(X, X[:, 0] > 0).cv_results_["mean_test_score"], scores)


def test_nothing_stale_or_mutated_comes_back(zz):
    kernel, rows = zz(), X.copy()
    for change in (
        lambda: None,
        lambda: None,
        lambda: kernel.feature_map.set_params(reps=1),
        lambda: rows.__setitem__((3, 1), 2.0),
        lambda: kernel.set_params(shots=50, seed=0),
        lambda: kernel.set_params(replicate=1),
        lambda: kernel.set_params(noise={"depolarizing_2q": 0.01}),
        lambda: kernel.noise.update(depolarizing_2q=0.1),
    ):
        change()
        for _ in range(2):
            result, block = cache.evaluate(kernel, rows), cache.block(kernel, rows[:9], rows[::-2])
            np.testing.assert_allclose(result.matrix, kernel(rows), atol=1e-12)
            np.testing.assert_allclose(block, kernel(rows[:9], rows[::-2]), atol=1e-12)
            result.matrix[:] = block[:] = -1


def test_what_settings_cannot_vouch_for_is_not_remembered(zz, runs, tmp_path):
    for kernel in (zz(shots=10), zz(shots=10, seed=0, cache=tmp_path / "ledger")):
        cache.evaluate(kernel, X), cache.evaluate(kernel, X)
    assert len(runs) == 4
    factor = [1]
    kernel = qk.ProjectedKernel(qk.maps.Angle(), outer=lambda A, B: factor[0] * A @ B.T)
    first, factor[0] = cache.evaluate(kernel, X).matrix, 2
    np.testing.assert_allclose(cache.evaluate(kernel, X).matrix, 2 * first)


def test_the_oldest_matrix_makes_room(zz, runs, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 2 * (cache._ENTRY_BYTES + 8000))
    spent = [cache.evaluate(zz(), X + shift).circuits_run > 0 for shift in (0, 1, 0, 2, 0, 1)]
    assert spent == [True, True, False, True, False, True]


def test_a_remembered_matrix_still_warns():
    kernel, rows = qk.FidelityKernel(qk.maps.ZZ()), np.random.default_rng(0).uniform(0, 3, (10, 10))
    for _ in range(2):
        with pytest.warns(qk.QkcoreWarning, match="concentrated"):
            cache.evaluate(kernel, rows)
