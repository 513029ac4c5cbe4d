import os
import uuid

import numpy as np
import pytest

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(autouse=True)
def _private_default_ledger(tmp_path_factory, monkeypatch):
    monkeypatch.setenv(
        "QKCORE_LEDGER", str(tmp_path_factory.getbasetemp() / uuid.uuid4().hex / "ledger.sqlite")
    )


@pytest.fixture
def rng():
    return np.random.default_rng(20270102)


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr("qkcore.execution.jobs.FIRST_WAIT", 0.001)
