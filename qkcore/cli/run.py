"""`qkcore run`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from dataclasses import asdict, replace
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
_BASELINES = {
    "rbf": "RBF {}",
    "rbf_without_pca": "RBF {}, no PCA",
    "majority": "Majority class",
    "mean": "Mean",
}
_MODELS = {
    "svc": "SVM",
    "svr": "SVR",
    "kernel_ridge": "ridge",
    "gpc": "GP",
    "gpr": "GP",
    "one_class_svm": "one-class SVM",
    "kernel_pca": "PCA",
}
_METRICS = {
    "test_accuracy": "Accuracy",
    "test_balanced_accuracy": "Balanced",
    "test_f1": "F1",
    "test_auc": "AUC",
    "test_r2": "R²",
    "test_rmse": "RMSE",
    "test_mae": "MAE",
    "test_outlier_share": "Flagged",
    "test_trustworthiness": "Trustworthiness",
    "test_neighbour_score": "Neighbours",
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
        summary = _summary(replace(config, study=result.study), result, folder)
        _save(staging, result, summary)
    if as_json:
        click.echo(to_json(summary))
    else:
        _print(summary)


def _summary(config: Config, result: Run, folder: Path) -> dict[str, Any]:
    from qkcore.kernels.provenance import truncation
    from qkcore.storage import stamp

    split, estimator = result.split, result.model.estimator
    matrix, labels = getattr(estimator, "kernel_result_", None), split.train
    kernel: Any = estimator.kernel_
    whole_matrix = matrix if estimator.pairwise else None
    return {
        **stamp("run", VERSION),
        "qkcore": qkcore.__version__,
        "task": estimator.task,
        "model": estimator.name,
        "metrics": result.metrics,
        "baselines": result.baselines,
        "data": {
            "source": split.train.table.source,
            "target": labels.target or None,
            "classes": estimator.classes_.tolist() if hasattr(estimator, "classes_") else None,
            "normal": labels.y[0].item() if estimator.task == "outliers" and labels.labelled else None,
            "train_rows": len(split.X_train),
            "test_rows": len(split.X_test),
            "columns": list(split.train.table.columns),
            "left_out": split.left_out,
            "encoded_features": len(split.preprocessor.centre),
            "features": split.X_train.shape[1],
        },
        "tuned": {name.rpartition("__")[2]: value for name, value in result.tuned.items()},
        "cv_score": result.trials[0].score if result.trials and estimator.search else None,
        "kernel": {
            "qubits": kernel.circuit(split.X_train.shape[1]).n_qubits,
            "route": whole_matrix.provenance["route"] if whole_matrix else result.training.route,
            "training_circuits": whole_matrix.circuits_run if whole_matrix else result.training.circuits,
            "support_vectors": len(estimator.support_),
            "truncation": matrix and truncation(matrix.provenance),
            "repair": matrix and matrix.repair and asdict(matrix.repair),
        },
        "config": config.resolved(result.tuned),
        "warnings": warnings_shown(),
        "seconds": round(result.seconds, 3),
        "out": str(folder),
    }


def _save(folder: Path, result: Run, summary: dict[str, Any]) -> None:
    import tomli_w

    from qkcore.storage import write_text
    from qkcore.tables.text import columns_to_csv

    result.model.save(folder / "model.npz")
    matrix = getattr(result.model.estimator, "kernel_result_", None)
    if matrix and (matrix.provenance["shots"] or len(matrix.raw) <= _MOST_EXACT_ROWS_SAVED):
        matrix.save(folder / "kernel.npz")
    test = result.split.test
    columns = {"line": test.table.lines, **({"label": test.y} if test.labelled else {})}
    write_text(folder / "test_predictions.csv", columns_to_csv(columns | result.outputs.columns))
    write_text(folder / "resolved.toml", tomli_w.dumps(summary["config"]))
    write_text(folder / "result.json", to_json(summary) + "\n")


def _cell(metric: str, value: float | None) -> str | float | None:
    """An error is in the target's unit, and can be of any size."""
    return f"{value:.4g}" if metric in ("test_rmse", "test_mae") else value


def _print(summary: dict[str, Any]) -> None:
    data, config = summary["data"], summary["config"]
    reduced = f", reduced by PCA to {data['features']}" if data["features"] < data["encoded_features"] else ""
    shots = f"{config['kernel']['shots']} shots" if "shots" in config["kernel"] else "exact"
    if "max_bond" in config["backend"]:
        truncated = summary["kernel"]["truncation"] or "truncated"
        shots = f"{shots}, {truncated}".removeprefix("exact, ")
    shots += ", with noise" * ("noise" in config or "noise" in config["kernel"])
    target = f" of {data['target']!r}" if data["target"] and summary["task"] != "outliers" else ""
    task = {"outliers": "outlier detection"}.get(summary["task"], summary["task"])
    if data["classes"]:
        task = f"{len(data['classes'])} classes"
    elif data["normal"] is not None:
        task += f" with {data['normal']!r} as normal"
    print_line(
        f"Data    {data['source']}: {data['train_rows']:,} training and {data['test_rows']:,} test rows, "
        f"{task}{target}, {data['encoded_features']} features{reduced}"
    )
    print_line(
        f"Kernel  {config['kernel']['type']}, {config['feature_map']['name']} map on "
        f"{summary['kernel']['qubits']} qubits, {shots}, backend {config['backend']['name']}"
    )
    if summary["tuned"]:
        print_line("Tuned   " + ", ".join(f"{name} = {value}" for name, value in summary["tuned"].items()))
    print_line()
    model = _MODELS.get(summary["model"], "linear model")
    scores = {f"Quantum {model}": summary["metrics"]}
    scores |= {_BASELINES[name].format(model): metrics for name, metrics in summary["baselines"].items()}
    shown = {key: title for key, title in _METRICS.items() if key in summary["metrics"]}
    rows = ((name, *(_cell(key, metrics[key]) for key in shown)) for name, metrics in scores.items())
    print_table(("Test rows", *shown.values()), rows)
    print_line()
    print_line(f"Saved in {summary['out']} ({summary['seconds']:.1f} s)")
