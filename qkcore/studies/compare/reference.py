"""The exact, noiseless model that everything measured is held against."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from qkcore.estimators import KernelEstimator
from qkcore.studies.data import Prepared
from qkcore.studies.grid import classifier_kernel
from qkcore.studies.run import Study, tuned_estimator
from qkcore.studies.tuning import Validation


@dataclass(frozen=True, eq=False)
class Reference:
    estimator: KernelEstimator
    """Unfitted, with the settings that every platform shares."""
    tuned: dict[str, Any]
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    matrix: np.ndarray
    predicted: np.ndarray

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.predicted == self.y_test))


def make_reference(study: Study, split: Prepared, validation: Validation, shots: int | None) -> Reference:
    """Open settings are tuned once, natively and without noise, to suit that many shots."""
    own = classifier_kernel(study.estimator)
    seed = study.seed if own.seed is None else own.seed
    ideal = own.rehearsal().set_params(noise=None, mitigation=None, psd="auto", shots=shots, seed=seed)
    rehearsed = replace(study, estimator=clone(study.estimator).set_params(kernel=ideal))
    exact, trials = tuned_estimator(rehearsed, split, validation)
    exact.set_params(kernel__shots=None).fit(split.X_train, split.train.y)
    settings = trials[0].settings if trials else {}
    return Reference(
        clone(study.estimator).set_params(**settings, kernel__seed=seed),
        {name.rpartition("__")[2]: value for name, value in settings.items()},
        split.X_train,
        split.train.y,
        split.X_test,
        split.test.y,
        exact.kernel_result_.matrix,
        exact.predict(split.X_test),
    )
