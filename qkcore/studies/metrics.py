"""Scores on held-out rows."""

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, recall_score, roc_auc_score


def decided(classes: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """The labels that a `decision_function` implies, so that test rows go through the kernel only once."""
    return classes[(decisions > 0).astype(int) if decisions.ndim == 1 else decisions.argmax(axis=1)]


def classification_metrics(
    y: np.ndarray, classes: np.ndarray, decisions: np.ndarray
) -> dict[str, float | None]:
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
