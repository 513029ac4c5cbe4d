import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter, ParameterVector, library
from qiskit.quantum_info import Operator, SparsePauliOp, random_clifford, random_unitary
from reference import random_circuit, unitary

import qkcore as qk
from qkcore.circuit.expr import FUNCTIONS
from qkcore.errors import InputError


def assert_same(native, circuit, row):
    assert Operator(native.assign_parameters(row)).reverse_qargs().equiv(unitary(circuit, row), 0, 1e-10)


def built(*steps, n_qubits=3):
    native = QuantumCircuit(n_qubits, 1)
    for step in steps:
        native.append(*step)
    return native


def test_round_trip_over_the_gate_set(rng):
    circuit, row = random_circuit(rng, 4, 200), rng.normal(size=3)
    native = qk.to_native(circuit, "qiskit")
    assert_same(native, circuit, row)
    assert_same(native, qk.from_native(native), row)


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - {"arctan2"}))
def test_functions_of_angles(name):
    circuit = qk.Circuit(1, [qk.Gate("rx", 0, f"1 / (3 - {name}(x[0])) + 2 ** x[0]")])
    native = qk.to_native(circuit, "qiskit")
    assert_same(native, circuit, [0.4])
    assert_same(native, qk.from_native(native), [0.4])


@pytest.mark.parametrize(
    "native",
    [
        library.zz_feature_map(3, insert_barriers=True),
        library.pauli_feature_map(3, paulis=["Y", "XZ", "ZYX"]),
        library.efficient_su2(3, reps=1),
    ],
)
def test_library_circuits(rng, native):
    circuit = qk.from_native(native.measure_all(inplace=False))
    assert_same(native, circuit, rng.normal(size=native.num_parameters))


def test_nested_controlled_and_look_alike_gates(rng):
    x = ParameterVector("x", 3)
    inner, false_h = QuantumCircuit(1, global_phase=0.3), QuantumCircuit(1, name="h")
    inner.rz(x[0] * x[1], 0)
    false_h.t(0)
    native = built(
        (inner.to_gate().control(1, annotated=False), [2, 0]),
        (false_h.to_gate(), [1]),
        (library.CUGate(*x, x[0] / 2), [1, 2]),
        (library.CRYGate(x[2], ctrl_state=0), [0, 1]),
        (library.SXGate().control(2, annotated=True), [0, 2, 1]),
        (library.XXPlusYYGate(x[1], 0.2), [2, 1]),
        (library.UnitaryGate(random_unitary(4, seed=1)), [1, 0]),
        (random_clifford(2, seed=1), [0, 2]),
        (library.PauliEvolutionGate(SparsePauliOp(["XY", "ZZ"], [0.3, 1]), x[0]), [0, 1]),
    )
    assert_same(native, qk.from_native(native), rng.normal(size=3))


def test_x10_is_feature_10():
    native = built(*((library.RYGate(Parameter(f"x{i}")), [i]) for i in range(12)), n_qubits=12)
    assert [str(angle) for angle in qk.from_native(native).angles] == [f"x[{i}]" for i in range(12)]


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        ([(library.Measure(), [0], [0]), (library.HGate(), [0])], "measure"),
        ([(library.Initialize([0, 1]), [0])], "reset in initialize"),
        ([(Gate("mystery", 1, []), [0])], "mystery"),
        ([(library.PauliEvolutionGate(SparsePauliOp(["X", "Z"]), 1.0), [0])], "PauliEvolution"),
    ],
)
def test_refused_by_name(steps, name):
    with pytest.raises(InputError, match=name):
        qk.from_native(built(*steps))


def test_export_refuses_a_function_that_qiskit_lacks():
    with pytest.raises(InputError, match="arctan2"):
        qk.to_native(qk.Circuit(1, [qk.Gate("rx", 0, np.arctan2(qk.circuit.x[0], 2))]), "qiskit")
