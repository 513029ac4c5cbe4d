import re

import numpy as np
import pytest
from reference import ALL_GATES, random_circuit, unitary
from scipy.linalg import block_diag, fractional_matrix_power

import qkcore as qk
from qkcore.circuit import gate_spec
from qkcore.errors import InputError, TooLargeError
from qkcore.interop.qasm.modifiers import controlled

PROGRAM = """
OPENQASM 3.0;
include "stdgates.inc";
/* Two layers { */
const int n = 3;
const float half = 1.0 / 2;
array[float, 2] weights = {0.25, -1};
input array[float[64], n] x;
input angle gain;
qubit[n] q;
qubit extra;
bit[n] c;
let ends = q[{0, -1}];
gate couple(a, b) u, v { cx u, v; rz((π - a) * (pi - b)) v; cx u, v; }
reset q;
h q;
for int i in [0:n - 2] { couple(x[i], x[i + 1]) q[i], q[(i + 1) % n]; }
for float w in weights { ry(w * gain * sin(x[n / 2]) ** 2) extra; }
barrier q;
cz extra, ends;
float turned = -half * x[0];
box { rx(turned) q[1:2]; }
gphase(x[0]);
c = measure q;
"""


def assert_same(found, expected):
    overlap = np.vdot(found, expected)
    np.testing.assert_allclose(found * overlap / abs(overlap), expected, atol=1e-10)


def read(body, n_qubits=2):
    return qk.from_native(f"input float x0; input float x1; qubit[{n_qubits}] q; {body}")


def test_a_program_with_most_features(tmp_path):
    G = qk.Gate
    expected = [G("h", q) for q in range(3)]
    for i in range(2):
        turn = G("rz", i + 1, f"(pi - x[{i}]) * (pi - x[{i + 1}])")
        expected += [G("cx", [i, i + 1]), turn, G("cx", [i, i + 1])]
    expected += [G("ry", 3, f"{w} * t[0] * sin(x[1]) ** 2") for w in (0.25, -1)]
    expected += [G("cz", [3, 0]), G("cz", [3, 2]), *(G("rx", q, "-0.5 * x[0]") for q in (1, 2))]
    (tmp_path / "map.qasm").write_text(PROGRAM, encoding="utf-8-sig", newline="\r\n")
    assert qk.from_native(PROGRAM) == qk.from_native(tmp_path / "map.qasm") == qk.Circuit(4, expected)


def test_round_trip(rng):
    last = qk.Gate("ry", 0, "-abs(x[0] - 7) ** 2 / 3 + 1e-7 * t[1] - 2 ** -x[1]")
    circuit, row = qk.Circuit(5, [*random_circuit(rng, 4, 120), last]), rng.normal(size=3)
    back = qk.from_native(qk.to_native(circuit, "qasm"))
    assert_same(unitary(back, row, [0, 5]), unitary(circuit, row, [0, 5]))


def test_qiskits_export_means_the_same():
    from qiskit import qasm3
    from qiskit.circuit import ParameterVector, QuantumCircuit, library
    from qiskit.quantum_info import Operator

    x, native = ParameterVector("x", 12), QuantumCircuit(3)
    native.u(x[0], x[1], x[2], 0)
    native.cu(x[3], x[4], x[5], x[6], 0, 1)
    native.rzx(x[7] * x[8], 2, 0)
    native.append(library.U2Gate(x[9], 0.2), [1])
    native.append(library.XXPlusYYGate(x[10], x[11]), [1, 2])
    native.ecr(0, 2)
    native.csx(1, 0)
    native.ccx(2, 1, 0, ctrl_state=1)
    row = np.linspace(-1, 2, 12)
    expected = Operator(native.assign_parameters(row)).reverse_qargs().data
    assert_same(unitary(qk.from_native(qasm3.dumps(native)), row), expected)


@pytest.mark.parametrize("name", ALL_GATES)
def test_a_control_on_any_gate_is_exact(name):
    spec = gate_spec(name)
    gate = qk.Gate(name, range(1, 1 + spec.n_qubits), 7.1 if spec.has_angle else None)
    found = unitary(qk.Circuit(1 + spec.n_qubits, controlled([gate], [0], [1])))
    np.testing.assert_allclose(found, block_diag(np.eye(2**spec.n_qubits), spec.matrix(7.1)), atol=1e-10)


@pytest.mark.parametrize("call", ["x", "y", "z", "h", "tdg", "sx", "rx(5)", "U(1, 2, 3)"])
def test_fractional_powers_are_principal_also_under_a_control(call):
    matrix = unitary(read(f"ctrl @ {call} q[0], q[1];"))
    matrix = matrix[2:, 2:] / matrix[0, 0]
    root = fractional_matrix_power(matrix * np.exp(-1e-13j), 0.3)  # So that −1 has the phase +π.
    found = unitary(read(f"negctrl @ pow(x0) @ {call} q[0], q[1];"), [0.3])
    assert_same(found, block_diag(root, np.eye(2)))


@pytest.mark.parametrize(
    ("body", "plain"),
    [
        ("inv @ U(x0, x1, 1) q[0];", "U(-x0, -1, -x1) q[0];"),
        ("pow(-2) @ iswap q[0], q[1];", "z q[0:1];"),
        ("pow(3) @ crx(x0) q[0], q[1];", "crx(3 * x0) q[0], q[1];"),
        ("pow(0.5) @ cx q[1], q[0];", "cv q[1], q[0];"),
        ("gate g(a) r { gphase(a); } ctrl @ inv @ g(x0) q[1], q[0];", "p(-x0) q[1];"),
        ("negctrl @ ctrl @ x q[2], q[0], q[1];", "x q[2]; ccx q[2], q[0], q[1]; x q[2];"),
        ("gate h r { x r; } h q[0];", "x q[0];"),
        (
            "for int i in [2:-1:1] { rx(i) q[i]; } for uint i in {0} h q[i];",
            "rx(2) q[2]; rx(1) q[1]; h q[0];",
        ),
    ],
)
def test_equivalent_programs(body, plain):
    assert_same(*(unitary(read(text, 3), [0.4, 1.9]) for text in (body, plain)))


def test_many_controls():
    found = unitary(read("ctrl(4) @ x q[0], q[1], q[2], q[3], q[4];", 5))
    assert_same(found, block_diag(np.eye(30), [[0, 1], [1, 0]]))


def test_features_follow_their_numbers():
    text = "".join(f"input float x{i};" for i in range(12)) + "ry(x10) $7; cx $7, $3;"
    assert qk.from_native(text) == qk.Circuit(2, [qk.Gate("ry", 1, "x[10]"), qk.Gate("cx", [1, 0])])
    text = "input array[float, 2, 6] data; qubit q; rx(data[1, 4]) q; rz(data[0][2]) q;"
    assert list(map(str, qk.from_native(text).angles)) == ["x[10]", "x[2]"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("\n\nhh q;", "line 3: Unknown gate 'hh'"),
        ("\nh q[0]\nh q[1];", "unexpected 'h' on line 3"),
        ("bit c = measure q[0]; h q[0];", "mid-circuit measurement"),
        ("h q; reset q[0];", "quantum reset"),
        ("if (true) h q;", "branching statement"),
        ("while (true) { h q; }", "while loop"),
        ("float a = 1; a = 2;", "classical assignment"),
        ("delay[10ns] q;", "delay"),
        ("def f() { }", "subroutine"),
        ("input int k;", "Inputs must be floats"),
        ("input complex[float] k;", "Inputs must be floats"),
        ("\n#pragma braket noise bit_flip(0.1) q[0]\n", "pragma"),
        ("rx(1 / 2 * x0) q;", r"Write 1\.0 / 2"),
        ("rx(floor(x0)) q;", "floor"),
        ("rx(x0 ^ 2) q;", r"\*\*"),
        ("rx(y) q;", "'y' has no value"),
        ("rx(q[0]) q;", "single number"),
        ("h q[2];", "out of range"),
        ("h q[x0];", "constant integer"),
        ("cx q[0];", "takes 0 angle"),
        ("cx q, q;", "one qubit twice"),
        ("qubit[3] r; cx q, r;", "different sizes"),
        ("qubit q;", "declared twice"),
        ("gate g a { } gate g a { }", "defined twice"),
        ("h $0;", "mixes physical"),
        ("pow(0.5) @ rz(x0) q[0];", "rz to the power 0.5"),
    ],
)
def test_refusals_name_the_cause(body, message, capsys):
    with pytest.raises(InputError, match=message):
        read(body)
    assert not capsys.readouterr().err


def test_an_include_is_never_opened(tmp_path):
    (tmp_path / "mine.inc").write_text("gate g a { h a; }")
    with pytest.raises(InputError, match="never opened"):
        read(f'include "{tmp_path / "mine.inc"}"; g q;')
    with pytest.raises(InputError, match=r"pathlib\.Path"):
        qk.from_native("map.qasm")


def doubling(first, step, last):
    return first + "".join(step.format(i + 1, i) for i in range(45)) + last


@pytest.mark.parametrize(
    "body",
    [
        "h q;" * 300_000,
        "qubit[1000000000] r;",
        "input array[float, 100000, 100000] w;",
        "for int i in [0:1000000000000] { }",
        "for int i in [0:9999] { for int j in [0:9999] { } }",
        "pow(1000000000) @ h q[0];",
        "rx(" + "(" * 500 + "1" + ")" * 500 + ") q;",
        "rx(" + "-" * 400 + "x0) q;",
        "rx(x0" + " + x0" * 2000 + ") q;",
        "const int k = 60 ** 60;",
        "gate g a { g a; } g q[0];",
        doubling("gate g0 a { h a; }", "gate g{0} a {{ g{1} a; g{1} a; }}", "g45 q[0];"),
        doubling("float a0 = x0;", "float a{0} = a{1} * a{1};", "rx(a45) q;"),
        doubling("let r0 = q;", "let r{0} = r{1} ++ r{1};", ""),
        "qubit[31] r; ctrl(30) @ x " + ", ".join(f"r[{i}]" for i in range(31)) + ";",
    ],
    ids=lambda body: body[:24],
)
def test_limits(body):
    with pytest.raises(TooLargeError):
        read(body)


def test_damaged_programs_give_a_circuit_or_a_clear_error(rng):
    tokens = re.findall(r"\w+|\s+|\S", PROGRAM)
    words = [i for i, token in enumerate(tokens) if token.isalnum()]
    extra = [
        "$1",
        "0",
        "-1",
        "1e999",
        "2im",
        "true",
        "q[0:1]",
        "x[0:1]",
        "ctrl @ x",
        "sizeof(x)",
        "{",
        "\0",
        "",
    ]
    pool, circuits = [*(tokens[i] for i in words), *extra * 4], 0
    for _ in range(60):
        damaged = tokens.copy()
        damaged[rng.choice(words)] = pool[rng.integers(len(pool))]
        try:
            circuits += isinstance(qk.from_native("".join(damaged)), qk.Circuit)
        except InputError:
            continue
    assert 0 < circuits < 30
