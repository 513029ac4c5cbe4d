"""Chooses a model's settings by cross-validation, computing each kernel matrix once."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Literal

import numpy as np
from joblib import cpu_count
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import ParameterGrid
from threadpoolctl import ThreadpoolController

from qkcore.errors import InputError, check_count
from qkcore.estimators import KernelEstimator
from qkcore.estimators import cache as matrix_cache
from qkcore.execution.progress import progress_bar
from qkcore.studies.classical import on_rbf
from qkcore.studies.splitting import Blocks, Fold, folds, subsample

BANDWIDTH = "kernel__feature_map__bandwidth"

Search = Mapping[str, Sequence[Any] | None]
"""The values to try for each parameter of an estimator. `BANDWIDTH` can be None, to be found freely."""

_Metrics = dict[str, Callable[[np.ndarray, np.ndarray], float]]
_FOR_CLASSES: _Metrics = {
    "accuracy": lambda truth, predicted: np.mean(truth == predicted),
    "balanced_accuracy": balanced_accuracy_score,
    "f1": partial(f1_score, average="macro"),
}
_FOR_NUMBERS: _Metrics = {  # Negated, so that more is better.
    "rmse": lambda truth, predicted: -np.sqrt(np.mean((truth - predicted) ** 2)),
    "mae": lambda truth, predicted: -np.mean(np.abs(truth - predicted)),
}
_REFINEMENTS = (2.0, 2**0.5)  # After steps of 4, the best scale's neighbours at these ratios are tried.
_LARGER = (2, 5)  # The second sample is a third of the training rows, within these multiples of the first.
_UNRELATED = 0.1  # A typical row's largest entry with another, as a share of the largest of all.
_MOST_STEPS = 4
_TYPICAL_ENTRY = np.exp(-1)  # The median heuristic, for models that have no score.
_threads = cache(ThreadpoolController)


@dataclass(frozen=True, kw_only=True)
class Tuning:
    folds: int = 5
    max_rows: int = 750
    metric: Literal["accuracy", "balanced_accuracy", "f1", "rmse", "mae"] | None = None
    """By default "accuracy" for classes, and "rmse" for numbers."""

    def __post_init__(self) -> None:
        check_count("folds", self.folds, 2, 1000)
        check_count("max_rows", self.max_rows, 4)


@dataclass(frozen=True)
class Trial:
    settings: dict[str, Any]
    score: float


@dataclass(frozen=True, eq=False)
class Validation:
    """The training rows that tuning uses, and their folds. Models that are compared share one."""

    rows: np.ndarray
    y: Any
    folds: list[Fold]
    metric: str | None
    """None where there are no labels to score by."""
    larger: "Validation | None" = None
    """For a long table: more rows, in one fold, on which the best settings are adjusted."""


def make_validation(y: np.ndarray, tuning: Tuning, seed: int, blocks: Blocks | None = None) -> Validation:
    """`blocks` are those of the training rows, if the split has any."""
    metrics = _FOR_NUMBERS if y.dtype == float else _FOR_CLASSES
    metric = tuning.metric or ("rmse" if y.dtype == float else "accuracy")
    if metric not in metrics:
        raise InputError(f"The metric {metric!r} does not suit this target. Use one of {', '.join(metrics)}.")

    def sample(size: int, count: int) -> Validation:
        rows = subsample(y, size, seed)
        return Validation(rows, y[rows], folds(y[rows], count, seed, blocks and blocks.take(rows)), metric)

    first = sample(tuning.max_rows, tuning.folds)
    if len(y) // 3 < _LARGER[0] * tuning.max_rows:
        return first
    larger = sample(min(len(y) // 3, _LARGER[1] * tuning.max_rows), 3)
    return replace(first, larger=replace(larger, folds=larger.folds[-1:]))


def unlabelled_validation(n_rows: int, tuning: Tuning, seed: int) -> Validation:
    if tuning.metric is not None:
        raise InputError("This model learns from no labels, so nothing is scored. Remove metric in [tuning].")
    return Validation(subsample(np.zeros(n_rows), tuning.max_rows, seed), None, [], None)


def coarse_bandwidths(X: np.ndarray) -> list[float]:
    """Powers of 4, up to the one that gives a typical feature a spread near 1."""
    top = -round(np.log2(np.sqrt(X.var(axis=0).mean()) or 1) / 2)
    return [4.0**power for power in range(top - 4, top + 1)]


def tune(estimator: KernelEstimator, search: Search, X: np.ndarray, validation: Validation) -> list[Trial]:
    """Every trial, best first. The kernel is rehearsed natively, with its shots, noise and repair."""
    kernel = estimator.kernel.rehearsal(X[validation.rows])
    kernel.set_params(**{name: False for name in kernel.get_params() if name.endswith("progress")})
    rehearsed = clone(estimator).set_params(kernel=kernel)
    listed = {name: values for name, values in search.items() if values is not None}
    if BANDWIDTH in search and BANDWIDTH not in listed:
        coarse = coarse_bandwidths(X[validation.rows])
        return _search(rehearsed, listed | {BANDWIDTH: coarse}, X, validation, BANDWIDTH)
    return _search(rehearsed, listed, X, validation, None)


def tune_rbf(estimator: KernelEstimator, X: np.ndarray, validation: Validation) -> list[Trial]:
    """The same search for the same solver on exp(−‖bandwidth · (x − y)‖² / features)."""
    scale = "kernel__bandwidth"
    grid = {scale: [4 * bandwidth for bandwidth in coarse_bandwidths(X[validation.rows])[1:]]}
    return [
        Trial({name.removeprefix("kernel__"): value for name, value in trial.settings.items()}, trial.score)
        for trial in _search(on_rbf(estimator), {**grid, **estimator.search}, X, validation, scale)
    ]


def _search(
    estimator: KernelEstimator,
    grid: Mapping[str, Sequence[Any]],
    X: np.ndarray,
    validation: Validation,
    scale: str | None,
) -> list[Trial]:
    """Try the solver's settings on each matrix of the grid, and then close in on the best `scale`."""
    shaping = ("kernel__", *(() if estimator.pairwise else ("n_components", "random_state")))
    outer = {name: values for name, values in grid.items() if name.startswith(shaping)}
    inner = {name: values for name, values in grid.items() if name not in outer}
    if inner and validation.metric is None:
        raise InputError(f"There is no score by which to choose {', '.join(inner)}. Give one value.")
    coarse, refusals = ParameterGrid(outer), []
    with (
        warnings.catch_warnings(action="ignore"),  # Poor settings are tried on purpose.
        matrix_cache.disabled(),
        ThreadPoolExecutor(cpu_count()) as pool,
        progress_bar("Tuning", len(coarse) + (2 * len(_REFINEMENTS) if scale else 0)) as advance,
    ):
        first = _Round(estimator, list(outer), list(ParameterGrid(inner)), X, validation, pool, advance)
        flat: set[str] = set()  # Past a scale that leaves the rows unrelated, larger ones teach nothing.
        for settings in coarse:
            if (others := repr(settings | {str(scale): None})) in flat:
                continue
            try:
                if first.attempt(settings) and scale:
                    flat.add(others)
            except InputError as error:  # A bandwidth can take an angle outside its function's domain.
                if scale is None:
                    raise
                refusals.append(error)
        if not first.trials:
            raise refusals[0]
        for ratio in _REFINEMENTS if scale else ():
            best = first.best()
            for factor in (1 / ratio, ratio):
                first.attempt_scaled(best, str(scale), factor)
        if validation.larger is None:
            return first.ranked()
        # More rows support a narrower kernel and a weaker penalty than the first sample does.
        second = replace(first, validation=validation.larger, trials=[])
        with suppress(InputError):
            second.attempt(first.best())
            if scale and not second.climb(scale, 2**0.5):
                second.climb(scale, 2**-0.5)
        return second.ranked() + first.ranked()


@dataclass(eq=False)
class _Round:
    """The trials on one sample of rows."""

    estimator: KernelEstimator
    outer: list[str]
    """The settings that change the matrix."""
    solvers: list[dict[str, Any]]
    X: np.ndarray
    validation: Validation
    pool: Executor
    advance: Callable[[float], object]
    trials: list[Trial] = field(default_factory=list)

    def attempt(self, settings: dict[str, Any]) -> bool:
        """Add the trials on one matrix, and say whether it was close to the identity."""
        model, validation = clone(self.estimator).set_params(**settings), self.validation
        matrix, raw = model.precompute(self.X[validation.rows], validation.y)
        if validation.metric is None:
            typical = np.median(raw) / (raw.diagonal().mean() or 1)
            scores = [-float(abs(typical - _TYPICAL_ENTRY))]
        else:
            with _threads().limit(limits=1, user_api="blas"):
                scores = self._cross_validate(model, matrix, raw)
        self.trials += [Trial(settings | s, score) for s, score in zip(self.solvers, scores, strict=True)]
        self.advance(1)
        nearest = np.partition(raw, -2, axis=1)[:, -2] if model.pairwise and len(raw) > 1 else np.inf
        return bool(np.median(nearest) < _UNRELATED * raw.max())

    def attempt_scaled(self, settings: dict[str, Any], scale: str, factor: float) -> None:
        with suppress(InputError):
            self.attempt(settings | {scale: float(f"{settings[scale] * factor:.3g}")})

    def climb(self, scale: str, factor: float) -> int:
        """Multiply the best `scale` for as long as that helps, and count the steps that did."""
        for steps in range(_MOST_STEPS):
            self.attempt_scaled(best := self.best(), scale, factor)
            if self.best() == best:
                return steps
        return _MOST_STEPS

    def best(self) -> dict[str, Any]:
        return {name: self.ranked()[0].settings[name] for name in self.outer}

    def ranked(self) -> list[Trial]:
        """Best first. Among equals the earlier solver settings win, which are the more regularised."""
        order = sorted(range(len(self.trials)), key=lambda i: (-self.trials[i].score, i % len(self.solvers)))
        return [self.trials[i] for i in order]

    def _cross_validate(self, model: KernelEstimator, matrix: np.ndarray, raw: np.ndarray) -> list[float]:
        """As in a real run, the model is fitted to repaired entries and scored on raw ones."""
        y, metric = self.validation.y, (_FOR_CLASSES | _FOR_NUMBERS)[str(self.validation.metric)]

        def score_fold(fold: Fold, solvers: list[dict[str, Any]]) -> list[float]:
            fit, held_out = fold
            columns = fit if model.pairwise else np.arange(raw.shape[1])
            measured, block = (raw[rows].take(columns, axis=1) for rows in fold)
            repaired = measured if matrix is raw else matrix[fit].take(columns, axis=1)
            scores, solver = [], copy(model)
            with config_context(assume_finite=True, skip_parameter_validation=True):
                for settings in solvers:
                    solver.__dict__.update(settings)
                    predicted = solver.fit_precomputed(repaired, y[fit], measured).predict_precomputed(block)
                    scores.append(metric(y[held_out], predicted))
            return scores

        folds = self.validation.folds
        shares = [self.solvers] if len(folds) > 1 else [[settings] for settings in self.solvers]
        futures = [self.pool.submit(score_fold, fold, share) for fold in folds for share in shares]
        scores = np.concatenate([future.result() for future in futures]).reshape(len(folds), -1)
        return [float(f"{score:.12g}") for score in scores.mean(axis=0)]
