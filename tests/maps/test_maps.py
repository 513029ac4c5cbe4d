from functools import reduce

import numpy as np
import pennylane as qml
import pytest
from qiskit.circuit import library
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from sklearn.base import clone

import qkcore as qk

QISKIT = {
    qk.maps.Z: library.z_feature_map,
    qk.maps.ZZ: library.zz_feature_map,
    qk.maps.Pauli: library.pauli_feature_map,
}


@pytest.mark.parametrize("width", [2, 3, 5])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (qk.maps.Z, {}),
        (qk.maps.Z, {"reps": 3, "alpha": 0.7}),
        (qk.maps.ZZ, {}),
        *((qk.maps.ZZ, {"entanglement": e}) for e in ("linear", "circular", "pairwise")),
        (qk.maps.Pauli, {}),
        (qk.maps.Pauli, {"paulis": ["Y", "XZ", "YX"], "entanglement": "circular"}),
        (qk.maps.Pauli, {"paulis": ["X", "IY", "ZY"], "entanglement": "pairwise", "alpha": 1.3}),
    ],
)
def test_pauli_maps_equal_qiskit_machine_learning(kind, options, width, rng):
    X = rng.uniform(-1, 1, (5, width))
    theirs = FidelityStatevectorKernel(feature_map=QISKIT[kind](width, **options)).evaluate(X)
    np.testing.assert_allclose(qk.FidelityKernel(kind(**options))(X), theirs, atol=1e-10, rtol=0)


@pytest.mark.parametrize("entanglement", ["full", "linear", "circular"])
@pytest.mark.parametrize("width", [3, 5])
def test_heavier_strings_equal_qiskit_machine_learning(entanglement, width, rng):
    X, options = rng.uniform(1, 3, (5, width)), {"paulis": ["XYZ", "ZIY"], "entanglement": entanglement}
    theirs = FidelityStatevectorKernel(feature_map=library.pauli_feature_map(width, **options)).evaluate(X)
    np.testing.assert_allclose(qk.FidelityKernel(qk.maps.Pauli(**options))(X), theirs, atol=1e-10, rtol=0)


def test_an_edge_list_equals_qiskit_machine_learning(rng):
    X, edges = rng.uniform(-1, 1, (5, 4)), [(3, 0), (1, 3)]
    theirs = FidelityStatevectorKernel(
        feature_map=library.zz_feature_map(4, entanglement={1: [(q,) for q in range(4)], 2: edges})
    )
    np.testing.assert_allclose(qk.FidelityKernel(qk.maps.ZZ(2, edges))(X), theirs.evaluate(X), atol=1e-10)


def test_lowered_sizes_are_the_published_ones():
    full, ring, z = (
        fm.circuit(n).lower()
        for fm, n in [(qk.maps.ZZ(1), 14), (qk.maps.ZZ(1, "circular"), 14), (qk.maps.Z(1), 13)]
    )
    assert (len(full), full.depth(), len(ring), len(z), z.depth()) == (301, 77, 70, 26, 2)


@pytest.mark.parametrize(
    "options", [{}, {"rotation": "x"}, {"hadamard": True}, {"rotation": "Z", "hadamard": True}]
)
def test_angle_has_its_closed_form(options, rng):
    X = rng.normal(size=(6, 40))
    expected = np.prod(np.cos(0.2 * (X[:, None] - X) / 2) ** 2, axis=-1)
    np.testing.assert_allclose(
        qk.FidelityKernel(qk.maps.Angle(bandwidth=0.2, **options))(X), expected, atol=1e-12
    )


def pennylane_state(n, gates):
    tape = qml.tape.QuantumScript(gates, [qml.state()])
    return qml.device("default.qubit", wires=n).execute(tape.map_to_standard_wires())


def test_iqp_repeats_features_cyclically(rng):
    X, hadamards = rng.normal(size=(4, 2)), [qml.Hadamard(q) for q in range(3)]
    S = np.array(
        [
            pennylane_state(
                3,
                [
                    *hadamards,
                    *(qml.RZ(v[q], q) for q in range(3)),
                    *(qml.IsingZZ(v[i] * v[j], [i, j]) for i, j in [(0, 1), (0, 2), (1, 2)]),
                    *hadamards,
                ],
            )
            for v in X[:, [0, 1, 0]]
        ]
    )
    z0 = (abs(S) ** 2) @ reduce(np.kron, [[1, -1], [1, 1], [1, 1]])
    fm = qk.maps.IQP(n_qubits=3)
    np.testing.assert_allclose(qk.FidelityKernel(fm)(X), abs(S.conj() @ S.T) ** 2, atol=1e-12)
    np.testing.assert_allclose(qk.ProjectedKernel(fm, observables=["ZII"]).features(X)[:, 0], z0, atol=1e-12)


@pytest.mark.parametrize(
    ("function", "phi"),
    [
        ("jha", lambda a, b: np.pi / ((1 + np.cos(a)) * (1 + np.cos(b)))),
        ("product", lambda a, b: np.pi * a * b),
        ("complement", lambda a, b: np.pi / 2 * (1 - a) * (1 - b)),
        ("gaussian", lambda a, b: np.exp((a - b) ** 2 * np.log(np.pi) / 8)),
        ("secant", lambda a, b: np.pi / (3 * np.cos(a) * np.cos(b))),
        ("cosine", lambda a, b: np.pi * np.cos(a) * np.cos(b)),
        ("x[0] - 2 * x[1]", lambda a, b: a - 2 * b),
    ],
)
def test_nonlinear_equals_pennylane(function, phi, rng):
    X = rng.uniform(-1, 1, (4, 2))
    layers = (
        [qml.H(0), qml.H(1), qml.RX(2 * a, 0), qml.RX(2 * b, 1), qml.IsingZZ(2 * phi(a, b), [0, 1])]
        for a, b in X
    )
    S = np.array([pennylane_state(2, layer * 2) for layer in layers])
    ours = qk.FidelityKernel(qk.maps.Nonlinear(function, rotation="X"))(X)
    np.testing.assert_allclose(ours, abs(S.conj() @ S.T) ** 2, atol=1e-12)


@pytest.mark.parametrize(
    "fm",
    [
        *(qk.maps.Z(), qk.maps.ZZ(), qk.maps.Pauli(), qk.maps.Angle(), qk.maps.IQP(), qk.maps.Nonlinear()),
        qk.maps.Custom(qk.Circuit(1, [qk.Gate("rx", [0], "sin(x[0]) * x[1]")])),
    ],
    ids=repr,
)
def test_bandwidth_multiplies_the_features(fm, rng):
    X, kernel = rng.uniform(size=(4, 2)), qk.FidelityKernel(fm)
    narrow = clone(kernel).set_params(feature_map__bandwidth=0.3)
    np.testing.assert_allclose(narrow(X), kernel(0.3 * X), atol=1e-12)


@pytest.mark.parametrize(
    ("fm", "width", "message"),
    [
        (qk.maps.ZZ(entanglement="circlar"), 3, "Did you mean 'circular'"),
        (qk.maps.ZZ(entanglement=[[0, 3]]), 3, "from 0 to 2"),
        (qk.maps.ZZ(entanglement=[[0, [1]]]), 3, "from 0 to 2"),
        (qk.maps.ZZ(reps=0), 3, "reps"),
        (qk.maps.ZZ(reps=10**9), 3, "limit"),
        (qk.maps.ZZ(), 5000, "gates"),
        (qk.maps.Z(bandwidth=0), 3, "bandwidth"),
        (qk.maps.Pauli(paulis=["ZQ"]), 3, "paulis"),
        (qk.maps.Pauli(paulis=None), 3, "paulis"),
        (qk.maps.Angle("Z"), 3, "every entry would be 1"),
        (qk.maps.IQP(n_qubits=2), 3, "Raise n_qubits"),
        (qk.maps.ZZ(alpha="2"), 2, "alpha must be a finite number"),
        (qk.maps.Nonlinear(alpha=None), 2, "alpha must be a finite number"),
        (qk.maps.Nonlinear("prodcut"), 2, "Did you mean 'product'"),
    ],
)
def test_bad_settings_name_their_fault(fm, width, message):
    with pytest.raises(qk.InputError, match=message):
        fm.circuit(width)


@pytest.mark.parametrize(
    ("fm", "width"),
    [
        (qk.maps.ZZ(), 1400),
        (qk.maps.ZZ(reps=1), 1414),
        (qk.maps.ZZ(reps=1000), 300),
        (qk.maps.Pauli(paulis=["ZZ", "XX"], reps=1), 1200),
        (qk.maps.IQP(n_qubits=1400, reps=2), 3),
        (qk.maps.Nonlinear(), 1400),
        (qk.maps.Covariant(entanglement="full"), 2828),
        (qk.maps.HardwareEfficient(reps=1000), 300),
        (qk.maps.Chebyshev(n_qubits=2, reps=1000), 1000),
    ],
)
def test_too_many_gates_are_refused_before_any_is_built(fm, width, monkeypatch):
    monkeypatch.setattr(qk.Gate, "__init__", None)
    with pytest.raises(qk.TooLargeError, match="1,000,000 gates"):
        fm.circuit(width)


def test_dependency_refuses_too_many_features_before_measuring_them():
    with pytest.raises(qk.TooLargeError, match="1,024"):
        qk.maps.Dependency(measure="kendall").fitted(np.eye(3, 5000))
