"""What classifiers share."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from qkcore.errors import InputError
from qkcore.estimators.base import Predictor


def decided(classes: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """The labels that a `decision_function` implies."""
    return classes[(decisions > 0).astype(int) if decisions.ndim == 1 else decisions.argmax(axis=1)]


def class_weights(model: Any, y: np.ndarray) -> Any:
    """The model's `class_weight`, if any. A config's keys are text even where the labels are numbers."""
    weights = getattr(model, "class_weight", None)
    if not isinstance(weights, Mapping):
        return weights
    if not all(isinstance(weight, Real) and 0 <= float(weight) < np.inf for weight in weights.values()):
        raise InputError(f"class_weight must give each class a finite number of at least 0, not {weights}.")
    labels = {str(label): label for label in np.unique(y).tolist()}
    return {labels.get(key, key): weight for key, weight in weights.items()}


class Classifier(ClassifierMixin, Predictor):
    """`_solve` also sets `classes_`."""

    task = "classification"
    _fitted_arrays: ClassVar[tuple[str, ...]] = ("classes_",)

    def decision_function(self, X: Any) -> np.ndarray:
        """For two classes, one value a row that is positive for `classes_[1]`. For more, one per class."""
        return self._decisions(self._sums(X))

    def _decisions(self, sums: np.ndarray) -> np.ndarray:
        return sums[:, 0] if len(self.classes_) == 2 else sums

    def _outcome(self, sums: np.ndarray) -> np.ndarray:
        return decided(self.classes_, self._decisions(sums))

    def _check_labels(self, y: np.ndarray) -> None:
        check_classification_targets(y)
        classes = np.unique(y)
        if len(classes) < 2:
            raise InputError(f"y has one class, {classes.tolist()[0]!r}. Give rows of at least two classes.")
        compute_class_weight(class_weights(self, y), classes=classes, y=y)
