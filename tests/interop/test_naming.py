import numpy as np
import pytest
import sympy
from reference import unitary
from scipy.stats import unitary_group

import qkcore as qk
from qkcore.circuit.evaluation import evaluate
from qkcore.circuit.parse import parse
from qkcore.interop import from_sympy, matrix_gates, to_sympy
from qkcore.interop.naming import assign_roles


@pytest.mark.parametrize(
    ("names", "features", "expected"),
    [
        ("x10 x2", None, "x[10] x[2]"),
        ("_x_1_ θ[1] x[0] θ[0]", None, "x[1] t[1] x[0] t[0]"),
        ("t2 x", None, "t[2] x[0]"),
        ("p10 p2 p1", None, "x[2] x[1] x[0]"),
        ("b a", None, "x[1] x[0]"),
        ("a b c", ["c", "a"], "x[1] t[0] x[0]"),
        ("w0 d1 w1 d0", "d", "t[0] x[1] t[1] x[0]"),
    ],
)
def test_roles(names, features, expected):
    assert " ".join(map(str, assign_roles(names.split(), features))) == expected


@pytest.mark.parametrize(
    ("names", "features", "message"),
    [("w0 w1 d0", None, "unclear"), ("x x0", None, "one number"), ("alpha", ["alhpa"], "Did you mean")],
)
def test_ambiguous_names_are_refused(names, features, message):
    with pytest.raises(qk.InputError, match=message):
        assign_roles(names.split(), features)


def test_sympy_round_trip(rng):
    angle, X = (
        parse("abs(acos(x[0])) / 3 - sqrt(x[1]) * exp(-x[0]) + atan2(x[0], x[1])"),
        rng.uniform(size=(4, 2)),
    )
    back = from_sympy(to_sympy([angle])[0], lambda name: qk.x[int(name[1:])])
    np.testing.assert_allclose(evaluate([back], X), evaluate([angle], X), atol=1e-14)
    with pytest.raises(qk.InputError, match="floor is not supported"):
        from_sympy(sympy.floor(sympy.Symbol("a")), lambda name: qk.x[0])


def test_one_qubit_matrices_become_rotations():
    for matrix in [*unitary_group.rvs(2, size=5, random_state=0), np.array([[0, 1], [1, 0]])]:
        assert abs(np.vdot(unitary(qk.Circuit(1, matrix_gates(0, matrix))), matrix)) == pytest.approx(2)


def test_json_files_import_and_other_objects_do_not(tmp_path):
    circuit = qk.maps.ZZ().circuit(2)
    (tmp_path / "map.json").write_text(circuit.to_json(), encoding="utf-8-sig")
    assert qk.from_native(tmp_path / "map.json") == circuit
    with pytest.raises(qk.InputError, match="Cannot import a list"):
        qk.from_native([])
