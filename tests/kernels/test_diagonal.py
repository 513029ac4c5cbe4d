import numpy as np
import pytest
from backends import Exact

import qkcore as qk

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.4)
X = np.random.default_rng(0).normal(size=(4, 2))[[0, 1, 2, 3, 1]]
NOISE = qk.NoiseModel(0.005, 0.02, readout=(0.01, 0.03))


@pytest.mark.parametrize("shots", [None, 300])
@pytest.mark.parametrize(
    "kernel",
    [
        qk.FidelityKernel(ZZ),
        qk.FidelityKernel(ZZ, noise=NOISE),
        qk.FidelityKernel(ZZ, noise=NOISE, test="swap"),
        qk.FidelityKernel(ZZ, noise=NOISE, backend=Exact()),
        qk.FidelityKernel(ZZ, noise=NOISE, mitigation="split", route="pair_expectations"),
        qk.FidelityKernel(ZZ, noise=NOISE, mitigation="readout+average"),
        qk.FidelityKernel(ZZ, noise=NOISE, mitigation={"zne": np.array([1, 3])}),
        qk.ProjectedKernel(ZZ),
        qk.ProjectedKernel(ZZ, outer="linear", noise=NOISE),
    ],
)
def test_it_is_the_matrixs_diagonal(kernel, shots):
    kernel = kernel.set_params(shots=shots, seed=0).fitted(X[:3])
    np.testing.assert_allclose(kernel.diagonal(X), kernel(X, X).diagonal(), atol=1e-10)


def test_it_runs_one_job_as_planned():
    backend = Exact()
    mixed = 2 * qk.FidelityKernel(ZZ, noise=NOISE, backend=backend) + qk.ProjectedKernel(ZZ, backend=backend)
    plan, diagonal = mixed.plan_diagonal(X), mixed.diagonal(X)
    assert (backend.batches, plan.circuits, plan.jobs) == ([4], 4, 1)
    np.testing.assert_allclose(diagonal, mixed(X, X).diagonal())


def test_many_rows_equal_whole_circuits(rng):
    rows, kernel = rng.normal(size=(70, 2)), qk.FidelityKernel(ZZ, noise=NOISE)
    np.testing.assert_allclose(kernel.diagonal(rows), kernel.set_params(route="probabilities").diagonal(rows))
