"""The scripts in examples/papers, in their small mode."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import qkcore as qk


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "papers")
    return import_module


@pytest.fixture
def run(script, tmp_path):
    def small(name, *options):
        found = script(name).main(["--small", "--out", str(tmp_path), *options])
        assert len(pd.read_csv(tmp_path / f"{name}.csv"))
        return found

    return small


def test_kurt(run):
    rows = run("kurt_encodings", "--splits", "1", "--no-baselines").set_index("model")
    assert len(rows) == 11
    assert rows.loc["Z", "accuracy"] > 0.85
    assert rows.loc["Angle-RY", "accuracy"] == rows.loc["H+RY", "accuracy"]  # They are one kernel.
    assert rows.loc["ZZ full", "gates"] == 2 * 6 + 3 * 15


def test_only_the_spiking_rows_are_left_out(script, tmp_path, rng):
    kurt, table = script("kurt_encodings"), rng.normal(4000, 50, (20, 3))
    table[7, 1] = 700_000
    cleaned = kurt.without_spikes(kurt.write(table, tmp_path / "raw.csv"), tmp_path)
    assert pd.read_csv(cleaned).to_numpy() == pytest.approx(np.delete(table, 7, axis=0))


def test_jha_encodings(run, tmp_path):
    accuracy = run("jha_encodings").set_index(["data", "function"])["accuracy"]
    assert accuracy["Circle", "jha"] >= 95 > accuracy["Circle", "complement"]
    assert accuracy["Moon", "gaussian"] >= 90 > accuracy["Moon", "product"]
    assert accuracy["XOR"].min() >= 90
    assert (tmp_path / "jha_encodings.png").read_bytes().startswith(b"\x89PNG")


def test_jha_reservoir(run):
    assert run("jha_reservoir").groupby("model")["accuracy"].mean().min() > 0.75


def test_no_test_trial_trains_the_reservoir(script):
    example, seen = script("jha_reservoir"), []

    class Watched(example.SpikingReservoir):
        def fit(self, X, y=None):
            seen.append({trial.tobytes() for trial in X})
            return super().fit(X)

    X, y = example.generate()
    list(example.cross_validate(X[y < 3], y[y < 3], Watched(4), [0, 1], 2))
    assert (len(seen[0]), len(seen[1]), seen[0] & seen[1]) == (10, 10, set())


def test_the_reservoir_follows_its_rules_synapse_by_synapse(script, rng):
    X = rng.normal(size=(2, 40, 3)).cumsum(axis=1)
    reservoir = (
        script("reservoir").SpikingReservoir(4, radius=0.5, input_share=0.2, input_weight=0.007).fit(X)
    )
    start = clone(reservoir).set_params(potentiation=0, depression=0).fit(X)
    weights, inputs = start.synapses_.toarray(), start.inputs_.toarray()
    plastic = np.argwhere(weights > 0)

    def simulate(trial, learn):
        potential, last, fired, counts = np.zeros(64), np.full(64, -np.inf), np.zeros(64), np.zeros(64)
        for step in range(1, len(trial)):
            current = inputs @ (trial[step] - trial[step - 1] >= 0.8) + weights @ fired
            potential = potential * np.exp(-1 / 40) * (1 - fired) + current * (step - last >= 5)
            fired = potential >= 0.01
            for i, j in plastic if learn else ():
                change = 0.001 * fired[i] * np.exp((last[j] - step) / 3)
                change -= 0.01 * fired[j] * np.exp((last[i] - step) / 3)
                weights[i, j] = max(weights[i, j] + change, 0)
            last[fired], counts = step, counts + fired
        return [counts[pool].mean() for pool in reservoir.pools_.T]

    for trial in X:
        simulate(trial, learn=True)
    assert reservoir.synapses_.toarray() == pytest.approx(weights)
    assert abs(weights - start.synapses_.toarray()).max() > 1e-3
    assert reservoir.transform(X) == pytest.approx(np.array([simulate(trial, False) for trial in X]))
    assert np.array_equal(reservoir.transform(X[1:]), reservoir.transform(X)[1:])


def test_iqp(run, rng):
    ranks, spreads = run("iqp_projections")
    assert (ranks["rank"] <= ranks["m"] - ranks["only_x"]).all()
    assert ranks.query("observables == 'basis'").eval("rank == m").all()
    variance = spreads.groupby(["kernel", "qubits"])["variance"].mean()
    assert variance["fidelity, bandwidth π", 6] < variance["fidelity, bandwidth π", 2] / 20
    assert variance["projected, bandwidth π", 6] > variance["projected, bandwidth π", 2] / 3
    a, b, c = row = rng.random(3)
    features = qk.ProjectedKernel(qk.maps.IQP(), observables=["ZII", "XIX"]).features([row])
    assert features[0] == pytest.approx([np.cos(a) * np.cos(a * b) * np.cos(a * c), 0])


def test_covariant_and_ad_hoc(run):
    rows = run("covariant_and_ad_hoc").groupby(["data", "model"]).mean()
    trained, untrained = rows.loc["cosets", "trained"], rows.loc["cosets", "untrained"]
    assert (trained["t"], trained["accuracy"]) == (pytest.approx(np.pi / 2, abs=0.25), 1)  # The peak is flat.
    assert untrained["alignment"] < 0.5 < 0.99 < trained["alignment"]
    assert rows["accuracy"]["ad hoc", "ZZ, hard margin"] > 0.95 > rows["accuracy"]["ad hoc", "tuned RBF"]
