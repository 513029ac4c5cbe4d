import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import qkcore as qk


def test_a_clone_is_separate_and_equal():
    kernel = qk.ProjectedKernel(qk.maps.ZZ(entanglement=[[0, 1]]), gamma=0.5)
    twin = clone(kernel).set_params(feature_map__reps=1)
    twin.feature_map.entanglement[0][0] = 2
    assert repr(kernel) == "ProjectedKernel(feature_map=ZZ(entanglement=[[0, 1]]), gamma=0.5)"
    assert repr(twin) == "ProjectedKernel(feature_map=ZZ(reps=1, entanglement=[[2, 1]]), gamma=0.5)"


def test_a_new_map_and_its_settings_are_set_together():
    kernel = qk.FidelityKernel(qk.maps.Z()).set_params(feature_map__rotation="X", feature_map=qk.maps.Angle())
    assert kernel.get_params()["feature_map__rotation"] == "X"
    with pytest.raises(ValueError, match="Did you mean 'feature_map__bandwidth'"):
        kernel.set_params(feature_map__bandwith=1)


def test_a_search_reaches_the_bandwidth_and_displays(rng):
    X, grid = rng.normal(size=(40, 2)), {"kernel__feature_map__bandwidth": [50, 0.5]}
    search = GridSearchCV(qk.QSVC(qk.FidelityKernel(qk.maps.Angle())), grid).fit(X, np.sign(X[:, 0]))
    assert search.best_estimator_.kernel_.feature_map.bandwidth == 0.5
    assert "FidelityKernel" in search._repr_html_()
