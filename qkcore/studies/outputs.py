"""All that a fitted model says of some rows, from one pass through its kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from qkcore.estimators import QGPC, QGPR
from qkcore.estimators.classification import decided


@dataclass(frozen=True, eq=False)
class Outputs:
    predicted: np.ndarray
    """Labels, numbers or, for an embedding, `(rows, components)`."""
    columns: dict[str, np.ndarray]
    """What is written out for each row, by name."""
    decisions: Any = None


def model_outputs(estimator: Any, X: np.ndarray) -> Outputs:
    if estimator.task == "embedding":
        points = estimator.transform(X)
        return Outputs(points, {f"component_{i}": column for i, column in enumerate(points.T, 1)})
    if isinstance(estimator, QGPR):
        mean, std = estimator.predict(X, return_std=True)
        return Outputs(mean, {"prediction": mean, "std": std})
    if estimator.task == "regression":
        return Outputs(values := estimator.predict(X), {"prediction": values})
    decisions = estimator.decision_function(X)
    if estimator.task == "outliers":
        verdicts = np.where(decisions < 0, "outlier", "normal")
        return Outputs(verdicts, {"prediction": verdicts, "outlier_score": -decisions}, -decisions)
    columns = {"prediction": decided(estimator.classes_, decisions)}
    if isinstance(estimator, QGPC):
        chances = expit([-decisions, decisions]) if decisions.ndim == 1 else np.exp(decisions.T)
        columns |= {f"probability_{label}": p for label, p in zip(estimator.classes_, chances, strict=True)}
    return Outputs(columns["prediction"], columns, decisions)
