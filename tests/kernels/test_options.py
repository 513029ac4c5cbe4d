import numpy as np
import pytest
from backends import Sampler

import qkcore as qk

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.4)
X = np.random.default_rng(0).normal(size=(3, 2))


def test_a_result_with_a_numpy_seed_saves(tmp_path):
    qk.FidelityKernel(ZZ, seed=np.int64(3)).evaluate(X).save(tmp_path / "result.npz")
    assert qk.load_result(tmp_path / "result.npz").provenance["seed"] == 3


@pytest.mark.parametrize("options", [{"psd": False}, {"mitigation": {"readout": "no"}}])
def test_a_bad_option_is_refused_before_any_circuit(options):
    with pytest.raises(qk.InputError):
        qk.FidelityKernel(ZZ, backend=(backend := Sampler()), shots=10, **options)(X)
    assert not backend.batches


def test_an_outer_function_must_give_a_matrix_of_pairs():
    with pytest.raises(qk.InputError, match="each pair"):
        qk.ProjectedKernel(ZZ, outer=lambda A, B: A)(X)


def test_a_file_written_with_another_function_is_not_reused(tmp_path):
    def kernel(power):
        return qk.ProjectedKernel(ZZ, outer=lambda A, B: (A @ B.T) ** power)

    np.testing.assert_array_equal(*(kernel(2).write(tmp_path / "k.npy", X) for _ in range(2)))
    with pytest.raises(qk.InputError, match="something other"):
        kernel(3).write(tmp_path / "k.npy", X)


def test_an_exact_plan_counts_calibrations_as_they_run():
    kernel = qk.FidelityKernel(ZZ, noise={"readout": 0.02}, mitigation="readout+zne")
    assert kernel.plan(X).circuits == kernel.evaluate(X).circuits_run


def test_fitting_fixes_a_devices_calibration():
    kernel = qk.FidelityKernel(ZZ, noise={"device": "fake_manila", "n_qubits": 2})
    assert kernel.fitted(X).noise == qk.NoiseModel.from_device("fake_manila", 2)


def test_one_rule_needs_no_list():
    rule = qk.NoiseRule(depolarizing=0.1)
    assert qk.NoiseModel(rules=rule) == qk.NoiseModel(rules=[rule])


def test_a_likelihood_of_an_unrepaired_matrix_names_the_remedy(rng):
    kernel, rows = qk.FidelityKernel(ZZ, shots=5, seed=0, psd="none"), rng.uniform(size=(20, 2))
    with pytest.raises(qk.InputError, match="regularization"):
        qk.train_kernel(kernel, rows, rows[:, 0], loss="likelihood", regularization=1e-3, steps=1)


def test_stored_exact_values_do_not_pass_for_corrected_ones_in_a_plan():
    kernel = qk.FidelityKernel(ZZ, noise={"readout": 0.02}, cache=True)
    kernel(X)
    plan = kernel.set_params(mitigation="readout").plan(X)
    assert (plan.circuits, plan.upper_bound) == (kernel.evaluate(X).circuits_run, True)
