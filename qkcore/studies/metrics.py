"""Scores on held-out rows."""

from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, recall_score, roc_auc_score

from qkcore.estimators.classification import decided
from qkcore.studies.data import Prepared
from qkcore.studies.outputs import Outputs

Scores = dict[str, Any]

_NEIGHBOURS = 5
_MOST_EMBEDDED_ROWS = 2000  # Trustworthiness takes all their distances.


def score_outputs(estimator: Any, split: Prepared, outputs: Outputs) -> Scores:
    """The scores of a fitted model's outputs for the test rows."""
    y = split.test.y
    if estimator.task == "classification":
        return classification_metrics(y, estimator.classes_, outputs.decisions)
    if estimator.task == "regression":
        return regression_metrics(y, outputs.predicted)
    if estimator.task == "embedding":
        return _embedding_metrics(split, estimator.training_predictions(), outputs.predicted)
    flagged = {"test_outlier_share": float(np.mean(outputs.decisions > 0))}
    if not split.test.labelled:
        return flagged
    return classification_metrics(y != split.train.y[0], np.array([False, True]), outputs.decisions) | flagged


def training_metrics(estimator: Any, y: np.ndarray) -> Scores:
    """A score on the rows that the model was fitted to, to set beside that on the test rows."""
    fitted = estimator.training_predictions()
    if estimator.task == "classification":
        return {"train_accuracy": float(np.mean(fitted == y))}
    if estimator.task == "regression":
        return {"train_r2": regression_metrics(y, fitted)["test_r2"]}
    return {"train_outlier_share": float(np.mean(fitted < 0))} if estimator.task == "outliers" else {}


def regression_metrics(y: np.ndarray, predicted: np.ndarray) -> Scores:
    squared = np.mean((y - predicted) ** 2)
    return {
        "test_r2": float(1 - squared / y.var()) if np.ptp(y) else None,
        "test_rmse": float(np.sqrt(squared)),
        "test_mae": float(np.mean(np.abs(y - predicted))),
    }


def _embedding_metrics(split: Prepared, train: np.ndarray, test: np.ndarray) -> Scores:
    """How well neighbours are kept and, given labels, the accuracy or R² of the nearest training rows."""
    from sklearn.manifold import trustworthiness
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    rows, y = slice(None, None, -(-len(test) // _MOST_EMBEDDED_ROWS)), split.test.y
    count = min(_NEIGHBOURS, (len(test) - 1) // 2, len(train))
    kept = float(trustworthiness(split.X_test[rows], test[rows], n_neighbors=count)) if count else None
    scores = {"test_trustworthiness": kept}
    if count and split.test.labelled:
        model = (KNeighborsRegressor if y.dtype == float else KNeighborsClassifier)(count)
        scores["test_neighbour_score"] = float(model.fit(train, split.train.y).score(test, y))
    return scores


def classification_metrics(y: np.ndarray, classes: np.ndarray, decisions: np.ndarray) -> Scores:
    """Precision, recall, F1 and AUC are those of the last of two classes, or the means over more."""
    predicted, present = decided(classes, decisions), np.unique(y)
    scored = classes[1:] if len(classes) == 2 else present
    precision, recall, f1, _ = precision_recall_fscore_support(
        y, predicted, labels=scored, average="macro", zero_division=0
    )
    columns = dict(zip(classes[::-1], decisions.reshape(len(y), -1).T[::-1], strict=False))
    areas = [roc_auc_score(y == label, columns[label]) for label in scored if len(present) > 1]
    return {
        "test_accuracy": float(np.mean(predicted == y)),
        "test_balanced_accuracy": float(recall_score(y, predicted, labels=present, average="macro")),
        "test_precision": float(precision),
        "test_recall": float(recall),
        "test_f1": float(f1),
        "test_auc": float(np.mean(areas)) if areas else None,
    }
