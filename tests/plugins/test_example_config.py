import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from services.braket_service import braket_service

from qkcore.cli import main

CONFIG = Path(__file__).parents[2] / "examples" / "devices.toml"


def qkcore(command, name, device, *more):
    backend = "--set", f"backend.name={name}", "--set", f"backend.device={device}"
    result = CliRunner().invoke(
        main, [command, str(CONFIG), *backend, "--json", *more], catch_exceptions=False
    )
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    "backend", [("qiskit.ibm", "fake_torino"), ("cirq", "willow_pink"), ("braket.aws", "garnet")], ids=str
)
def test_one_config_runs_on_three_vendors_devices(backend, tmp_path):
    with braket_service() as service:
        plan, run = qkcore("plan", *backend), qkcore("run", *backend, "--out", str(tmp_path))
    assert run["metrics"]["test_accuracy"] > 0.75
    assert run["kernel"]["training_circuits"] == plan["training"]["circuits"]
    assert (0 < service.billed <= plan["shots"]) == (backend[0] == "braket.aws")
