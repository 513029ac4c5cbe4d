"""The bound on a truncation's error reaches the user, however the job ran."""

import numpy as np
import pytest

import qkcore as qk

MAP = qk.maps.ZZ(reps=3, entanglement="linear", alpha=0.05)
X = np.random.default_rng(0).uniform(size=(6, 8))
CUT = {"backend_options": {"max_bond": 2}}


def bound(result):
    return result.provenance["backend_details"]["truncation_error_bound"]


def test_workers_give_the_same_bound_and_tolerance():
    alone, spread = (qk.FidelityKernel(MAP, n_jobs=n, **CUT).evaluate(X) for n in (None, 2))
    assert 0 < bound(spread) == pytest.approx(bound(alone))
    assert 1 > spread.provenance["tolerance"] == pytest.approx(alone.provenance["tolerance"])


def test_values_from_a_ledger_have_no_bound(tmp_path):
    kernel = qk.ProjectedKernel(MAP, noise={"readout": 0.01}, cache=tmp_path / "ledger", **CUT)
    assert bound(kernel.evaluate(X[:3])) > 0
    assert bound(kernel.evaluate(X)) is None


def test_adjoint_gradients_do_not_ignore_it():
    with pytest.raises(qk.InputError, match="max_bond"):
        qk.train_kernel(qk.FidelityKernel(MAP, **CUT), X, [0, 1] * 3, steps=1, method="adjoint")
