"""`qkcore run`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import qkcore
from qkcore.cli.console import print_line, print_table, to_json, warnings_shown
from qkcore.cli.folder import output_folder
from qkcore.cli.options import config_options

if TYPE_CHECKING:
    from qkcore.config import Config
    from qkcore.studies.run import Run

VERSION = 1
FILES = ("model.npz", "kernel.npz", "test_predictions.csv", "resolved.toml", "result.json")

_MOST_EXACT_ROWS_SAVED = 4000  # A larger exact matrix takes over 128 MB, and can be computed again.
_BASELINES = {"rbf": "RBF SVM", "rbf_without_pca": "RBF SVM, no PCA", "majority": "Majority class"}
_METRICS = {
    "test_accuracy": "Accuracy",
    "test_balanced_accuracy": "Balanced",
    "test_f1": "F1",
    "test_auc": "AUC",
}


@click.command()
@config_options
def run(
    config_path: Path | None, overrides: tuple[str, ...], out: Path | None, force: bool, as_json: bool
) -> None:
    """Tune, fit and score a model on a table, and save it."""
    from qkcore.config import load_config
    from qkcore.studies.run import run_study

    config = load_config(config_path, overrides)
    source = config.study.data
    stem = (config_path or source.path or Path(str(source.dataset))).stem
    with output_folder(out, stem, FILES, force) as (folder, staging), redirect_stdout(sys.stderr):
        result = run_study(config.study)
        summary = _summary(config, result, folder)
        _save(staging, result, summary)
    if as_json:
        click.echo(to_json(summary))
    else:
        _print(summary)


def _summary(config: Config, result: Run, folder: Path) -> dict[str, Any]:
    from qkcore.storage import stamp

    split, estimator = result.split, result.model.estimator
    matrix = estimator.kernel_result_
    return {
        **stamp("run", VERSION),
        "qkcore": qkcore.__version__,
        "metrics": result.metrics,
        "baselines": result.baselines,
        "data": {
            "source": split.train.table.source,
            "target": split.train.target,
            "classes": estimator.classes_.tolist(),
            "train_rows": len(split.X_train),
            "test_rows": len(split.X_test),
            "columns": list(split.train.table.columns),
            "left_out": split.left_out,
            "encoded_features": len(split.preprocessor.centre),
            "features": split.X_train.shape[1],
        },
        "tuned": {name.rpartition("__")[2]: value for name, value in result.tuned.items()},
        "cv_score": result.trials[0].score if result.trials else None,
        "kernel": {
            "qubits": matrix.provenance["n_qubits"],
            "route": matrix.provenance["route"],
            "training_circuits": matrix.circuits_run,
            "support_vectors": len(estimator.support_),
            "repair": matrix.repair and asdict(matrix.repair),
        },
        "config": config.resolved(result.tuned),
        "warnings": warnings_shown(),
        "seconds": round(result.seconds, 3),
        "out": str(folder),
    }


def _save(folder: Path, result: Run, summary: dict[str, Any]) -> None:
    import tomli_w

    from qkcore.storage import write_text
    from qkcore.tables.text import to_csv

    result.model.save(folder / "model.npz")
    matrix = result.model.estimator.kernel_result_
    if matrix.provenance["shots"] or len(matrix.raw) <= _MOST_EXACT_ROWS_SAVED:
        matrix.save(folder / "kernel.npz")
    test = result.split.test
    rows = zip(test.table.lines.tolist(), test.y.tolist(), result.predicted.tolist(), strict=True)
    write_text(folder / "test_predictions.csv", to_csv([("line", "label", "prediction"), *rows]))
    write_text(folder / "resolved.toml", tomli_w.dumps(summary["config"]))
    write_text(folder / "result.json", to_json(summary) + "\n")


def _print(summary: dict[str, Any]) -> None:
    data, config = summary["data"], summary["config"]
    reduced = f", reduced by PCA to {data['features']}" if data["features"] < data["encoded_features"] else ""
    shots = f"{config['kernel']['shots']} shots" if "shots" in config["kernel"] else "exact"
    print_line(
        f"Data    {data['source']}: {data['train_rows']:,} training and {data['test_rows']:,} test rows, "
        f"{len(data['classes'])} classes, {data['encoded_features']} features{reduced}"
    )
    print_line(
        f"Kernel  {config['kernel']['type']}, {config['feature_map']['name']} map on "
        f"{summary['kernel']['qubits']} qubits, {shots}, backend {config['backend']['name']}"
    )
    if summary["tuned"]:
        print_line("Tuned   " + ", ".join(f"{name} = {value}" for name, value in summary["tuned"].items()))
    print_line()
    scores = {"Quantum SVM": summary["metrics"]} | {_BASELINES[k]: v for k, v in summary["baselines"].items()}
    rows = ((name, *(metrics[key] for key in _METRICS)) for name, metrics in scores.items())
    print_table(("Test rows", *_METRICS.values()), rows)
    print_line()
    print_line(f"Saved in {summary['out']} ({summary['seconds']:.1f} s)")
