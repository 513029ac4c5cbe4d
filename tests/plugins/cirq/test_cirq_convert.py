import cirq
import numpy as np
import pytest
import sympy
from reference import random_circuit, unitary

import qkcore as qk
from qkcore.errors import InputError, TooLargeError

A, B, C, D = QUBITS = cirq.LineQubit.range(4)
X0, X1 = sympy.symbols("x0 x1")
ROW = [0.7, -2.3]
GATES = [
    cirq.H, cirq.I, cirq.S**-1, cirq.X**0.5, cirq.Y**0.3, cirq.rx(np.pi), cirq.rz(X0 * X1), cirq.X**X0,
    cirq.Z ** sympy.sin(X1), cirq.ZPowGate(exponent=X0, global_shift=0.2), cirq.H**X0, cirq.H**0.3,
    cirq.PhasedXPowGate(phase_exponent=X0, exponent=X1),
    cirq.PhasedXZGate(x_exponent=0.2, z_exponent=0.7, axis_phase_exponent=0.4),
    cirq.MatrixGate(cirq.testing.random_unitary(2, random_state=1)),
    cirq.MatrixGate(cirq.testing.random_unitary(4, random_state=2)),
    cirq.CZ**X0, cirq.CNOT**X1, cirq.SWAP**X0, cirq.ISWAP**X0, cirq.ISWAP, cirq.YY**X0, cirq.ms(0.3),
    cirq.ZZ**X1, cirq.FSimGate(X0, X1), cirq.givens(X0), cirq.CCZ**X0, cirq.CCX**0.5, cirq.CSWAP,
    cirq.QuantumFourierTransformGate(3), cirq.DensePauliString("XY", coefficient=1j),
    cirq.PauliStringPhasorGate(cirq.DensePauliString("XZY"), exponent_neg=X0),
    cirq.GlobalPhaseGate(1j), cirq.ry(X0).controlled(2, control_values=[0, (0, 1)]),
]  # fmt: skip


def assert_same(native, circuit, row):
    values = {f"x{i}": value for i, value in enumerate(row)}
    expected = cirq.resolve_parameters(native, values).unitary(sorted(native.all_qubits()))
    cirq.testing.assert_allclose_up_to_global_phase(unitary(circuit, row), expected, atol=1e-10, rtol=0)


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: type(gate).__name__)
def test_gates_import_alone_and_under_a_control(gate):
    op = gate.on(*[C, A, D][: cirq.num_qubits(gate)])
    for variant in (op, cirq.ControlledOperation([B], op), cirq.ControlledOperation([B], op, [0])):
        native = cirq.Circuit(cirq.I.on_each(QUBITS), variant)
        assert_same(native, qk.from_native(native), ROW)


def test_export_and_round_trip(rng):
    circuit, row = qk.Circuit(5, random_circuit(rng, 4, 150)), rng.normal(size=3)
    native = qk.to_native(circuit, "cirq")
    assert_same(native, circuit, row)
    assert_same(native, qk.from_native(native), row)


def test_x10_is_feature_10():
    names = [*(f"x{i}" for i in range(12)), "w"]
    circuit = qk.from_native(cirq.Circuit(cirq.ry(sympy.Symbol(name))(A) for name in names))
    assert list(map(str, circuit.angles)) == [*(f"x[{i}]" for i in range(12)), "t[0]"]


def test_subcircuits_tags_and_final_measurements():
    layer = cirq.CircuitOperation(cirq.FrozenCircuit(cirq.rx(X0)(A).with_tags("t"), cirq.CZ(A, B), cirq.T(A)))
    native = cirq.Circuit(layer.repeat(2), layer.with_params({X0: X1}).with_qubits(B, A).repeat(-2))
    assert_same(native, qk.from_native((native + cirq.measure(A, B)).freeze()), ROW)


def test_qubits_are_sorted_unless_an_order_is_given():
    low, high = cirq.GridQubit(0, 5), cirq.GridQubit(3, 1)
    native = cirq.Circuit(cirq.CNOT(high, low))
    assert qk.from_native(native).gates[0].qubits == (1, 0)
    assert qk.from_native(native, qubit_order=[high, A, low]).gates[0].qubits == (0, 2)
    with pytest.raises(InputError, match="each qubit"):
        qk.from_native(native, qubit_order=[high])


@pytest.mark.parametrize(
    ("ops", "message"),
    [
        (cirq.depolarize(0.1)(A), "DepolarizingChannel"),
        (cirq.reset(A), "ResetChannel"),
        ([cirq.measure(A), cirq.X(A)], "mid-circuit measurement"),
        ([cirq.measure(A, key="m"), cirq.X(B).with_classical_controls("m")], "ClassicallyControlled"),
        (cirq.rx(sympy.floor(X0))(A), "floor"),
        (cirq.XPowGate(dimension=3)(cirq.LineQid(0, 3)), "qudits"),
        ([], "no qubits"),
    ],
)
def test_refusals_name_the_cause(ops, message):
    with pytest.raises(InputError, match=message):
        qk.from_native(cirq.Circuit(ops))


def test_a_huge_repetition_is_refused():
    with pytest.raises(TooLargeError):
        qk.from_native(cirq.Circuit(cirq.CircuitOperation(cirq.FrozenCircuit(cirq.X(A)), repetitions=10**9)))
