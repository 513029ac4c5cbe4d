import numpy as np
import pytest
from backends import Sampler
from sklearn.base import clone

import qkcore as qk
from qkcore.kernels import kernel_from_dict, kernel_to_dict

X = np.random.default_rng(0).normal(size=(8, 2))
ANGLE, ZZ = qk.maps.Angle(), qk.maps.ZZ(bandwidth=0.2)


def test_sums_products_and_multiples():
    a, b = qk.FidelityKernel(ANGLE), qk.ProjectedKernel(ZZ)
    mixed = kernel_from_dict(kernel_to_dict(np.float64(2) * a + a * b * 0.5))
    np.testing.assert_allclose(mixed(X[:3], X), (2 * a(X) + a(X) * b(X) / 2)[:3])
    np.testing.assert_allclose(clone(mixed).set_params(k1__factor=3).evaluate(X).matrix, mixed(X) + a(X))
    with pytest.raises(qk.InputError, match="positive"):
        -1 * a


@pytest.mark.parametrize("combine", [lambda a, b: a + 2 * b, lambda a, b: a * b, lambda a, b: a + a])
def test_errors_match_the_scatter_and_the_matrix_is_psd(combine):
    def sampled(seed):
        return combine(*(qk.FidelityKernel(fm, shots=400, seed=seed) for fm in (ANGLE, ZZ)))

    result, scatter = sampled(0).evaluate(X), np.std([sampled(seed)(X, X) for seed in range(100)], axis=0)
    assert result.stderr.mean() == pytest.approx(scatter.mean(), rel=0.15)
    assert np.linalg.eigvalsh(result.matrix)[0] > -1e-10
    assert result.circuits_run == sampled(0).plan(X).circuits == 56
    assert qk.reconcile([result, sampled(1).evaluate(X)]).agree


def test_no_part_runs_if_another_is_over_budget():
    backend = Sampler(billed=True)
    allowed = qk.FidelityKernel(ANGLE, backend=backend, shots=10, max_shots=1000)
    with pytest.raises(qk.BudgetError):
        (allowed + qk.FidelityKernel(ZZ, backend=backend, shots=10))(X)
    assert not backend.batches


def test_parts_on_one_budget_must_fit_in_it_together(tmp_path):
    backend = Sampler(billed=True)
    options = {"backend": backend, "shots": 10, "max_circuits": 40, "cache": tmp_path / "ledger"}
    a, b = (qk.FidelityKernel(fm, **options) for fm in (ANGLE, ZZ))
    with pytest.raises(qk.BudgetError, match="56 circuits"):
        (a + 2 * b)(X)
    assert not backend.batches
    assert (a * clone(a)).evaluate(X).circuits_run == 28


def test_a_free_part_does_not_hide_the_cost():
    mixed = qk.FidelityKernel(ANGLE) + qk.FidelityKernel(ZZ, shots=10, price={"per_shot": 1}, max_cost=99)
    assert mixed.plan(X).cost == 280
    with pytest.raises(qk.BudgetError):
        mixed.check_budget(mixed.plan(X))
