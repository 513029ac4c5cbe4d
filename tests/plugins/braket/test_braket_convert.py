import numpy as np
import pytest
from braket.circuits import Circuit, FreeParameter, Gate, Instruction
from braket.circuits.serialization import IRType
from braket.devices import LocalSimulator
from reference import random_circuit, unitary
from scipy.stats import unitary_group

import qkcore as qk
from qkcore.errors import InputError

X0, X1 = FreeParameter("x0"), FreeParameter("x1")
ROW = [0.7, -2.3]
NAMES = {
    0: "H I X Y Z S Si T Ti V Vi CNot Swap ISwap CV CY CZ ECR CCNot CSwap",
    1: "GPhase Rx Ry Rz PhaseShift PSwap XY CPhaseShift CPhaseShift00 CPhaseShift01 CPhaseShift10 "
    "XX YY ZZ GPi GPi2",
    2: "PRx",
    3: "U MS",
}
GATES = [
    getattr(Gate, name)(*[X0, X0 * X1, 1 - X1][:n]) for n, names in NAMES.items() for name in names.split()
]


def assert_parallel(found, expected):
    overlap = np.vdot(found, expected)
    np.testing.assert_allclose(found * overlap / abs(overlap), expected, atol=1e-10)


def assert_imports(native):
    bound = native.make_bound_circuit(dict(zip(["x0", "x1"], ROW, strict=True)))
    for source in (native, native.to_ir(IRType.OPENQASM).source):
        assert_parallel(unitary(qk.from_native(source), ROW), bound.to_unitary())


def under_control(matrix, bit):
    return np.kron(np.diag([1 - bit, bit]), matrix) + np.kron(np.diag([bit, 1 - bit]), np.eye(len(matrix)))


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: gate.name)
def test_every_gate_imports_as_an_object_and_as_text(gate):
    assert_imports(Circuit().i(range(3)).add(Instruction(gate, [2, 0, 1][: gate.qubit_count])))


@pytest.mark.parametrize(
    "gate", [*GATES, Gate.Unitary(unitary_group.rvs(2, random_state=0))], ids=lambda g: g.name
)
def test_controls_and_whole_powers_keep_the_phase(gate):
    bound = gate.bind_values(x0=ROW[0], x1=ROW[1]) if hasattr(gate, "bind_values") else gate
    targets = range(1, 1 + gate.qubit_count)
    for bit, power in [(1, 1), (0, -2)]:
        native = Circuit().i(0).add(Instruction(gate, targets, control=0, control_state=[bit], power=power))
        expected = under_control(np.linalg.matrix_power(bound.to_matrix(), power), bit)
        assert_parallel(unitary(qk.from_native(native), ROW), expected)


def test_export_runs_on_braket_and_comes_back(rng):
    circuit = qk.Circuit(
        4, [*random_circuit(rng, 3, 120), qk.Gate("ry", 0, "abs(x[0] - 9) + arctan(x[1]) ** 2")]
    )
    native, row = qk.to_native(circuit, "braket"), rng.normal(size=3)
    inputs = {f"x{i}": value for i, value in enumerate(row.tolist())}
    state = LocalSimulator().run(native.copy().state_vector(), inputs=inputs).result().values[0]
    assert_parallel(state, unitary(circuit, row)[:, 0])
    assert_parallel(unitary(qk.from_native(native), row), unitary(circuit, row))


def test_x10_is_feature_10_and_unused_qubits_are_squeezed_out():
    native = Circuit([Instruction(Gate.Ry(FreeParameter(f"x{i}")), 3 * (i % 2)) for i in range(12)])
    circuit = qk.from_native(Circuit().add_verbatim_box(native).measure([0, 3]))
    assert circuit == qk.Circuit(2, [qk.Gate("ry", i % 2, f"x[{i}]") for i in range(12)])


@pytest.mark.parametrize(
    ("native", "message"),
    [
        (Circuit().h(0).bit_flip(0, 0.1), "BitFlip"),
        (Circuit().unitary([0, 1], np.eye(4)), "Unitary"),
        (Circuit().rx(0, X0, power=0.5), "Rx to the power 0.5"),
        (Circuit(), "no qubits"),
    ],
)
def test_refusals_name_the_cause(native, message):
    with pytest.raises(InputError, match=message):
        qk.from_native(native)


def test_a_function_that_braket_lacks_is_refused():
    with pytest.raises(InputError, match="Braket has no tanh"):
        qk.to_native(qk.Circuit(1, [qk.Gate("rx", 0, "tanh(x[0])")]), "braket")
