import math

import numpy as np
import pennylane as qml
import pytest
from reference import random_circuit, unitary

import qkcore as qk
from qkcore.errors import InputError


def assert_same(function, circuit, *arguments, wires=None):
    expected = qml.matrix(function, wire_order=wires or range(circuit.n_qubits))(*arguments)
    found = unitary(circuit, *map(np.ravel, arguments))
    phase = np.vdot(found, expected) / len(found)
    np.testing.assert_allclose(found * phase, expected, atol=1e-10, rtol=0)


def test_round_trip_over_the_gate_set(rng):
    circuit = qk.Circuit(5, [*random_circuit(rng, 4, 200), qk.Gate("rx", 0, "t[1] * sqrt(abs(x[0]))")])
    function, x, t = qk.to_native(circuit, "pennylane"), rng.normal(size=3), rng.normal(size=2)
    assert_same(function, circuit, x, t)
    assert qk.from_native(function).n_qubits == 5
    assert_same(function, qk.from_native(function), x, t)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: qml.AngleEmbedding(np.pi * np.sin(x), range(3), rotation="Y"),
        lambda x: qml.AngleEmbedding(qml.math.tanh(x) ** 2, range(3)),
        lambda x: qml.adjoint(qml.IQPEmbedding)(x, range(3), n_repeats=2),
        lambda x: qml.Rot(np.cos(x[0]), qml.math.sin(x[1]), np.float64(2) / x[-1], 2),
        lambda x: qml.RX(qml.numpy.exp(x @ np.arange(3)) + qml.numpy.array(0.3) * x[0], 1),
        lambda x: qml.U3(*x, 0),
        lambda x: qml.CRot(*x, [2, 0]),
        lambda x: qml.IsingXY(np.arctan2(x[0], x[1]), [0, 1]),
        lambda x: qml.PauliRot(x[2], "YIX", [2, 1, 0]),
        lambda x: qml.ctrl(qml.RY(x[0], 2), 0, control_values=0),
        lambda x: qml.ctrl(qml.RY(x[0], 2), [0, 1], control_values=[1, 0]),
        lambda x: qml.ctrl(qml.IsingZZ(x[0], [1, 2]), 0),
        lambda x: qml.ctrl(qml.GlobalPhase(x[0]), 1),
        lambda x: qml.QubitUnitary(qml.Rot.compute_matrix(1, 2, 3), 0),
    ],
)
def test_templates_and_composite_gates(rng, function):
    def recorded(x):
        function(x)

    assert_same(recorded, qk.from_native(function, n_features=3), rng.normal(size=3))


def test_a_qnode_with_labelled_wires_and_shaped_parameters(rng):
    @qml.qnode(qml.device("default.qubit", wires=["b", "idle", "a"]))
    def qnode(x, weights):
        qml.RY(x[11], "a")
        qml.StronglyEntanglingLayers(weights, ["a", "b"])
        return qml.probs()

    circuit = qk.from_native(qnode, n_parameters=(2, 2, 3))
    assert (circuit.n_qubits, circuit.n_features, circuit.n_parameters) == (3, 12, 12)
    assert_same(
        qnode.func, circuit, rng.normal(size=12), rng.normal(size=(2, 2, 3)), wires=["b", "idle", "a"]
    )


@pytest.mark.parametrize(
    ("function", "n_features", "message"),
    [
        (lambda x: qml.AngleEmbedding(x, range(2)), None, "n_features"),
        (lambda x: qml.RX(x[0], 0) if x[0] == 0 else qml.X(0), None, "branch"),
        (lambda x: qml.RX(x[0], 0) if x[0] else qml.X(0), None, "branch"),
        (lambda x: qml.RX(math.sin(x[0]), 0), None, "math.sin"),
        (lambda x: qml.AmplitudeEmbedding(x, [0], normalize=True), 2, "AmplitudeEmbedding"),
        (lambda x: qml.BitFlip(0.1, 0), None, "BitFlip"),
        (lambda x: [qml.RX(x[0], 0), qml.cond(qml.measure(0), qml.X)(1)], None, "MidMeasure"),
        (lambda x: x[0], None, "no PennyLane operation"),
    ],
)
def test_refused_by_name(function, n_features, message):
    with pytest.raises(InputError, match=message):
        qk.from_native(function, n_features=n_features)
