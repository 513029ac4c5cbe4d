import dataclasses
import json
from contextlib import suppress

import numpy as np
import pytest
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Operator
from reference import ALL_GATES, random_circuit, unitary
from scipy.linalg import expm

import qkcore as qk
from qkcore.circuit import BASIS, GATES, gate_spec
from qkcore.circuit.gates import pauli_matrix


def assert_equal_up_to_phase(a, b):
    assert abs(np.vdot(a, b)) == pytest.approx(len(a), abs=1e-11)


def alone(name):
    spec = gate_spec(name)
    return qk.Circuit(
        spec.n_qubits, [qk.Gate(name, range(spec.n_qubits), "x[0]" if spec.has_angle else None)]
    )


@pytest.mark.parametrize("name", GATES)
def test_matrices_are_qiskits(name):
    theirs = get_standard_gate_name_mapping()[name]
    theirs = type(theirs)(0.7) if theirs.params else theirs
    np.testing.assert_allclose(unitary(alone(name), [0.7]), Operator(theirs).reverse_qargs().data, atol=1e-14)


def test_pauli_rotations_have_any_weight():
    np.testing.assert_allclose(
        unitary(alone("rxzyx"), [0.7]), expm(-0.35j * pauli_matrix("XZYX")), atol=1e-14
    )


@pytest.mark.parametrize("name", ALL_GATES)
def test_each_gate_lowers_and_inverts(name):
    circuit, matrix = alone(name), unitary(alone(name), [0.7])
    assert set(circuit.lower(BASIS).count_gates()) <= BASIS
    assert_equal_up_to_phase(unitary(circuit.lower(BASIS), [0.7]), matrix)
    assert_equal_up_to_phase(unitary(circuit.inverse(), [0.7]), matrix.conj().T)


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "cy": "sdg1 cx01 s1",
        "cz": "h1 cx01 h1",
        "ch": "ry1 cx01 ry1",
        "swap": "cx01 cx10 cx01",
        "iswap": "s0 s1 h0 cx01 cx10 h1",
        "ecr": "s0 sx1 cx01 x0",
        "cp": "p0 cx01 p1 cx01 p1",
        "crx": "h1 rz1 cx01 rz1 cx01 h1",
        "cry": "ry1 cx01 ry1 cx01",
        "crz": "rz1 cx01 rz1 cx01",
        "rzz": "cx01 rz1 cx01",
        "rxyz": "h0 sx1 cx01 cx12 rz2 cx12 cx01 h0 sxdg1",
        "cswap": "cx21 h2 cx12 tdg2 cx02 t2 cx12 tdg2 cx02 t1 t2 h2 cx01 t0 tdg1 cx01 cx21",
    }.items(),
)
def test_lowerings_are_pinned_because_they_decide_noisy_results(name, expected):
    assert " ".join(g.name + "".join(map(str, g.qubits)) for g in alone(name).lower()) == expected


def test_compose_places_qubits(rng):
    a, b = random_circuit(rng, 3, 10), random_circuit(rng, 2, 10)
    row = rng.normal(size=3)
    expected = np.kron(np.eye(2), unitary(b, row)) @ unitary(a, row)
    np.testing.assert_allclose(unitary(a.compose(b, [1, 2]), row), expected, atol=1e-12)


def test_substitute_binds_parameters():
    circuit = qk.Circuit(1, [qk.Gate("rx", [0], "t[1] * x[0] + t[0]")])
    assert (circuit.n_features, circuit.n_parameters) == (1, 2)
    assert circuit.substitute(t=[1, 2]).gates == (qk.Gate("rx", [0], "2 * x[0] + 1"),)


def test_json_round_trip_is_exact(rng):
    circuit = random_circuit(rng, 4, 200).inverse()
    assert qk.Circuit.from_json(circuit.to_json()) == circuit


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ({"format": "other"}, "not a qkcore circuit"),
        ({"n_qubits": 10**9}, "limit"),
        ({"gates": [{}] * 1_000_001}, "1,000,000 gates"),
        ({"gates": [{"name": "r" + "x" * 10_001, "qubits": [0]}]}, "limit"),
        ({"gates": 3}, "list"),
        ({"gates": [{"name": "h"}]}, "Gate 0"),
        ({"gates": [{"name": "rx", "qubits": [0], "angle": [1]}]}, "finite real"),
        ({"gates": [{"name": "h", "qubits": None}]}, "whole number"),
    ],
)
def test_bad_json_names_its_fault(change, message):
    with pytest.raises(qk.InputError, match=message):
        qk.Circuit.from_json(json.dumps(alone("h").to_dict() | change))


def test_mangled_json_gives_a_circuit_or_is_refused(rng):
    odd = [None, True, -1, 1, 0.5, 10**400, float("nan"), "", "h", "x[0]", [], [[0]], [0, "1"], {"0": 0}]
    text, loaded = random_circuit(rng, 3, 4).to_json(), 0
    for _ in range(600):
        data = json.loads(text)
        part = [data, *data["gates"]][rng.integers(5)]
        part[rng.choice([*part, "angle"])] = odd[rng.integers(len(odd))]
        mangled = json.dumps(data)
        if rng.random() < 0.3:
            cut = rng.integers(len(mangled))
            mangled = mangled[:cut] + mangled[cut + 1 :]
        with suppress(qk.InputError):
            loaded += len(qk.Circuit.from_json(mangled).lower()) > 0
    assert 0 < loaded < 300


@pytest.mark.parametrize("text", ['{"format": ', "[" * 100_000], ids=["cut", "nested"])
def test_broken_json_is_refused(text):
    with pytest.raises(qk.InputError, match="not valid JSON"):
        qk.Circuit.from_json(text)


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        (("swpa", [0, 1]), "Did you mean 'swap'"),
        (("cx", [0, 0]), "2 distinct"),
        (("h", [2]), "out of range"),
        (("h", [-1]), "at least 0"),
        (("rx", [0]), "needs an angle"),
        (("h", [0], 1.0), "takes no angle"),
        (("rx", [0], float("nan")), "finite"),
    ],
)
def test_bad_gates_name_their_fault(gate, message):
    with pytest.raises(qk.InputError, match=message):
        qk.Circuit(2, [qk.Gate(*gate)])


def test_a_bare_gate_is_not_a_gate_list():
    with pytest.raises(qk.InputError, match="list of gates"):
        qk.Circuit(1, qk.Gate("h", 0))


def test_circuits_are_immutable():
    with pytest.raises(dataclasses.FrozenInstanceError):
        alone("h").n_qubits = 2


def test_drawing():
    circuit = qk.Circuit(3, [qk.Gate("h", [0]), qk.Gate("cx", [0, 2]), qk.Gate("rz", [1], "2*x[0]")])
    assert circuit.draw().splitlines() == [
        "q0: ─h──●───────────────",
        "q1: ────│──rz(2 * x[0])─",
        "q2: ────x───────────────",
    ]
