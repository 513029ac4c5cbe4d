"""Compilation, packing and simulation, on fake devices."""

from itertools import combinations

import numpy as np
import pytest
from qiskit_ibm_runtime import Sampler
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits
from qkcore_ibm.backend import RuntimeBackend
from qkcore_ibm.compiler import compile_template
from qkcore_ibm.devices import open_device
from qkcore_ibm.routing import route
from qkcore_ibm.sampling import tallies

import qkcore as qk
from qkcore.backend import Op, Template, Workspace
from qkcore.errors import InputError
from qkcore.execution.counts import distribution_means
from qkcore.kernels.circuits import calibration, inversion_test
from qkcore.testing import parametrize_with_checks, reference

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.3)
X = np.random.default_rng(0).uniform(size=(5, 3))
GATES = RuntimeBackend("fake_manila").capabilities.gates
COIN = Template(1, (Op("ry", (0,), 0),), 1, (0,))


def kernel(options=(), **settings):
    options = {"device": "fake_manila", **dict(options)}
    return qk.FidelityKernel(ZZ, backend="qiskit.ibm", backend_options=options, psd="none", **settings)


def compiled(experiment, device="fake_manila", layout=None, pack=False):
    return compile_template(experiment.program(GATES).template, open_device(device), layout, pack)


def random_template(rng, n, split=None):
    """Gates on any pairs, which read columns 0 and 1 before `split` and 2 and 3 after."""
    ops = []
    for i in range(24):
        name, qubits = rng.choice(["ry", "rz", "rx", "h", "cx", "cx", "cz"]), rng.permutation(n).tolist()
        column = int(rng.integers(4) if split is None else rng.integers(2) + 2 * (i >= split))
        ops.append(Op(str(name), tuple(qubits[: 1 + (name[0] == "c")]), column if name[0] == "r" else None))
    return Template(n, tuple(ops), 4, tuple(rng.permutation(n).tolist()))


@parametrize_with_checks("qiskit.ibm", device="fake_manila", circuits_per_job=30)
def test_conformance(check):
    check()


@pytest.mark.parametrize("pinned", [False, True])
def test_routing_keeps_the_distribution(pinned, rng):
    line = ((0, 1), (1, 2), (2, 3), (3, 4))
    for _ in range(10):
        template, angles = random_template(rng, 5), rng.normal(size=(1, 4))
        routed = route(template, line, pinned)
        assert all(len(op.qubits) == 1 or tuple(sorted(op.qubits)) in line for op in routed.ops)
        assert np.allclose(reference.distributions(routed, angles), reference.distributions(template, angles))


def test_exact_values_are_what_the_vendor_samples_on_the_whole_device(rng):
    template, angles, shots = random_template(rng, 3), rng.normal(size=(2, 4)), 200_000
    device, backend = open_device("fake_manila"), RuntimeBackend("fake_manila")
    whole = compile_template(template, device, None, False)
    sampler = Sampler(device.backend, {"simulator": {"seed_simulator": 0}})
    theirs = tallies(sampler.run([(whole.circuit, angles[:, whole.columns])], shots=shots).result())
    exact = backend.probabilities(template, angles)
    assert abs(exact - reference.distributions(template, angles)).max() > 0.02
    for counts in (theirs, backend.sample(template, angles, shots, np.array([1, 2]))):
        found = np.array([[tally.get(f"{i:03b}", 0) for i in range(8)] for tally in counts]) / shots
        assert (abs(found - exact) < 5 * np.sqrt(exact * (1 - exact) / shots)).all()


@pytest.mark.parametrize("split", [12, None])
def test_all_pairs_at_once_equal_each_pair_alone(split, rng):
    backend, observable = RuntimeBackend("fake_manila"), ((0, (0.5, 0, 0, 0.5)), (2, (0.1, 0, 0, -0.9)))
    for _ in range(3):
        template, left, right = random_template(rng, 3, split), *rng.normal(size=(2, 3, 2))
        plain = backend.probabilities(template, np.array([[*a, *b] for a in left for b in right]))
        found = backend.pair_expectations(template, left, right, observable, Workspace(20_000))
        assert np.allclose(found.ravel(), distribution_means(plain, template.measured, [observable]).ravel())


def test_counts_depend_on_their_own_seed_alone():
    backend, angles = RuntimeBackend("fake_manila"), np.ones((2, 1))
    first, second = backend.sample(COIN, angles, 10_000, np.array([5, 6]))
    assert first != second
    assert backend.sample(COIN, angles[:1], 10_000, np.array([6])) == [second]


def test_a_fake_device_is_free_and_its_diagonal_is_measured():
    result = kernel(shots=1000, seed=0).evaluate(X[[0, 0, 1]])
    assert 0.5 < result.raw[0, 0] == result.raw[0, 1] == result.raw[1, 1] < 0.95
    assert "fake_manila" in result.provenance["backend_noise"]


@pytest.mark.parametrize("device", ["fake_manila", "fake_torino", "fake_sherbrooke", "fake_almaden"])
def test_the_overlap_circuit_is_valid_and_its_halves_do_not_cancel(device):
    circuit = qk.Circuit(
        2, [qk.Gate("ry", [0], "x[0]"), qk.Gate("cry", [0, 1], "x[1]"), qk.Gate("cx", [1, 0])]
    )
    for fold in (1, 3):
        found = compiled(inversion_test(circuit, None, fold), device).circuit
        validate_isa_circuits([found], open_device(device).backend.target)
        assert sum(len(step.qubits) == 2 and step.name != "barrier" for step in found.data) == 6 * fold


def test_folds_and_their_calibrations_are_read_on_the_same_qubits():
    experiments = [inversion_test(ZZ.circuit(5), None, fold) for fold in (1, 3, 5)]
    experiments += [calibration(experiment, None, 1) for experiment in experiments]
    parts = [compiled(experiment).parts[0] for experiment in experiments]
    (read,) = {tuple(part.region.qubits[q] for q in part.measured) for part in parts}
    assert read != parts[0].region.qubits


def test_readout_mitigation_removes_the_readout_error_of_the_layout():
    rows, fm = [[0.3, 2.0], [1.0, 0.2]], qk.maps.Angle()
    plain = kernel({"layout": [2, 0]}).set_params(feature_map=fm)
    result, exact = plain.evaluate(rows), qk.FidelityKernel(fm)(rows)
    assert "[[2, 0]]" in str(result.provenance)
    assert abs(result.raw - exact).max() > 0.1
    assert abs(plain.set_params(mitigation="readout")(rows) - exact).max() < 0.005


@pytest.mark.parametrize("device", ["fake_torino", "fake_sherbrooke"])
def test_at_least_eight_pairs_are_packed_on_regions_that_no_coupler_joins(device):
    regions = [
        p.region.qubits for p in compiled(inversion_test(ZZ.circuit(4), None, 1), device, pack=True).parts
    ]
    coupling = open_device(device).backend.target.build_coupling_map()
    assert len(regions) >= 8
    assert min(coupling.distance(a, b) for r, s in combinations(regions, 2) for a in r for b in s) >= 2
    assert kernel({"device": device, "pack": True}, shots=10).plan(np.eye(4)).circuits == 1


def test_each_packed_row_has_the_noise_of_its_region():
    packed, angles = RuntimeBackend("fake_torino", pack=3), np.arange(5.0)[:, None]
    found = packed.probabilities(COIN, angles)
    for row, part in enumerate(compile_template(COIN, open_device("fake_torino"), None, 3).parts * 2):
        alone = RuntimeBackend("fake_torino", layout=part.region.qubits)
        assert row == 5 or np.allclose(found[row], alone.probabilities(COIN, angles[[row]]))


def test_twirling_and_decoupling_run_offline():
    twirled = kernel({"twirling": True, "dynamical_decoupling": True}, shots=2000, seed=0)
    rows = X[:1, :2], X[1:2, :2]
    assert twirled.plan(*rows).route == "sample"
    assert abs(twirled(*rows) - kernel()(*rows)).max() < 0.08


def test_only_what_changes_outcomes_is_in_the_identity():
    plain = RuntimeBackend("ibm_fez").identity()
    assert RuntimeBackend("IBM_fez", batch=True, account="a", max_execution_time=9).identity() == plain
    for change in ({"layout": [1]}, {"pack": True}, {"twirling": True}, {"dynamical_decoupling": "XY4"}):
        assert RuntimeBackend("ibm_fez", **change).identity() != plain


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": None}, "needs a device"),
        ({"device": "fake_torin"}, "Did you mean 'fake_torino'"),
        ({"device": "fake_armonk"}, "needs 3 qubits"),
        ({"layout": [0, 1]}, "layout lists 2"),
        ({"layout": [0, 1, 1]}, "distinct"),
        ({"layout": [0, 1, 7]}, "no working qubit 7"),
        ({"layout": [0, 1, 4]}, "couplers"),
        ({"layout": [0, 1, 2], "pack": True}, "cannot be combined"),
        ({"pack": 2}, "room for 1"),
        ({"twirling": "yes"}, "Unknown twirling"),
        ({"max_execution_time": 10**6}, "past the limit"),
        ({"circuits_per_job": 10**6}, "circuits_per_job"),
    ],
)
def test_a_plan_refuses_what_cannot_run(options, message):
    with pytest.raises(InputError, match=message):
        kernel(options, shots=10).plan(X)
