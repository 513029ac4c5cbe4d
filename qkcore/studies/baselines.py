"""The classical models that a quantum one has to match."""

from dataclasses import replace
from typing import Any

import numpy as np

from qkcore.estimators import KernelEstimator, cache
from qkcore.studies.classical import on_rbf
from qkcore.studies.data import Prepared
from qkcore.studies.metrics import classification_metrics, regression_metrics, score_outputs
from qkcore.studies.outputs import model_outputs
from qkcore.studies.tuning import Validation, tune_rbf
from qkcore.tables import Preprocessing, fit_preprocessor


def score_baselines(
    estimator: KernelEstimator, split: Prepared, preprocessing: Preprocessing, validation: Validation
) -> dict[str, dict[str, Any]]:
    """The tuned RBF model on the same features, and without PCA if there was one; and a constant guess."""
    inputs = {"rbf": (split.X_train, split.X_test)}
    if split.preprocessor.projection is not None:
        whole = fit_preprocessor(split.train.table, split.train.y, replace(preprocessing, qubits="all"))
        inputs["rbf_without_pca"] = (
            whole.transform(split.train.table, report=False),
            whole.transform(split.test.table, report=False),
        )
    scores = {name: _score_rbf(estimator, split, validation, *arrays) for name, arrays in inputs.items()}
    y, tested = split.train.y, len(split.test.y)
    if estimator.task == "regression":
        scores["mean"] = regression_metrics(split.test.y, np.full(tested, y.mean()))
    elif estimator.task == "classification":
        classes, counts = np.unique(y, return_counts=True)
        constant = np.repeat([counts[1] - counts[0] if len(classes) == 2 else counts], tested, axis=0)
        scores["majority"] = classification_metrics(split.test.y, classes, constant)
    return scores


def _score_rbf(
    estimator: KernelEstimator, split: Prepared, validation: Validation, train: np.ndarray, test: np.ndarray
) -> dict[str, Any]:
    settings = dict(tune_rbf(estimator, train, validation)[0].settings)
    with cache.disabled():
        model = on_rbf(estimator, **settings).fit(train, split.train.y)
        metrics = score_outputs(model, split, model_outputs(model, test))
    settings["gamma"] = settings.pop("bandwidth") ** 2 / train.shape[1]
    return {**metrics, "settings": settings}
