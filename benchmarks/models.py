"""The peak memory of `qkcore run` on long tables, with its tuning and baselines. Linux only."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.harness import Row, benchmark, python

# Unlike ru_maxrss, VmHWM does not carry over the peak of the parent.
_JOB = r"""
import re, sys
from qkcore.cli import main
main(sys.argv[1:], standalone_mode=False)
print(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1])
"""


def peak_memory(work: str, rows: int, limit: float, *settings: str) -> Row:
    X, y = make_classification(rows, 14, n_informative=10, n_clusters_per_class=8, random_state=0)
    with TemporaryDirectory() as folder:
        path, out = Path(folder, "table.csv"), Path(folder, "run")
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False, float_format="%.5f")
        options = (f"--set={setting}" for setting in (f"data.path={path}", "data.target=y", *settings))
        peak = int(python("-c", _JOB, "run", f"--out={out}", *options).split()[-1]) * 1024
        result = json.loads((out / "result.json").read_text())
    accuracy, rbf = (scores["test_accuracy"] for scores in (result["metrics"], result["baselines"]["rbf"]))
    work = f"Peak memory, {work}, {rows:,} rows (accuracy {accuracy:.3f}, RBF {rbf:.3f})"
    return Row(work, "limit", peak / 1e9, limit, 1, unit="GB")


@benchmark
def models_nystroem() -> Iterator[Row]:
    yield peak_memory("Nyström, ZZ full", 100_000, 2, "model.name=nystroem")


@benchmark
def models_whole_matrix() -> Iterator[Row]:
    yield peak_memory("SVM, ZZ full", 14_980, 8)
    yield peak_memory("SVM, ZZ full on 14 qubits", 14_980, 8, "preprocess.qubits=all")
