"""Files as a release wrote them. Never write one again: a new version gets a folder of its own."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import qkcore as qk
from qkcore.cli import main
from qkcore.studies.grid.runner import run_cells

X = np.arange(1, 19).reshape(6, 3) % 7 / 7
CIRCUIT = qk.Circuit(
    3,
    [
        qk.Gate("h", [0]),
        qk.Gate("cry", [0, 1], "2 * x[0]"),
        qk.Gate("rxy", [1, 2], "t[0] * (pi - x[1]) * sin(x[2])"),
    ],
)
NOISE = qk.NoiseModel(depolarizing_2q=0.02, amplitude_damping=0.01, readout=(0.01, 0.03))
SETTINGS = {"parameters": [0.5], "shots": 200, "seed": 7, "noise": NOISE}
IN_LEDGER = {
    "means": qk.FidelityKernel(CIRCUIT, **SETTINGS),
    "counts": qk.FidelityKernel(qk.maps.ZZ(reps=1), shots=50, seed=7, sampling="backend"),
    "features": qk.ProjectedKernel(CIRCUIT, **SETTINGS),
}
STUDY = [
    "--set=data.path=table.csv",
    "--set=data.target=y",
    "--set=feature_map.bandwidth=0.2",
    "--set=model.C=10",
]
COMMANDS = {
    "run": ["run", *STUDY, "--set=kernel.shots=200"],
    "comparison": ["compare", *STUDY, "--set=compare.shots=[200]", "--set=compare.repeats=2"],
    "encodings": ["encodings", *STUDY, '--set=encodings.maps=["z", "zz"]', "--set=encodings.repeats=2"],
}


@pytest.fixture(autouse=True)
def _a_copy_of_the_samples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "v1", tmp_path / "v1"))


def qkcore(*arguments):
    return json.loads(CliRunner().invoke(main, [*arguments, "--json"], catch_exceptions=False).stdout)


def expected(name):
    return json.loads(Path("expected.json").read_text())[name]


def test_circuit():
    assert qk.Circuit.from_json(Path("circuit.json").read_text()) == CIRCUIT


def test_a_result_opens_and_its_seed_still_gives_its_shots():
    stored, fresh = qk.load_result("result.npz"), IN_LEDGER["means"].evaluate(X)
    assert np.array_equal(stored.raw, fresh.raw)
    np.testing.assert_allclose(stored.stderr, fresh.stderr)
    assert stored.provenance["sample_keys"] == fresh.provenance["sample_keys"]
    assert stored.repair.method == fresh.repair.method
    assert qk.reconcile([stored, qk.FidelityKernel(CIRCUIT, **SETTINGS | {"seed": 8}).evaluate(X)]).agree


def test_estimator():
    np.testing.assert_allclose(qk.load_estimator("estimator.npz").decision_function(X), expected("estimator"))


def test_model():
    assert qkcore("predict", "model.npz", "table.csv")["predictions"] == expected("model")


@pytest.mark.parametrize("name", IN_LEDGER)
def test_a_ledger_still_holds_every_entry(name):
    kernel = IN_LEDGER[name].fitted(X).set_params(cache="ledger.sqlite")
    assert kernel.plan(X).shots == 0
    np.testing.assert_allclose(kernel.evaluate(X).raw, expected(name))


def test_a_matrix_written_in_part_resumes(monkeypatch):
    calls, call = [], qk.FidelityKernel.__call__
    monkeypatch.setattr(qk.FidelityKernel, "__call__", lambda *job: calls.append(job) or call(*job))
    np.testing.assert_allclose(IN_LEDGER["means"].write("gram.npy", X, tile=3), expected("means"))
    assert len(calls) == 1


def test_cell():
    (outcome,) = run_cells([SimpleNamespace(key="cell", local=True)], "Cells", store=".")
    assert outcome.reused
    assert outcome.data == expected("cell")


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_program_finds_every_key_that_it_found_before(kind):
    stored, fresh = json.loads(Path(f"{kind}.json").read_text()), qkcore(*COMMANDS[kind])
    assert stored["format"] == fresh["format"] == f"qkcore.{kind}"
    assert set(pd.json_normalize(stored)) <= set(pd.json_normalize(fresh))
    assert set(pd.json_normalize(stored.get("rows", []))) <= set(pd.json_normalize(fresh.get("rows", [])))
