from contextlib import suppress
from datetime import date

import pytest

import qkcore as qk
from qkcore.config import load_config
from qkcore.config.binding import parameters
from qkcore.config.study import build_study
from qkcore.estimators import MODELS
from qkcore.execution.registry import feature_maps
from qkcore.kernels import KERNELS
from qkcore.studies.data import DataSource
from qkcore.studies.splitting import Split
from qkcore.studies.tuning import BANDWIDTH
from qkcore.tables import Preprocessing

IRIS = '[data]\ndataset = "iris"\n'


def load(tmp_path, text, *overrides):
    (tmp_path / "c.toml").write_text(text, encoding="utf-8-sig")
    return load_config(tmp_path / "c.toml", overrides)


def test_a_config_builds_what_it_names(tmp_path):
    text = """seed = 3
        [data]
        path = "heart.csv"
        target = "HeartDisease"
        [feature_map]
        name = "ZZ"
        entanglement = [[0, 1], [1, 2]]
        [kernel]
        shots = 1000
        [backend]
        name = "qiskit.ibm"
        device = "fake_torino"
        [noise]
        depolarizing_2q = 0.01
    """
    study = load(tmp_path, text, "kernel.shots=50", "data.drop=Age").study
    kernel = study.estimator.kernel
    assert (study.data.path, study.data.drop) == (tmp_path / "heart.csv", ("Age",))
    assert (kernel.backend, kernel.backend_options) == ("qiskit.ibm", {"device": "fake_torino"})
    assert (kernel.shots, kernel.seed, study.preprocessing.qubits) == (50, 3, 6)
    assert qk.NoiseModel.from_dict(kernel.noise) == qk.NoiseModel(depolarizing_2q=0.01)
    assert kernel.feature_map.circuit(3) == qk.maps.ZZ(entanglement="linear").circuit(3)
    assert load(tmp_path, text, "kernel.shots=").study.estimator.kernel.shots is None


def test_a_value_is_fixed_a_list_is_searched_and_an_absent_scale_is_tuned(tmp_path):
    assert set(load(tmp_path, IRIS).study.search) == {BANDWIDTH, "C"}
    overrides = ("feature_map.bandwidth=0.5", "model.C=2", "kernel.type=projected", "kernel.gamma=[1, 2]")
    study = load(tmp_path, IRIS, *overrides).study
    assert study.search == {"kernel__gamma": [1, 2]}
    assert (study.estimator.C, study.estimator.kernel.feature_map.bandwidth) == (2, 0.5)


def test_a_gate_list_comes_from_a_file_and_sets_the_width(tmp_path):
    circuit = qk.Circuit(1, [qk.Gate("ry", [0], "x[0] * x[1]")])
    (tmp_path / "map.json").write_text(circuit.to_json())
    study = load(tmp_path, IRIS + '[feature_map]\npath = "map.json"').study
    assert (study.estimator.kernel.feature_map.gates, study.preprocessing.qubits) == (circuit, 2)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("kernel.shot=10", "Did you mean 'shots'"),
        ("kernal.shots=10", "Did you mean 'kernel'"),
        ("feature_map.entanglment=full", "Did you mean 'entanglement'"),
        ("feature_map.name=angel", "Did you mean 'angle'"),
        ("feature_map.name=custom", "lacks the key gates"),
        ("data.qubits=4", r"a key of \[preprocess\]"),
        ("kernel.shots=many", r"shots in \[kernel\] is 'many'"),
        ("kernel.shots=true", "cannot be true or false"),
        ("kernel.shots=[1, 2]", r"shots in \[kernel\]"),
        ("model.C=nan", "finite"),
        ("split.test_size=25", r"In \[split\]: test_size"),
        ("data.path=t.csv", "one of path and dataset"),
        ("kernel=fidelity", "must be a table"),
        ("seed=-1", "seed must be"),
        ("seed", "Cannot read --set"),
    ],
)
def test_a_mistake_is_named(tmp_path, override, message):
    with pytest.raises(qk.InputError, match=message):
        load(tmp_path, IRIS, override)


def test_a_value_of_any_type_builds_or_is_refused(rng):
    odd = ["zz", "", -1, 0, 1.5, True, [], [[1]], ["a", 1], {"a": 1}, float("nan"), 10**17, date(2024, 1, 1)]
    tables = [
        *(("data", {}, DataSource), ("split", {}, Split), ("preprocess", {}, Preprocessing)),
        *(("kernel", {"type": name}, cls) for name, cls in KERNELS.items()),
        *(("model", {"name": name}, cls) for name, cls in MODELS.items()),
        *(("feature_map", {"name": name}, cls) for name, cls in feature_maps().items()),
    ]
    built = 0
    for _ in range(300):
        section, table, cls = tables[rng.integers(len(tables))]
        key = str(rng.choice([*table, *parameters(cls)]))
        document = {"data": {"dataset": "iris"}}
        document[section] = document.get(section, table) | {key: odd[rng.integers(len(odd))]}
        with suppress(qk.InputError):
            built += bool(build_study(document))
    assert 0 < built < 150


def test_broken_toml_names_its_line(tmp_path):
    with pytest.raises(qk.InputError, match="line 3"):
        load(tmp_path, IRIS + "target = label\n")


def test_a_device_in_the_noise_table_is_its_noise(tmp_path):
    noise = '[noise]\ndevice = "fake_manila"\nn_qubits = 2\nscale = 0.5'
    kernel, X = load(tmp_path, IRIS + noise).study.estimator.kernel, [[0.1, 0.2]]
    expected = qk.FidelityKernel(qk.maps.ZZ(), noise=qk.NoiseModel.from_device("fake_manila", 2).scaled(0.5))
    assert kernel(X)[0, 0] == pytest.approx(expected(X)[0, 0])
    assert kernel(X)[0, 0] < 0.99


@pytest.mark.parametrize(
    ("table", "meant"),
    [
        ("[noise]\ndepolarising_2q = 0.1", "depolarizing_2q"),
        ("[noise]\ndepolarizing_2q = 0.1\nredout = 0.2", "readout"),
        ("[[noise.rules]]\nbit_flip = 0.1\nqubit = [0]", "qubits"),
        ("[kernel]\nmitigation = {redout = true}", "readout"),
        ("[kernel]\nprice = {pershot = 1}", "per_shot"),
    ],
)
def test_a_misspelt_key_in_a_nested_table_is_never_dropped(tmp_path, table, meant):
    with pytest.raises(qk.InputError, match=f"Did you mean '{meant}'"):
        load(tmp_path, IRIS + table).study.estimator.kernel.plan([[0.1, 0.2]])
