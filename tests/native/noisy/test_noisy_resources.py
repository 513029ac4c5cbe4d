"""Memory, progress, and the structure that keeps wide noisy circuits small."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import qkcore as qk
from qkcore.backend import Channel, Template, Workspace, pauli_observable
from qkcore.errors import TooLargeError, UnsupportedError
from qkcore.kernels.circuits import inversion_test, swap_test
from qkcore.native import NativeBackend
from qkcore.native.noisy.halves import halves

NOISE = qk.NoiseModel(1e-3, 1e-2, amplitude_damping=5e-3, readout=(0.01, 0.03))
BACKEND = NativeBackend()


def circuit_of(test, n_qubits, entanglement="full", fold=1):
    experiment = test(qk.maps.ZZ(entanglement=entanglement).circuit(n_qubits), NOISE, fold)
    return experiment.program(None).template, experiment.observables_with_readout[0]


@pytest.mark.parametrize("method", ["pair_expectations", "expectations"])
def test_working_memory_stays_within_the_budget(rng, method):
    template, observable = circuit_of(inversion_test, 6)
    if method == "expectations":
        strings = [pauli_observable("I" * q + "Z") for q in range(6)]
        arguments = rng.normal(size=(60, template.n_columns)), strings
    else:
        arguments = *rng.normal(size=(2, 60, template.n_columns // 2)), observable

    def run(budget):
        shares = []
        tracemalloc.start()
        try:
            result = getattr(BACKEND, method)(template, *arguments, Workspace(budget, shares.append))
            assert sum(shares) == pytest.approx(1)
            return result, tracemalloc.get_traced_memory()[1] - result.nbytes
        finally:
            tracemalloc.stop()

    run(2**30)
    (expected, ample), (found, tight) = run(2**30), run(2**20)
    assert tight < 2**20 < ample
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("fold", [1, 5])
@pytest.mark.parametrize("test", [inversion_test, swap_test])
def test_both_tests_split_into_halves_as_wide_as_one_register(test, fold):
    template, observable = circuit_of(test, 5, fold=fold)
    for columns in np.split(np.arange(template.n_columns), 2):
        assert halves(template, observable, frozenset(columns.tolist())).size == 4**5
    for method in "pair_expectations", "probabilities":
        footprint = BACKEND.footprint(method, template, (9, 9), [observable])
        assert footprint.method == "pauli"
        assert footprint.min_bytes < 8 * 4**9


def test_a_noisy_product_map_is_the_product_of_its_qubits(rng):
    X = rng.uniform(0, 0.1, (4, 100))
    X[:] = np.sort(X, axis=0)  # Each feature alone then orders the rows as they all do.
    kernel = qk.FidelityKernel(qk.maps.Z(), noise=NOISE, psd="none")
    np.testing.assert_allclose(kernel(X), np.prod([kernel(x[:, None]) for x in X.T], axis=0), rtol=1e-11)


def test_a_wide_noisy_chain_equals_its_unconnected_halves(rng):
    gates = qk.maps.ZZ(entanglement="linear").circuit(20).gates
    X, link = rng.uniform(0, 0.05, (3, 20)), (9, 10)
    noise = qk.NoiseModel(rules=[{"qubits": [0, 5, 19], "amplitude_damping": 0.01}])
    apart = [gate for gate in gates if gate.qubits != link]
    joined = [qk.Gate("cx", link), *apart]  # It acts on 00, and is noiseless.
    kernel = qk.FidelityKernel(qk.Circuit(20, joined), noise=noise, psd="none")
    expected = qk.FidelityKernel(qk.Circuit(20, apart), noise=noise, psd="none")(X)
    assert expected.min() > 0.01
    np.testing.assert_allclose(kernel(X), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("n_qubits", [16, 30])
@pytest.mark.parametrize("kind", [qk.FidelityKernel, qk.ProjectedKernel])
def test_a_circuit_too_wide_is_refused(kind, n_qubits):
    with pytest.raises(TooLargeError, match="noisy qubits"):
        kind(qk.maps.ZZ(), noise=NOISE).plan(np.zeros((2, n_qubits)))


def test_what_it_cannot_do_is_refused_in_the_footprint():
    with pytest.raises(UnsupportedError, match="no statevector"):
        BACKEND.footprint("statevectors", circuit_of(inversion_test, 2)[0], (1,))
    wide = Template(3, (Channel.of("kraus", (0, 1, 2), np.eye(8)[None]),), 0, (0,))
    with pytest.raises(UnsupportedError, match="one or two qubits"):
        BACKEND.footprint("probabilities", wide, (1,))


def test_noise_needs_no_compiler():
    code = (
        "import sys, numpy, qkcore as qk;"
        "qk.FidelityKernel(qk.maps.ZZ(), noise=qk.NoiseModel(0.01), psd='none')(numpy.eye(4));"
        "sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
