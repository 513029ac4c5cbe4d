"""The diagnostics that read a map and not a matrix, and the ad hoc data."""

from itertools import product

import numpy as np
import pennylane as qml
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Pauli, Statevector
from reference import fidelities, random_placements, states
from scipy.stats import unitary_group

import qkcore as qk
from qkcore import diagnostics as dg
from qkcore.circuit import GATES
from qkcore.circuit.gates import pauli_matrix


def test_frequencies_match_pennylane():
    @qml.qnode(qml.device("default.qubit"))
    def circuit(x):
        qml.RX(0.4 * x[0] + x[1], 0)
        qml.CRY(1.5 * x[0], [0, 1])
        qml.IsingZZ(2 * x[1] - 1, [0, 1])
        qml.ControlledPhaseShift(x[1] / 4, [0, 1])
        return qml.expval(qml.Z(0))

    theirs = qml.fourier.qnode_spectrum(circuit)(qml.numpy.array([0.1, 0.2]))["x"]
    angles = {"cry": "1.5 * x[0]", "rzz": "2 * x[1] - 1", "cp": "x[1] / 4"}
    gates = [qk.Gate("rx", [0], "0.4 * x[0] + x[1]"), *(qk.Gate(g, [0, 1], a) for g, a in angles.items())]
    for ours in dg.fourier_frequencies(qk.Circuit(2, gates)):
        assert ours.values == pytest.approx([w for w in theirs[ours.feature,] if w >= 0])
        assert (ours.highest, ours.note) == (pytest.approx(ours.values[-1]), "")


@pytest.mark.parametrize("seed", range(4))
def test_the_frequencies_fit_a_random_circuit_exactly(seed):
    rng = np.random.default_rng(seed)
    forms = ["x[0]", "-2 * x[0] + sin(x[1])", "x[0] * x[1]", "x[1] ** 2", "0.7"]
    gates = [qk.Gate("ry", [q], "x[0] + x[1]") for q in range(3)] + [
        qk.Gate(name, qubits, rng.choice(forms) if GATES[name].has_angle else None)
        for name, qubits in random_placements(rng, 3, 14, GATES)
    ]
    circuit, sweep = qk.Circuit(3, gates), np.linspace(0, 8 * np.pi, 200)
    values = dg.fourier_frequencies(circuit, at=[0, 0.5])[0].values
    curve = fidelities(circuit, [[v, 0.5] for v in sweep], [[1, 1]])[:, 0]
    waves = np.exp(1j * np.outer(sweep, np.append(values, -values[1:])))
    assert waves.shape[1] < 120
    assert waves @ np.linalg.lstsq(waves, curve)[0] == pytest.approx(curve, abs=1e-9)


def test_frequencies_of_built_in_maps():
    assert dg.fourier_frequencies(qk.maps.Z(reps=3, bandwidth=0.1), 2)[1].values == pytest.approx(
        [0, 0.2, 0.4, 0.6]
    )
    trained = qk.FidelityKernel(qk.Circuit(1, [qk.Gate("ry", [0], "t[0] * x[1]")]), parameters=[-3])
    assert [f.values.tolist() for f in dg.fourier_frequencies(trained, 2)] == [[0], [0, 3]]
    fixed = dg.fourier_frequencies(qk.maps.ZZ(reps=1), at=[0, np.pi - 2])[0]
    assert fixed.values == pytest.approx([0, 2, 4, 6])
    assert "given row only" in fixed.note


def test_frequencies_that_cannot_be_listed_say_why(rng):
    for feature_map, words in [
        (qk.maps.Nonlinear(), "not linear in x[0]"),
        (qk.maps.IQP(n_qubits=3), "not linear in x[0]"),  # The feature meets its own copy.
        (qk.maps.ZZ(), "depend on other features"),
    ]:
        found = dg.fourier_frequencies(feature_map, 2)[0]
        assert (found.values, found.highest, words in found.note) == (None, None, True)
    row = rng.random(14)
    many = dg.fourier_frequencies(qk.maps.ZZ(), at=row)[0]
    assert (many.values, many.highest) == (None, pytest.approx(4 * (1 + (np.pi - row[1:]).sum())))


def test_minimum_accuracy_matches_a_plain_search(rng):
    feature_map, X = qk.maps.Nonlinear(), rng.uniform(-1, 1, (30, 2))
    y = np.where(X[:, 0] + X[:, 1] ** 2 + rng.normal(0, 0.3, 30) > 0.3, "yes", "no")
    psi = states(feature_map.circuit(2), X)
    means = {
        "".join(p): np.einsum("ri,ij,rj->r", psi.conj(), pauli_matrix(p), psi).real.round(10)
        for p in product("IXYZ", repeat=2)
    }

    def score(values, threshold):
        return 0.5 + abs(np.mean((values > threshold) == (y == "yes")) - 0.5)

    found = dg.minimum_accuracy(feature_map, X, y)
    assert found.accuracy == pytest.approx(max(score(v, cut) for v in means.values() for cut in v))
    assert score(means[found.observable], found.threshold) == pytest.approx(found.accuracy)
    assert dg.minimum_accuracy(qk.FidelityKernel(feature_map), X, y == "no") == found


def test_rounding_errors_do_not_separate_classes(rng):
    circuit = qk.Circuit(1, [qk.Gate("rx", [0], "x[0]"), qk.Gate("h", [0]), qk.Gate("rz", [0], "-x[0]")])
    kernel = qk.ProjectedKernel(circuit, observables=["Z"])
    found = dg.minimum_accuracy(kernel, rng.random((10, 1)), [0, 1, 1, 0, 1, 1, 0, 1, 1, 0])
    assert found == dg.MinimumAccuracy(0.6, "Z", -np.inf)


@pytest.mark.parametrize(("n", "gap"), [(2, 0.3), (3, 0.2)])
def test_ad_hoc_labels_are_those_of_qiskit_states(n, gap):
    X, y = dg.ad_hoc_data(21, n, gap, seed=5)
    V = unitary_group.rvs(2**n, random_state=5)
    for row, label in zip(X, y, strict=True):
        state = Statevector(zz_feature_map(n).assign_parameters(row)).reverse_qargs()
        assert label * state.evolve(V).expectation_value(Pauli("Z" * n)).real > gap
    assert (y.sum(), len(np.unique(X, axis=0)), X.min() > 0, X.max() <= 2 * np.pi) == (1, 21, True, True)
    assert np.array_equal(dg.ad_hoc_data(3000, n, gap, seed=5)[0][:21], X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dg.fourier_frequencies(qk.maps.Z()), "n_features"),
        (lambda: dg.fourier_frequencies(qk.maps.Z(), 3, at=[1, 2]), "2 values"),
        (lambda: dg.fourier_frequencies(np.eye(2), 2), "Pass a feature map"),
        (lambda: dg.minimum_accuracy(qk.maps.Z(), np.eye(3), [0, 1, 2]), "two classes"),
        (lambda: dg.minimum_accuracy(qk.maps.Z(), np.eye(7), np.arange(7) % 2), "at most 6 qubits"),
        (lambda: dg.ad_hoc_data(10, 6, gap=0.9), "Lower the gap"),
        (lambda: dg.ad_hoc_data(10, 2, gap=1), "below 1"),
        (lambda: dg.ad_hoc_data(10, 30), "limit"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(qk.InputError, match=message):
        call()
