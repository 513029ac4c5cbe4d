import pickle

import numpy as np
import pytest

import qkcore as qk
from qkcore.circuit.evaluation import evaluate
from qkcore.circuit.parse import parse


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("t[0] * (pi - x[0]) * x[1]", lambda a, b: 0.5 * (np.pi - a) * b),
        ("-x[0] ** 2 / (1 + x[1])", lambda a, b: -(a**2) / (1 + b)),
        ("2 ** -x[0] ** x[1]", lambda a, b: 2 ** -(a**b)),
        ("x[0] - (x[1] - 1)", lambda a, b: a - b + 1),
        ("abs(log(x[0])) + exp(sin(x[1]))", lambda a, b: abs(np.log(a)) + np.exp(np.sin(b))),
        (" acos(x[0]) * atan2(x[0], -x[1])", lambda a, b: np.arccos(a) * np.arctan2(a, -b)),
    ],
)
def test_text_evaluates_as_numpy_does_and_prints_back(text, expected, rng):
    X = rng.uniform(0.1, 0.9, (7, 2))
    angle = parse(text)
    np.testing.assert_allclose(evaluate([angle], X, [0.5])[:, 0], expected(*X.T), rtol=1e-14)
    assert parse(str(angle)) == angle == pickle.loads(pickle.dumps(angle))


def test_objects_build_the_same_angle_as_text():
    built = np.float64(2) * np.sin(qk.x[0]) ** 2 - abs(qk.t[1]) / (1 - qk.x[1])
    assert built == parse("2 * sin(x[0]) ** 2 - abs(t[1]) / (1 - x[1])")


@pytest.mark.parametrize(
    "text",
    [
        *(
            "open('made', 'w')",
            "x.real",
            "x[-1]",
            "x[0.5]",
            "y[0]",
            "x[0] ^ 2",
            "",
            "1 +",
            "lambda: 1",
            "True",
        ),
        *("1j", "'1'", "sin()", "1 / 0", "9 ** 9 ** 9", "1e999", "x[10**9]", "x[99999999999]", "\0"),
        *("(" * 500 + "1" + ")" * 500, "-" * 5000 + "x[0]", "+".join(["x[0]"] * 5000), "1" * 200_000),
    ],
    ids=lambda text: repr(text[:20]),
)
def test_anything_else_is_refused_and_nothing_runs(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(qk.InputError):
        parse(text)
    assert not list(tmp_path.iterdir())


def test_mangled_text_parses_or_is_refused(rng):
    pieces = [*"()[]+-*/,. 019ejx_\n\\'", "x[0]", "t[1]", "**", "sin(", "pi", "atan2(", "-x[1]", "2.5"]
    parsed = 0
    for _ in range(4000):
        try:
            angle = parse("".join(rng.choice(pieces, rng.integers(1, 7))))
        except qk.InputError:
            continue
        parsed += 1
        assert parse(str(angle)) == angle
    assert parsed > 100


def test_an_undefined_angle_names_its_row():
    with pytest.raises(qk.InputError, match=r"log\(x\[0\]\) evaluates to nan on row 1"):
        evaluate([parse("log(x[0])")], np.array([[1.0], [-1.0]]))
