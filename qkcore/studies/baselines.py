"""The classical models that a quantum one has to match."""

from dataclasses import replace
from typing import Any

import numpy as np

from qkcore.estimators import KernelEstimator
from qkcore.studies.data import Prepared
from qkcore.studies.metrics import classification_metrics
from qkcore.studies.tuning import Validation, tune_rbf
from qkcore.tables import Preprocessing, fit_preprocessor


def score_baselines(
    estimator: KernelEstimator, split: Prepared, preprocessing: Preprocessing, validation: Validation
) -> dict[str, dict[str, Any]]:
    """The tuned RBF model on the same features, and without PCA if there was one; and the majority class."""
    inputs = {"rbf": (split.X_train, split.X_test)}
    if split.preprocessor.projection is not None:
        whole = fit_preprocessor(split.train.table, split.train.y, replace(preprocessing, qubits="all"))
        inputs["rbf_without_pca"] = (
            whole.transform(split.train.table, report=False),
            whole.transform(split.test.table, report=False),
        )
    scores = {}
    for name, (X_train, X_test) in inputs.items():
        settings = dict(tune_rbf(estimator, X_train, validation)[0].settings)
        settings["gamma"] = settings.pop("bandwidth") ** 2 / X_train.shape[1]
        model = estimator.solver().set_params(kernel="rbf", **settings).fit(X_train, split.train.y)
        metrics = classification_metrics(split.test.y, model.classes_, model.decision_function(X_test))
        scores[name] = {**metrics, "settings": settings}
    classes, counts = np.unique(split.train.y, return_counts=True)
    constant = np.repeat([counts[1] - counts[0] if len(classes) == 2 else counts], len(split.test.y), axis=0)
    return scores | {"majority": classification_metrics(split.test.y, classes, constant)}
