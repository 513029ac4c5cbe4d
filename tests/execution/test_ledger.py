import pickle
import sqlite3
import time
from datetime import timedelta

import numpy as np
import pytest
from backends import Exact, Sampler
from remote import Remote
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import qkcore as qk
from qkcore.execution.ledger import Ledger

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.4)
X = np.random.default_rng(0).normal(size=(12, 2))
NOISE = qk.NoiseModel(0.01, readout=0.02)


@pytest.mark.parametrize("kind", [qk.FidelityKernel, qk.ProjectedKernel])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shots": 99},
        {"backend": Exact(), "noise": NOISE},
        {"backend": Sampler(), "shots": 99, "noise": NOISE},
    ],
    ids=["exact", "drawn", "noisy", "counted"],
)
def test_a_ledger_changes_no_value_and_runs_nothing_twice(kind, options, tmp_path):
    plain = kind(ZZ, seed=0, **options)
    cached = clone(plain).set_params(cache=tmp_path / "ledger")
    np.testing.assert_allclose(cached(X[[3, 1, 1]], X[:5]), plain(X[[3, 1, 1]], X[:5]), atol=1e-12)
    assert cached.plan(X[:7]).circuits == cached.evaluate(X[:7]).circuits_run > 0
    again = cached.evaluate(X[6::-1] * (1 + 2e-16))
    assert again.circuits_run == 0
    np.testing.assert_allclose(again.raw, plain(X[6::-1], X[6::-1]), atol=1e-12)


def test_a_search_pays_for_each_entry_once():
    backend = Sampler(billed=True, own_noise="a device")
    kernel = qk.FidelityKernel(ZZ, backend=backend, shots=50, max_circuits=78)
    GridSearchCV(qk.QSVC(kernel), {"C": [0.1, 1, 10]}, cv=3, error_score="raise").fit(X, [0, 1] * 6)
    assert sum(backend.batches) == 78


@pytest.mark.parametrize("backend", ["native", Sampler()], ids=["drawn", "counted"])
def test_more_shots_buy_the_difference_and_fewer_buy_nothing(backend, tmp_path):
    kernel = qk.FidelityKernel(ZZ, backend=backend, shots=300, cache=tmp_path / "ledger", psd="none")
    exact, first = qk.FidelityKernel(ZZ)(X), kernel(X[:8])
    assert kernel.set_params(shots=1000).plan(X).shots == 28 * 700 + 38 * 1000
    for shots in (1000, 600, 40):
        result = kernel.set_params(shots=shots).evaluate(X)
        assert result.circuits_run == (66 if shots == 1000 else 0)
        np.testing.assert_allclose(result.raw * shots, np.rint(result.raw * shots), atol=1e-9)
        assert 0.6 < np.std(((result.raw - exact) / (result.stderr + 1e-99))[np.triu_indices(12, 1)]) < 1.4
    np.testing.assert_array_equal(kernel.set_params(shots=300)(X[:8]), first)


@pytest.mark.parametrize(
    ("change", "bought"),
    [
        ({"seed": 5}, 0),
        ({"psd": "flip"}, 0),
        ({"max_age": "1h"}, 0),
        ({"max_age": 0.001}, 3),
        ({"replicate": 1}, 3),
        ({"feature_map__bandwidth": 0.41}, 3),
        ({"feature_map__reps": 2}, 3),
        ({"test": "swap"}, 3),
        ({"noise": {"readout": 0.1}}, 6),
    ],
    ids=str,
)
def test_a_devices_counts_are_keyed_by_what_changes_them(change, bought, tmp_path):
    kernel = qk.FidelityKernel(ZZ, backend=Remote(tmp_path), shots=10, seed=0, max_shots=1000)
    first = kernel.evaluate(X[:3])
    time.sleep(0.002)
    second = clone(kernel).set_params(**change).evaluate(X[:3])
    assert second.circuits_run == bought
    assert set(first.provenance["sample_keys"]).isdisjoint(second.provenance["sample_keys"]) == bool(bought)


@pytest.mark.parametrize(
    ("limits", "shots", "sizes"),
    [
        ({"max_job_shots": 250}, 100, [200, 100]),
        ({"shot_range": (1, 60)}, 100, [150, 150]),
        ({"max_job_shots": 60}, 100, [50] * 6),
    ],
)
def test_jobs_are_split_at_the_services_limits_as_planned(limits, shots, sizes, tmp_path):
    backend = Remote(tmp_path, **limits)
    price = {"per_shot": 0.01, "per_job": 0.3}
    kernel = qk.FidelityKernel(ZZ, backend=backend, shots=shots, max_cost=10, price=price)
    plan = kernel.plan(X[:3])
    assert (plan.shots, plan.jobs, backend.calls) == (300, len(sizes), [])
    assert plan.cost == pytest.approx(3 + 0.3 * len(sizes))
    assert kernel.evaluate(X[:3]).provenance["spent"].items() < vars(plan).items()
    assert sorted(sum(sum(c.values()) for c in job["counts"]) for job in backend.jobs()) == sorted(sizes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "billed and the job needs 1,117,500 shots"),
        ({"max_shots": 100}, "needs 1,117,500 shots in 11,175 circuits, but max_shots is 100"),
        ({"max_circuits": 11_174}, "Raise max_circuits to 11,175"),
        ({"max_cost": 5, "price": {"per_circuit": 0.01}}, "costing 111.75"),
        ({"max_cost": 5}, "needs a price"),
        ({"max_shots": float("nan")}, "finite"),
        ({"price": {"per_shots": 1}}, "Did you mean 'per_shot'"),
        ({"cache": False}, "always keeps a ledger"),
    ],
)
def test_no_bill_is_a_surprise(options, message, tmp_path, rng):
    backend = Remote(tmp_path)
    with pytest.raises(qk.InputError, match=message):
        qk.FidelityKernel(ZZ, backend=backend, shots=100, **options)(rng.normal(size=(150, 2)))
    assert not backend.calls


def test_no_setting_is_submitted_if_all_of_them_are_over_budget(tmp_path):
    with pytest.raises(qk.BudgetError):
        qk.ProjectedKernel(ZZ, backend=(backend := Remote(tmp_path)), shots=10, max_circuits=35)(X)
    assert not backend.calls


@pytest.mark.parametrize("backend", ["native", Sampler(billed=True)], ids=["simulator", "device"])
def test_caps_hold_across_clones_and_copies(backend):
    kernel = qk.FidelityKernel(ZZ, backend=backend, shots=10, max_shots=80)
    clone(kernel)(X[:3])
    pickle.loads(pickle.dumps(kernel))(X[3:6])
    with pytest.raises(qk.BudgetError, match="60 is already spent"):
        kernel.fitted(X)(X[6:9])
    assert qk.FidelityKernel(**kernel.get_params(deep=False)).evaluate(X[6:9]).circuits_run == 3


def test_caps_on_a_named_ledger_hold_across_restarts(tmp_path):
    def restart(rows):
        qk.FidelityKernel(ZZ, backend=Remote(tmp_path), shots=10, max_shots=50, cache=tmp_path / "ledger")(
            rows
        )

    restart(X[:3])
    restart(X[:3])
    with pytest.raises(qk.BudgetError, match="30 is already spent"):
        restart(X[3:6])


def test_planning_many_rows_builds_nothing_for_each_pair(tmp_path, rng):
    kernel = qk.FidelityKernel(ZZ, backend=Remote(tmp_path), shots=10)
    assert kernel.plan(rng.normal(size=(200_000, 2))).circuits == 200_000 * 199_999 // 2


def test_credentials_are_refused_as_options():
    with pytest.raises(qk.InputError, match="looks like a credential") as refusal:
        qk.FidelityKernel(ZZ, backend_options={"extra": {"api_key": "hunter2"}})(X)
    assert "hunter2" not in str(refusal.value)


def test_other_and_newer_files_are_refused_untouched(tmp_path):
    (text := tmp_path / "notes.txt").write_text("notes " * 100)
    with pytest.raises(qk.InputError, match="as a ledger"):
        Ledger(text)
    assert text.read_text() == "notes " * 100
    sqlite3.connect(tmp_path / "other").execute("CREATE TABLE t (a)")
    with pytest.raises(qk.InputError, match="not a qkcore ledger"):
        Ledger(tmp_path / "other")
    sqlite3.connect(Ledger(tmp_path / "newer").path).execute("PRAGMA user_version = 99")
    with pytest.raises(qk.InputError, match="Upgrade"):
        Ledger(tmp_path / "newer")


def test_replicates_leave_out_shots_independently():
    def errors(replicate):
        kernel = qk.FidelityKernel(ZZ, shots=100_000, seed=0, replicate=replicate, cache=True)
        many = kernel(X, X)
        return (kernel.set_params(shots=100)(X, X) - many)[np.triu_indices(len(X), 1)]

    assert abs(np.corrcoef(errors(0), errors(1))[0, 1]) < 0.45


def test_a_top_up_after_expiry_draws_new_shots(monkeypatch):
    kernel, now = qk.FidelityKernel(ZZ, shots=500, seed=0, cache=True), time.time
    kernel(X)
    monkeypatch.setattr(time, "time", lambda: now() + 7200)
    kernel.set_params(shots=1000)(X)
    kept = kernel.set_params(shots=500, max_age="1h")(X, X)
    assert not np.allclose(kernel.set_params(shots=1000)(X, X), kept)


def test_a_numpy_price_counts_towards_the_cap():
    kernel = qk.FidelityKernel(ZZ, shots=10, price={"per_shot": np.int64(1)}, max_cost=40)
    kernel(X[:3])
    with pytest.raises(qk.BudgetError, match="30"):
        kernel(X[3:6])


def test_a_model_with_a_timedelta_saves(tmp_path):
    kernel = qk.FidelityKernel(ZZ, cache=True, max_age=timedelta(hours=1))
    qk.QSVC(kernel).fit(X, X[:, 0] > 0).save(tmp_path / "model.npz")
    assert qk.load_estimator(tmp_path / "model.npz").kernel_.max_age == 3600


@pytest.mark.parametrize("options", ["cpu", {"headers": [{"api_key": "x"}]}])
def test_options_that_are_no_table_or_hide_a_credential_are_refused(options):
    with pytest.raises(qk.InputError, match=r"table|credential"):
        qk.FidelityKernel(ZZ, backend_options=options)(X)
