import json
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup

pytestmark = pytest.mark.usefixtures("small_table")
LABEL = "=1+<script>$\\x$</script>"


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr("qkcore.reports.page.to_png", lambda figure: b"")


def test_it_writes_tables_json_and_a_report_in_which_text_stays_text(qkcore):
    lists = f"[compare]\nbackends = [{{name = 'native', label = '{LABEL}'}}, 'absent']\nrepeats = 2\n"
    Path("c.toml").write_text(Path("c.toml").read_text() + lists + "shots = [50, 'exact']")
    done = qkcore("compare", "c.toml", "--json", "--set", "noise.readout=0.1")
    result = json.loads(done.stdout)
    assert result == json.loads(Path("runs/c/result.json").read_text())
    assert result["failed"][0]["where"] == {"backend": "absent"}
    assert "Unknown backend 'absent'" in done.stderr
    table = pd.read_csv("runs/c/results.csv")
    assert set(table["backend"]) == {"'" + LABEL}
    assert table["rmse"].tolist() == pytest.approx([row["rmse"] for row in result["rows"]])
    page = BeautifulSoup(Path("runs/c/report.html").read_text(encoding="utf-8"), "html.parser")
    assert [li.text for li in page.select(".verdicts li")] == result["verdicts"]
    assert LABEL in page.text
    assert not page.select("script, link")
    assert [image["src"][:27] for image in page.select("img")] == ["data:image/png;base64,iVBOR"] * 5


def test_a_rerun_resumes_and_replaces_nothing_unasked(qkcore, quick):
    command = "compare", "c.toml", "--set", "kernel.shots=50", "--set", "compare.repeats=2"
    assert "RMSE after" in qkcore(*command).stdout
    assert json.loads(qkcore(*command, "--json").stdout)["cells"] == {"run": 0, "reused": 1}
    assert "already holds" in qkcore(*command, "--out", "runs/c").stderr
    Path("t.csv").write_text("\n".join(Path("t.csv").read_text().splitlines()[:-2]))
    assert json.loads(qkcore(*command, "--json").stdout)["cells"] == {"run": 1, "reused": 0}
