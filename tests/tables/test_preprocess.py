import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import qkcore as qk
from qkcore.tables import Preprocessing, fit_preprocessor, screen_columns, split_off_labels
from qkcore.tables.files import from_frame


def table_of(data):
    return from_frame("t", pd.DataFrame(data))


def fit(data, y=None, **settings):
    table = table_of(data)
    return fit_preprocessor(table, np.arange(len(table)) % 2 if y is None else y, Preprocessing(**settings))


def test_scaling_and_pca_equal_scikit_learns(rng):
    train, test = (rng.normal(size=(n, 6)) * np.arange(1, 7) for n in (80, 9))
    ours = fit(train, qubits=3, pca="plain", scale="minmax", range=(-1, 1))
    theirs = make_pipeline(StandardScaler(), PCA(3), MinMaxScaler((-1, 1))).fit(train)
    np.testing.assert_allclose(ours.transform(table_of(test)), theirs.transform(test), atol=1e-10)
    np.testing.assert_array_equal(fit(train, scale="none").transform(table_of(test)), test)


def test_a_row_gets_the_same_bits_in_any_batch_and_column_order(rng):
    frame = pd.DataFrame(rng.normal(size=(70, 33))).assign(kind=rng.choice(list("abc"), 70))
    preprocessor = fit(frame)
    whole = preprocessor.transform(table_of(frame))
    for rows in ([0], [69, 3], list(range(11))):
        np.testing.assert_array_equal(preprocessor.transform(table_of(frame.iloc[rows, ::-1])), whole[rows])


def test_supervised_pca_keeps_the_column_that_decides_the_label(rng):
    X = rng.normal(size=(400, 30))
    assert np.linalg.norm(fit(X, X[:, 7] > 0, qubits=3).projection[7]) > 0.95


def test_gaps_outliers_and_new_categories_are_handled_and_reported(rng):
    a = np.append(rng.normal(size=98), [7e5, -4e5])
    preprocessor = fit({"a": a, "b": ["x", "y", "z", "z"] * 25})
    with pytest.warns(qk.QkcoreWarning) as caught:
        X = preprocessor.transform(
            table_of({"a": [np.nan, np.median(a), 1, 1e9], "b": ["Z ", "z", "new", "x"]})
        )
    assert {str(w.message).split()[0] for w in caught} == {"Filled", "Clipped", "Gave"}
    np.testing.assert_array_equal(X[0], X[1])
    np.testing.assert_allclose(X[2, 1:], 0, atol=1e-12)
    assert X[2, 0] - X[1, 0] > 0.2
    with pytest.raises(qk.InputError, match="lacks 'b'"):
        preprocessor.transform(table_of({"a": [1]}))


def screen(frame, target, keep=()):
    with warnings.catch_warnings(record=True, action="always") as caught:
        used, left_out = screen_columns(split_off_labels(table_of(frame), target), keep)
    return used, set(left_out), " ".join(str(w.message) for w in caught)


def test_identifiers_constants_and_restated_labels_are_left_out(rng):
    score = rng.normal(size=200)
    frame = {
        "n": np.arange(200) + 50,
        "PatientID": rng.permutation(10_000)[:200],
        "name": [f"p{i}" for i in range(200)],
        "day": rng.choice(["2024-01-02", "3/1/2024"], 200),
        "site": "A",
        "grade": np.digitize(score + 0.05 * rng.normal(size=200), [-1, 0, 1]),
        "paid": rng.permutation(10_000)[:200],
        "hours": score + rng.normal(size=200),
        "score": score,
    }
    used, left_out, said = screen(frame, "score > 0")
    assert used == ["paid", "hours"]
    assert all(repr(name) in said for name in left_out)
    assert screen(frame, "score > 0", keep={"n", "grade"})[0] == ["n", "grade", "paid", "hours"]


def test_a_measurement_that_decides_the_label_is_kept_with_a_warning(rng):
    a, b = rng.normal(size=(2, 200))
    used, _, said = screen({"a": a, "b": b, "text": np.where(a > 0, "ill", "well"), "y": a > 0}, "y")
    assert used == ["a", "b"]
    assert "'a' alone predicts" in said
