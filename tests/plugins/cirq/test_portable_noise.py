"""The core's noise through the public kernels, on Cirq and on Braket."""

import numpy as np
import pytest
from backends import Exact
from reference import random_circuit

import qkcore as qk
from qkcore.noise import NoiseRule

SHIFT = np.roll(np.eye(4), 1, axis=0)
EVERY_CHANNEL = qk.NoiseModel(
    depolarizing_1q=0.002,
    depolarizing_2q=0.01,
    amplitude_damping=0.003,
    phase_damping=0.004,
    bit_flip=0.001,
    phase_flip=0.002,
    t1=900,
    t2=700,
    time_1q=1,
    time_2q=3,
    over_rotation=0.01,
    readout=(0.01, 0.03),
    rules=[NoiseRule(["cx"], kraus=[0.99**0.5 * np.eye(4), 0.1j * SHIFT])],
)
EXTREME = qk.NoiseModel(depolarizing_2q=1, amplitude_damping=1e-9, rules=[NoiseRule(["cx"], [0], bit_flip=1)])

pytestmark = pytest.mark.parametrize("backend", ["cirq", "braket.local"])


def measure(kind, circuit, rows, **options):
    if kind == "projected":
        return qk.ProjectedKernel(circuit, observables=["XY", "ZI", "IY"], **options).features(rows)
    return qk.FidelityKernel(circuit, test=kind, **options)(rows[:1], rows)


@pytest.mark.parametrize("noise", [EVERY_CHANNEL, EXTREME], ids=["every", "extreme"])
@pytest.mark.parametrize("kind", ["inversion", "swap", "projected"])
def test_exact_values_match_the_reference(rng, backend, kind, noise):
    circuit = random_circuit(rng, 2, 4 if kind == "swap" else 20) + qk.Circuit(
        2, [qk.Gate("cry", [1, 0], "x[0]")]
    )
    rows = rng.normal(size=(2, 3))
    found, expected = (measure(kind, circuit, rows, backend=b, noise=noise) for b in (backend, Exact()))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("noise", [None, EVERY_CHANNEL], ids=["ideal", "noisy"])
@pytest.mark.parametrize("sampling", ["core", "backend"])
@pytest.mark.parametrize("kind", ["inversion", "swap", "projected"])
def test_shots_scatter_around_the_exact_values_and_repeat(rng, backend, kind, sampling, noise):
    circuit = qk.Circuit(2, [qk.Gate("rx", 0, "x[0]"), qk.Gate("cx", [0, 1]), qk.Gate("rx", 1, "x[1]")])
    rows, options = rng.normal(size=(2, 2)), {"backend": backend, "noise": noise}
    exact = measure(kind, circuit, rows, **options)
    first, again = (
        measure(kind, circuit, rows, shots=5000, sampling=sampling, seed=1, **options) for _ in "12"
    )
    assert 1e-6 < abs(first - exact).max() < 0.06
    np.testing.assert_array_equal(first, again)
