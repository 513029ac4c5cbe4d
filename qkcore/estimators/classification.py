"""What classifiers share."""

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
        compute_class_weight(getattr(self, "class_weight", None), classes=classes, y=y)
