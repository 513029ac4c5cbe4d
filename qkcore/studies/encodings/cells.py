"""One model on one split: tuned and fitted on the training rows, and scored on the rest."""

import sys
import time
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import GridSearchCV

from qkcore.errors import BudgetError, InputError, TooLargeError
from qkcore.estimators import cache
from qkcore.estimators.classification import class_weights, decided
from qkcore.studies.classical import on_rbf
from qkcore.studies.data import Prepared
from qkcore.studies.encodings.design import LOGISTIC, MAJORITY, RBF_WITHOUT_PCA
from qkcore.studies.grid import Outcome, classifier_kernel, content_key
from qkcore.studies.metrics import classification_metrics
from qkcore.studies.run import Study, tuned_estimator
from qkcore.studies.tuning import Validation, tune_rbf
from qkcore.tables import fit_preprocessor

_WARM_UP_ROWS = 64


@dataclass(frozen=True, eq=False)
class _OnSplit:
    label: str
    repeat: int
    study: Study
    split: Prepared
    validation: Validation
    average: str

    def _key(self, model: Any, X_train: np.ndarray, X_test: np.ndarray, *settings: Any) -> str | None:
        arrays = [X_train, self.split.train.y, X_test, self.split.test.y]
        for sample in filter(None, (self.validation, self.validation.larger)):
            arrays += [sample.rows, *(rows for fold in sample.folds for rows in fold)]
        return content_key(model, arrays, "encodings", self.validation.metric, self.average, *settings)

    def _scores(self, decisions: np.ndarray, fitted: np.ndarray) -> dict[str, Any]:
        """`decisions` are for the test rows, and `fitted` are the labels given to the training rows."""
        y, classes = self.split.test.y, np.unique(self.split.train.y)
        scores = {
            k.removeprefix("test_"): v for k, v in classification_metrics(y, classes, decisions).items()
        }
        predicted, train = decided(classes, decisions), float(np.mean(fitted == self.split.train.y))
        if self.average != "auto":
            means = precision_recall_fscore_support(
                y, predicted, labels=np.unique(y), average=self.average, zero_division=0
            )
            scores |= dict(zip(("precision", "recall", "f1"), map(float, means[:3]), strict=True))
        one_class = len(np.unique(predicted)) == 1
        return scores | {"train_accuracy": train, "gap": train - scores["accuracy"], "one_class": one_class}

    def _fit(self, model: Any, X_train: np.ndarray, X_test: np.ndarray) -> dict[str, Any]:
        started = time.perf_counter()
        with cache.disabled():
            decisions = model.fit(X_train, self.split.train.y).decision_function(X_test)
        seconds = time.perf_counter() - started
        fitted = (
            model.predict(X_train) if isinstance(model, LogisticRegression) else model.training_predictions()
        )
        return self._scores(decisions, fitted) | {"seconds": seconds}


@dataclass(frozen=True, eq=False)
class Encoding(_OnSplit):
    backend_details: dict[str, Any]
    local: bool

    @cached_property
    def key(self) -> str | None:
        settings = list(self.study.search.items()), self.backend_details
        model, split = self.study.estimator, self.split
        return None if self.local else self._key(model, split.X_train, split.X_test, *settings)

    def run(self) -> Outcome:
        try:
            return Outcome(self._row())
        except (BudgetError, TooLargeError):
            raise
        except InputError as error:
            return Outcome({"refused": str(error)})

    def _row(self) -> dict[str, Any]:
        X, y = self.split.X_train, self.split.train.y
        model, trials = tuned_estimator(self.study, self.split, self.validation)
        kernel = classifier_kernel(model).fitted(X, y).set_params(progress=False)
        model.set_params(kernel=kernel)
        # Loading compiled code is no part of a map's time. Some of it loads only for many rows.
        free = kernel.backend == "native" and not self.local
        if free:
            kernel(X[:_WARM_UP_ROWS], X[:_WARM_UP_ROWS])
        loaded, row = len(sys.modules), self._fit(model, X, self.split.X_test)
        if free and len(sys.modules) > loaded:
            row = self._fit(model, X, self.split.X_test)
        circuit = kernel.circuit(X.shape[1]).lower()
        tuned = {k.rpartition("__")[2]: v for k, v in trials[0].settings.items()} if trials else {}
        return row | {
            "qubits": circuit.n_qubits,
            "gates": len(circuit),
            "depth": circuit.depth(),
            "tuned": tuned,
        }


@dataclass(frozen=True, eq=False)
class Baseline(_OnSplit):
    """The classical model that `label` names, tuned on the same folds."""

    local = False

    @cached_property
    def key(self) -> str | None:
        return self._key(self.study.estimator, *self._inputs, self.label)

    @cached_property
    def _inputs(self) -> tuple[np.ndarray, np.ndarray]:
        train, test = self.split.train, self.split.test
        if self.label != RBF_WITHOUT_PCA:
            return self.split.X_train, self.split.X_test
        whole = fit_preprocessor(train.table, train.y, replace(self.study.preprocessing, qubits="all"))
        return whole.transform(train.table, report=False), whole.transform(test.table, report=False)

    def run(self) -> Outcome:
        (X, X_test), estimator = self._inputs, self.study.estimator
        if self.label == MAJORITY:
            classes, counts = np.unique(self.split.train.y, return_counts=True)
            votes = np.repeat([np.diff(counts)[0] if len(classes) == 2 else counts], len(X_test), axis=0)
            return Outcome(self._scores(votes, classes[counts.argmax()]) | {"tuned": {}})
        if self.label == LOGISTIC:
            model = LogisticRegression(
                max_iter=1000, class_weight=class_weights(estimator, self.split.train.y)
            )
            tuned = _tune_logistic(model, X, self.validation)
            return Outcome(self._fit(model.set_params(**tuned), X, X_test) | {"tuned": tuned})
        tuned = tune_rbf(estimator, X, self.validation)[0].settings
        return Outcome(self._fit(on_rbf(estimator, **tuned), X, X_test) | {"tuned": tuned})


def _tune_logistic(model: LogisticRegression, X: np.ndarray, validation: Validation) -> dict[str, Any]:
    scoring = "f1_macro" if validation.metric == "f1" else validation.metric
    search = GridSearchCV(
        model, {"C": [0.1, 1.0, 10.0, 100.0]}, scoring=scoring, cv=validation.folds, refit=False
    )
    with warnings.catch_warnings(action="ignore"):  # Poor settings are tried on purpose.
        return search.fit(X[validation.rows], validation.y).best_params_
