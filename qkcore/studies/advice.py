"""Warns of a run whose scores say little, and says what to try. Kernels give their own warnings besides."""

import numpy as np

from qkcore.estimators import KernelEstimator
from qkcore.kernels import KernelResult
from qkcore.kernels.provenance import truncation
from qkcore.tables.messages import warn

_SAMPLED_ROWS = 200
_LARGE_ERROR = 0.01


def warn_of_kernel(result: KernelResult) -> None:
    if (truncated := truncation(result.provenance)) and result.provenance["tolerance"] > _LARGE_ERROR:
        warn(f"The states were {truncated}. Raise max_bond, or use fewer repetitions.")
    rows = np.arange(0, len(result.raw), -(-len(result.raw) // _SAMPLED_ROWS))
    if len(rows) < 8:
        return
    apart = result.row_ids[rows, None] != result.row_ids
    raw, shots = result.raw[rows], result.provenance["shots"]
    if not apart.any():
        return
    if shots and (noise := np.mean(result.stderr[rows][apart] ** 2)) > raw[apart].var() / 2:
        warn(
            f"The kernel is lost in shot noise: at {shots:,} shots its entries have a standard error of "
            f"{noise**0.5:.2g}, and differ from each other by only {raw[apart].std():.2g} in all. Use more "
            "shots or fewer qubits, or leave the bandwidth to be tuned."
        )


def warn_of_predictions(estimator: KernelEstimator, predicted: np.ndarray) -> None:
    if estimator.task == "classification" and len(predicted) > 1 and len(np.unique(predicted)) == 1:
        weigh = 'class_weight = "balanced" in [model] and ' * hasattr(estimator, "class_weight")
        warn(
            f"The model gives every test row the label {predicted.tolist()[0]!r}. Leave bandwidth and "
            f'{", ".join(estimator.search)} to be tuned, or set {weigh}metric = "f1" in [tuning].'
        )
