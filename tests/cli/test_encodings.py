import json
from pathlib import Path

import pandas as pd
from bs4 import BeautifulSoup

EXAMPLE = Path(__file__).parents[2] / "examples" / "encodings.toml"


def test_the_example(qkcore, tmp_path):
    small = [
        "split.max_rows=40",
        "preprocess.qubits=2",
        "encodings.repeats=2",
        "model.C=1",
        "feature_map.bandwidth=0.1",
    ]
    done = qkcore("encodings", EXAMPLE, "--out", tmp_path, *(f"--set={setting}" for setting in small))
    result, summary = (
        json.loads((tmp_path / "result.json").read_text()),
        pd.read_csv(tmp_path / "summary.csv"),
    )
    assert summary["kind"].value_counts().to_dict() == {"quantum": 8, "classical": 4}
    assert summary["accuracy"].is_monotonic_decreasing
    assert result["best"] == summary.query("kind == 'quantum'")["model"].iloc[0]
    assert all(verdict in done.stdout for verdict in result["verdicts"])
    page = BeautifulSoup((tmp_path / "report.html").read_text(encoding="utf-8"), "html.parser")
    assert len(page.select("img")) == 4
    assert "qkcore's own" in page.text
