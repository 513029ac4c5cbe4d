from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from qkcore.cli import main


@pytest.fixture
def qkcore():
    return lambda *args: CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


@pytest.fixture
def small_table(tmp_path, monkeypatch, rng):
    """A config, c.toml, for 24 rows of two features, in the current folder."""
    monkeypatch.chdir(tmp_path)
    a, b = rng.normal(size=(2, 24))
    pd.DataFrame({"a": a, "b": b, "y": np.sign(a + b).astype(int)}).to_csv("t.csv", index=False)
    Path("c.toml").write_text('[data]\npath = "t.csv"\ntarget = "y"\n[tuning]\nfolds = 2\n')
