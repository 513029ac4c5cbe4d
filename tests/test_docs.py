import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import tomli_w
from click.testing import CliRunner

from qkcore.cli import main

ROOT = Path(__file__).parents[1]


def blocks(language):
    fence = re.compile(rf"^```{language}\n(.*?)^```", re.S | re.M)
    return {
        str(page.relative_to(ROOT)): found
        for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
        if (found := fence.findall(page.read_text(encoding="utf-8")))
    }


PYTHON = blocks("python")
CONFIGS = {
    f"{page} {number}": text
    for page, found in blocks("toml").items()
    for number, text in enumerate(found, 1)
    if not text.startswith(("--8<--", "[project"))  # The examples that these show have their own tests.
}


@pytest.mark.parametrize("page", PYTHON)
def test_the_examples_on_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(PYTHON[page]), page, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_runs_on_a_small_table(name, tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(rng.normal(size=(16, 2)), columns=["Age", "MaxHR"])
    table.assign(HeartDisease=[0, 1] * 8).to_csv("heart.csv", index=False)
    config = tomllib.loads(CONFIGS[name]) | {"data": {"path": "heart.csv", "target": "HeartDisease"}}
    Path("c.toml").write_text(tomli_w.dumps(config))
    command = next((study for study in ("compare", "encodings") if study in config), "run")
    result = CliRunner().invoke(main, [command, "c.toml", "--set=tuning.folds=2"], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    assert "Failed" not in result.stderr
