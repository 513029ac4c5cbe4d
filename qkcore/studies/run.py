"""The main job: split a table, tune a model, fit it and score it beside classical baselines."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from qkcore.errors import check_count
from qkcore.estimators import KernelEstimator
from qkcore.execution.memory import check_fits
from qkcore.kernels import Plan
from qkcore.studies.baselines import score_baselines
from qkcore.studies.data import Data, DataSource, Prepared, load_data, prepare
from qkcore.studies.metrics import classification_metrics, decided
from qkcore.studies.model import TableModel
from qkcore.studies.splitting import Split, holdout
from qkcore.studies.tuning import Search, Trial, Tuning, Validation, coarse_bandwidths, make_validation, tune
from qkcore.tables import Preprocessing
from qkcore.tables.messages import warn


@dataclass(frozen=True, kw_only=True)
class Study:
    """Everything that decides a run."""

    data: DataSource
    estimator: KernelEstimator
    search: Search = field(default_factory=dict)
    split: Split = field(default_factory=Split)
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    tuning: Tuning = field(default_factory=Tuning)
    seed: int = 0

    def __post_init__(self) -> None:
        check_count("seed", self.seed, 0, 2**32 - 1)


@dataclass(frozen=True, eq=False)
class Run:
    """A fitted model and its scores."""

    split: Prepared
    model: TableModel
    trials: list[Trial]
    """What tuning tried, best first."""
    predicted: np.ndarray
    """The label given to each test row."""
    metrics: dict[str, float | None]
    baselines: dict[str, dict[str, Any]]
    seconds: float

    @property
    def tuned(self) -> dict[str, Any]:
        """The chosen settings, by their names in the estimator."""
        return self.trials[0].settings if self.trials else {}


def run_study(study: Study) -> Run:
    started = time.perf_counter()
    data = load_data(study.data)
    split, validation = split_study(study, data)
    estimator, trials = tuned_estimator(study, split, validation)
    training, test = plan_fit(estimator, split)
    estimator.kernel.check_budget(training + test)
    # The baselines go first, so that nothing but scoring can fail once circuits have been paid for.
    baselines = score_baselines(estimator, split, study.preprocessing, validation)
    estimator.fit(split.X_train, split.train.y)
    decisions = estimator.decision_function(split.X_test)
    predicted = decided(estimator.classes_, decisions)
    fitted = estimator.predict_precomputed(estimator.kernel_result_.matrix)
    metrics = classification_metrics(split.test.y, estimator.classes_, decisions)
    metrics["train_accuracy"] = float(np.mean(fitted == split.train.y))
    if len(set(predicted.tolist())) == 1:
        warn(
            f"The model gives every test row the label {predicted.tolist()[0]!r}. Leave bandwidth and C "
            'to be tuned, or set class_weight = "balanced" in [model] and metric = "f1" in [tuning].'
        )
    table = data.rows.table
    model = TableModel(
        split.preprocessor, estimator, data.rows.target, data.layout, table.decimal, table.missing
    )
    return Run(split, model, trials, predicted, metrics, baselines, time.perf_counter() - started)


def tuned_estimator(
    study: Study, split: Prepared, validation: Validation
) -> tuple[KernelEstimator, list[Trial]]:
    """The study's estimator, unfitted, with its open settings chosen. Submits nothing to its backend."""
    # Planning the real job finds a missing SDK, a bad option or a lack of memory before time goes on tuning.
    X, needed = split.X_train, plan_fit(first_candidate(study, split), split)[0].memory_bytes
    check_fits(needed, f"Training on {len(X):,} rows", "Set max_rows in [split], or fewer qubits.")
    trials = tune(study.estimator, study.search, X, validation) if study.search else []
    return clone(study.estimator).set_params(**trials[0].settings if trials else {}), trials


def split_study(study: Study, data: Data) -> tuple[Prepared, Validation]:
    split = prepare(data, *holdout(data.rows, study.split, study.seed), study.preprocessing)
    return split, make_validation(split.train.y, study.tuning, study.seed)


def first_candidate(study: Study, split: Prepared) -> KernelEstimator:
    """The estimator with the first value of each open setting."""
    first = {name: (values or coarse_bandwidths(split.X_train))[0] for name, values in study.search.items()}
    estimator = clone(study.estimator).set_params(**first)
    estimator.solver()
    return estimator


def plan_fit(estimator: KernelEstimator, split: Prepared) -> tuple[Plan, Plan]:
    """The plans for training and, as if every training row were a support vector, for the test rows."""
    kernel = estimator.kernel.fitted(split.X_train, split.train.y)
    return kernel.plan(split.X_train), replace(kernel.plan(split.X_test, split.X_train), upper_bound=True)
