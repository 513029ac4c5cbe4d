"""The main job: split a table, tune a model, fit it and score it beside classical baselines."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pandas import DataFrame
from sklearn.base import clone

from qkcore.errors import InputError, check_count
from qkcore.estimators import KernelEstimator, cache
from qkcore.execution.memory import check_fits
from qkcore.kernels import Plan
from qkcore.studies.advice import warn_of_kernel, warn_of_predictions
from qkcore.studies.baselines import score_baselines
from qkcore.studies.data import Data, DataSource, Prepared, load_data, prepare
from qkcore.studies.metrics import Scores, score_outputs, training_metrics
from qkcore.studies.model import TableModel
from qkcore.studies.outputs import Outputs, model_outputs
from qkcore.studies.paid import paid_settings
from qkcore.studies.splitting import Blocks, Split, check_classes, holdout
from qkcore.studies.tasks import SUPERVISED, check_no_stray_fraction, is_continuous, labels_for, normal_rows
from qkcore.studies.tuning import (
    Search,
    Trial,
    Tuning,
    Validation,
    coarse_bandwidths,
    make_validation,
    tune,
    unlabelled_validation,
)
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
    regression: tuple[KernelEstimator, Search] | None = None
    """What takes the place of `estimator` and `search` if the target turns out to be continuous."""

    def __post_init__(self) -> None:
        check_count("seed", self.seed, 0, 2**32 - 1)
        if self.data.normal is not None and self.estimator.task != "outliers":
            raise InputError('normal in [data] goes with name = "one_class_svm" in [model].')
        if self.split.column not in (None, *self.data.drop):
            drop = (*self.data.drop, self.split.column)
            object.__setattr__(self, "data", replace(self.data, drop=drop))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Run:
    """A fitted model and its scores."""

    study: Study
    """As it was run, with the model that suits its target."""
    split: Prepared
    model: TableModel
    trials: list[Trial]
    """What tuning tried, best first."""
    outputs: Outputs
    """For the test rows."""
    metrics: Scores
    baselines: dict[str, Scores]
    training: Plan
    seconds: float

    @property
    def predicted(self) -> np.ndarray:
        return self.outputs.predicted

    @property
    def tuned(self) -> dict[str, Any]:
        """The chosen settings, by their names in the estimator."""
        return self.trials[0].settings if self.trials else {}


def run_study(study: Study) -> Run:
    started = time.perf_counter()
    study, data = open_study(study)
    split, validation = split_study(study, data, latest=True)
    estimator, trials = tuned_estimator(study, split, validation)
    training, test = plan_fit(estimator, split)
    estimator.kernel.check_budget(training + test)
    # The baselines go first, so that nothing but scoring can fail once circuits have been paid for.
    baselines = score_baselines(estimator, split, study.preprocessing, validation)
    with cache.disabled():
        names = split.preprocessor.feature_names
        estimator.fit(
            DataFrame(split.X_train, columns=names if len(set(names)) == len(names) else None),
            _labels(estimator, split),
        )
        estimator.__dict__.pop("feature_names_in_", None)  # They were for the kernel's warnings alone.
        if hasattr(estimator, "kernel_result_"):
            warn_of_kernel(estimator.kernel_result_)
        outputs = model_outputs(estimator, split.X_test)
    metrics = score_outputs(estimator, split, outputs) | training_metrics(estimator, split.train.y)
    warn_of_predictions(estimator, outputs.predicted)
    table = data.rows.table
    model = TableModel(
        split.preprocessor, estimator, data.rows.target, data.layout, table.decimal, table.missing
    )
    seconds = time.perf_counter() - started
    return Run(study, split, model, trials, outputs, metrics, baselines, training, seconds)


def open_study(study: Study) -> tuple[Study, Data]:
    """The study's data, and the study with the model that suits their target."""
    data = load_data(study.data, needs_labels=study.estimator.task in SUPERVISED)
    if study.regression and is_continuous(data.rows.y):
        check_no_stray_fraction(data.rows)
        study = replace(study, estimator=study.regression[0], search=study.regression[1], regression=None)
    return study, data


def tuned_estimator(
    study: Study, split: Prepared, validation: Validation
) -> tuple[KernelEstimator, list[Trial]]:
    """The study's estimator, unfitted, with its open settings chosen. Submits nothing to its backend."""
    # Planning the real job finds a missing SDK, a bad option or a lack of memory before time goes on tuning.
    X, needed = split.X_train, plan_fit(first_candidate(study, split), split)[0].memory_bytes
    remedy = 'Set name = "nystroem" in [model], max_rows in [split], or fewer qubits.'
    check_fits(needed, f"Training on {len(X):,} rows", remedy)
    if not study.search:
        return clone(study.estimator), []
    trials, y = tune(study.estimator, study.search, X, validation), _labels(study.estimator, split)
    if paid := paid_settings(study.estimator, study.search, trials[0].settings, split, y):
        kept = ", ".join(f"{name.rpartition('__')[2]} = {value}" for name, value in paid.items())
        warn(
            f"Kept {kept} from an earlier run, whose counts the ledger holds. Set another value to change it."
        )
        trials = tune(study.estimator, {**study.search, **{k: [v] for k, v in paid.items()}}, X, validation)
    return clone(study.estimator).set_params(**trials[0].settings), trials


def split_study(study: Study, data: Data, latest: bool = False) -> tuple[Prepared, Validation]:
    """With `latest`, a chronological split tests on the end of the series whatever the seed."""
    task, settings = study.estimator.task, study.preprocessing
    data = replace(data, rows=labels_for(task, data.rows))
    if task == "classification" or (task == "outliers" and data.rows.labelled):
        check_classes(data.rows)
    at_end = latest and study.split.method == "chronological"
    train, test = holdout(data.rows, study.split, 0 if at_end else study.seed)
    if task in SUPERVISED:
        split, blocks = prepare(data, train, test, settings), Blocks.of(data.rows, study.split)
        return split, make_validation(split.train.y, study.tuning, study.seed, blocks and blocks.take(train))
    if task == "outliers":
        train = normal_rows(data.rows, train, study.data.normal)
    split = prepare(data, train, test, replace(settings, pca="plain"))
    return split, unlabelled_validation(len(train), study.tuning, study.seed)


def first_candidate(study: Study, split: Prepared) -> KernelEstimator:
    """The estimator with the first value of each open setting."""
    first = {name: (values or coarse_bandwidths(split.X_train))[0] for name, values in study.search.items()}
    estimator = clone(study.estimator).set_params(**first)
    estimator.solver()
    return estimator


def plan_fit(estimator: KernelEstimator, split: Prepared) -> tuple[Plan, Plan]:
    """The plans for training and for the test rows."""
    return estimator.plan(split.X_train, _labels(estimator, split), split.X_test)


def _labels(estimator: KernelEstimator, split: Prepared) -> np.ndarray | None:
    return split.train.y if estimator.task in SUPERVISED else None
