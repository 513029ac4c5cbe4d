import json
import subprocess
import sys

import numpy as np
import pytest
import qkcore_braket
from braket.circuits import Circuit
from braket.devices import Devices, LocalSimulator
from braket.ir.openqasm import Program
from qkcore_braket import names
from qkcore_braket.aws import AwsBackend
from qkcore_braket.service import device
from reference import random_template
from services.braket_service import braket_service

import qkcore as qk
from qkcore.backend import Op, Template
from qkcore.errors import UnsupportedError
from qkcore.testing import reference

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.4)
X = np.random.default_rng(0).normal(size=(3, 3))
ARIA = "arn:aws:braket:us-east-1::device/qpu/ionq/Aria-1"


@pytest.fixture(autouse=True)
def service():
    with braket_service() as started:
        yield started


def kernel(options, kind=qk.FidelityKernel, **settings):
    settings = {"shots": 2000, "max_shots": 10**6} | settings
    return kind(ZZ, backend="braket.aws", backend_options=options, **settings)


def sources(service):
    actions = [json.loads(task["action"]) for task in service.jobs.values()]
    return [action.get("programs", [action])[0]["source"] for action in actions]


@pytest.mark.parametrize("name", ["SV1", "garnet", "Cepheus-1-108Q", "forte1", "ibex_q1", ARIA])
def test_each_gate_set_gives_the_reference_distribution(name, rng):
    backend = AwsBackend(name)
    drawn = random_template(rng, 4, 40, names=sorted(backend.capabilities.gates) + ["cx"] * 6)
    for template in (Template(5, drawn.ops, 5, (3, 0, 4, 1)), Template(2, (Op("x", (1,)),), 5, (1, 0))):
        angles = rng.uniform(-3, 3, (min(2, backend.capabilities.max_batch), 5))
        tallies = backend.fetch(backend.submit(template, angles, 10_000, f"token{template.n_qubits}"))
        for counts, expected in zip(tallies, reference.distributions(template, angles), strict=True):
            width = len(template.measured)
            found = [counts.get(f"{state:0{width}b}", 0) / 10_000 for state in range(2**width)]
            np.testing.assert_allclose(found, expected, atol=0.025)


@pytest.mark.parametrize(
    "options", [{"device": "sv1"}, {"device": "garnet", "verbatim": False}, {"device": "forte-1"}]
)
def test_kernels_agree_with_native_and_with_their_plan(options, service):
    plan, result = kernel(options).plan(X), kernel(options).evaluate(X)
    assert (abs(result.raw - qk.FidelityKernel(ZZ)(X)) <= 5 * result.stderr + 1e-9).all()
    assert (plan.shots, plan.jobs) == (service.billed, len(service.jobs))


def test_brakets_own_emulator_and_parser_accept_the_program(service):
    backend = AwsBackend("garnet")
    ops = (Op("ry", (0,), 0), Op("cx", (0, 1)), Op("cx", (1, 2)), Op("cx", (2, 0)))
    backend.submit(Template(3, ops, 1, (0, 1, 2)), np.array([[np.pi]]), 10, "token")
    ((arn, task),) = service.jobs.items()
    program = Program.parse_raw(task["action"])
    device("garnet").emulator().validate(Circuit.from_ir(program))
    assert backend.fetch(arn) == [{"011": 10}]
    assert [sorted(bits) for bits in LocalSimulator().run(program, shots=10).result().measurement_counts] == [
        ["0", "1", "1"]
    ]


def test_no_gate_is_cancelled_and_poor_qubits_are_avoided(service):
    pair = X[:1, :2]
    kernel({"device": "garnet"}, mitigation={"zne": [1, 3]})(pair)
    assert [source.count("cz ") for source in sources(service)] == [4, 12]
    kernel({"device": "garnet"})(np.ones((1, 4)))
    assert all("verbatim" in source and "$6" not in source for source in sources(service))


def test_readout_is_calibrated_on_the_qubits_that_are_read(service):
    with pytest.raises(UnsupportedError, match=r"qubits = \["):
        kernel({"device": "garnet"}, mitigation="readout")(X)
    assert not service.jobs
    service.misread = {1: 0.2, 2: 0.0, 3: 0.1}
    options = {"kind": qk.ProjectedKernel, "observables": ["XII", "IXI", "IIX"]}
    found = kernel({"device": "garnet", "qubits": [1, 2, 3]}, mitigation="readout", shots=10_000, **options)
    exact = qk.ProjectedKernel(ZZ, observables=options["observables"]).features(X)
    np.testing.assert_allclose(found.features(X), exact, atol=0.07)


def test_shots_are_kept_within_the_range(service):
    with pytest.raises(UnsupportedError, match="at least 10"):
        kernel({"device": "garnet"}, shots=5)(X)
    service.devices["sv1"]["service"]["shotsRange"] = [0, 100]
    kernel({"device": "sv1", "s3_folder": "s3://amazon-braket-loopback/mine"}, shots=250)(X)
    assert service.billed == 750
    assert {task["outputS3KeyPrefix"] for task in service.jobs.values()} == {"mine"}


def test_the_description_is_fetched_once(service):
    for _ in range(3):
        kernel({"device": "garnet"}).plan(X)
    assert service.calls == {"describe": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Or give the device's ARN"),
        ({"device": "garnt"}, "Did you mean 'garnet'"),
        ({"device": "emerald"}, "not found"),
        ({"device": "garnet", "qubits": [1, 2, 99]}, "distinct qubits"),
        ({"device": "garnet", "qubits": [1, 2, 12]}, "not connected"),
        ({"device": "garnet", "qubits": [1, 2]}, "needs 3 qubits"),
        ({"device": "sv1", "qubits": [0, 1, 2]}, "needs a QPU"),
        ({"device": "garnet", "verbatim": "no"}, "true or false"),
        ({"device": "ibex-q1"}, "verbatim = false"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(options, message, service):
    service.devices["Ibex-Q1"]["paradigm"]["nativeGateSet"] = ["rx", "rz", "iswap"]
    with pytest.raises(qk.InputError, match=message):
        kernel(options)(X)
    assert not service.calls["submit"]


def test_short_names_are_those_of_the_sdk():
    vendors = (Devices.Amazon, Devices.AQT, Devices.IonQ, Devices.IQM, Devices.Rigetti)
    current = {arn.name: arn.value for vendor in vendors for arn in vendor if not arn.name.startswith("_")}
    assert {name: names.arn_of(name) for name in current} == current


def test_calibrations():
    grid, trap = qkcore_braket.qkcore_calibration("garnet"), qkcore_braket.qkcore_calibration(device(ARIA))
    assert (len(grid.qubits), len(grid.couplers), len(trap.couplers)) == (12, 17, 28)
    assert (grid.qubits[1].readout, grid.qubits[1].t1) == ((0.01, 0.03), 4e-5)
    found = (
        grid.qubits[1].error,
        grid.couplers[2, 6].error,
        trap.couplers[0, 7].error,
        trap.couplers[0, 7].time,
    )
    assert found == pytest.approx((0.001, 0.1, 0.006, 9e-4))
    trap = qkcore_braket.qkcore_calibration("ibex-q1")
    found = trap.qubits[1].error, trap.qubits[1].t2, trap.qubits[1].readout[0], trap.couplers[0, 1].error
    assert found == pytest.approx((0.001, 0.15, 0.01, 0.02))
    noise = qk.NoiseModel.from_device("garnet", n_qubits=3)
    assert 0.7 < qk.FidelityKernel(ZZ, noise=noise)(X[:1])[0, 0] < 0.97
    with pytest.raises(qk.InputError, match="no gate errors"):
        qkcore_braket.qkcore_calibration("sv1")


def test_another_vendors_device_imports_no_sdk():
    code = """
import sys, qkcore_braket, qkcore_cirq
for plugin in (qkcore_braket, qkcore_cirq):
    assert plugin.qkcore_calibration("fake_torino") is plugin.qkcore_calibration(object()) is None
assert not {"braket", "cirq", "boto3"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
