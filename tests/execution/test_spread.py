import os
import pickle
import signal
from contextlib import suppress

import numpy as np
import pytest
from backends import Sampler
from distributed import Client, LocalCluster
from sklearn.base import clone

import qkcore as qk
from qkcore.kernels import kernel_to_dict
from qkcore.native import NativeBackend

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.4)
X = np.random.default_rng(0).normal(size=(23, 3))
KERNELS = [
    qk.FidelityKernel(ZZ),
    qk.FidelityKernel(ZZ, noise={"amplitude_damping": 0.01}),
    qk.FidelityKernel(ZZ, route="statevectors"),
    qk.FidelityKernel(ZZ, route="probabilities"),
    qk.FidelityKernel(ZZ, sampling="backend"),
    qk.ProjectedKernel(ZZ),
]


@pytest.fixture(scope="module")
def client():
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_workers_give_the_single_process_counts(kernel, client):
    kernel = clone(kernel).set_params(shots=500, seed=0, psd="none")
    for where in ({"n_jobs": 2}, {"cluster": client}, {"cluster": client.scheduler.address}):
        spread = clone(kernel).set_params(**where)
        np.testing.assert_array_equal(spread(X), kernel(X))
        np.testing.assert_array_equal(spread(X[:2], X[1:]), kernel(X[:2], X[1:]))


def test_a_worker_killed_midway_changes_nothing(client, tmp_path):
    class Mortal(NativeBackend):
        def overlaps(self, *args):
            with (tmp_path / "pids").open("a+") as pids:
                print(os.getpid(), file=pids, flush=True)
            if len((tmp_path / "pids").read_text().split()) >= 3:
                with suppress(FileExistsError):  # Only one worker dies, even if both get here at once.
                    (tmp_path / "killed").touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)
            return super().overlaps(*args)

    kernel = qk.FidelityKernel(ZZ, backend=Mortal(), shots=500, seed=0, psd="none", cluster=client)
    spread = kernel(X)
    assert (tmp_path / "killed").exists()
    assert str(os.getpid()) not in (tmp_path / "pids").read_text().split()
    np.testing.assert_array_equal(spread, kernel.set_params(cluster=None)(X))


def test_a_client_pickles_as_its_address_and_is_never_saved(client):
    kernel = qk.FidelityKernel(ZZ, cluster=client)
    assert pickle.loads(pickle.dumps(kernel)).cluster == client.scheduler.address
    assert "cluster" not in kernel_to_dict(kernel)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_jobs": 0}, "n_jobs"),
        ({"n_jobs": 2, "cluster": "tcp://127.0.0.1:1"}, "Keep one"),
        ({"cluster": 3}, "Dask client"),
        ({"n_jobs": 2, "backend": Sampler(billed=True), "shots": 1}, "is a device"),
    ],
)
def test_what_cannot_be_spread_is_refused(options, message):
    with pytest.raises(qk.InputError, match=message):
        qk.FidelityKernel(ZZ, **options)(X)


def test_a_studys_cells_run_on_the_cluster(client):
    client.wait_for_workers(1, timeout=60)  # Without one, Dask would wait for ever.
    config = {
        "data": {"dataset": "iris"},
        "feature_map": {"bandwidth": 0.1},
        "model": {"C": 1},
        "compare": {"shots": [50, 100], "repeats": 2},
    }
    here = qk.run_comparison(qk.load_comparison(config)).rows
    config["compare"]["cluster"] = client.scheduler.address
    before = client.cluster.scheduler.n_tasks
    there = qk.run_comparison(qk.load_comparison(config)).rows
    assert client.cluster.scheduler.n_tasks > before
    np.testing.assert_allclose(there["rmse"], here["rmse"])


def test_a_closed_client_is_named(client):
    closed = Client(client.scheduler.address, set_as_default=False)
    closed.close()
    with pytest.raises(qk.BackendError, match="closed"):
        qk.FidelityKernel(ZZ, cluster=closed)(X)
