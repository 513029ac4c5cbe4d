"""Chooses a model's settings by cross-validation, computing each kernel matrix once."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from os import cpu_count
from typing import Any, Literal

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import ParameterGrid

from qkcore.errors import InputError, check_count
from qkcore.estimators import KernelEstimator
from qkcore.execution.progress import progress_bar
from qkcore.studies.splitting import Fold, folds, subsample

BANDWIDTH = "kernel__feature_map__bandwidth"

Search = Mapping[str, Sequence[Any] | None]
"""The values to try for each parameter of an estimator. `BANDWIDTH` can be None, to be found freely."""

_Matrices = tuple[np.ndarray, np.ndarray]  # Repaired, and raw.

_METRICS: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {
    "accuracy": lambda truth, predicted: np.mean(truth == predicted),
    "balanced_accuracy": balanced_accuracy_score,
    "f1": partial(f1_score, average="macro"),
}
_REFINEMENTS = (2.0, 2**0.5)  # After steps of 4, the best scale's neighbours at these ratios are tried.


@dataclass(frozen=True, kw_only=True)
class Tuning:
    folds: int = 5
    max_rows: int = 750
    metric: Literal["accuracy", "balanced_accuracy", "f1"] = "accuracy"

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
    y: np.ndarray
    folds: list[Fold]
    metric: str


def make_validation(y: np.ndarray, tuning: Tuning, seed: int) -> Validation:
    rows = subsample(y, tuning.max_rows, seed)
    return Validation(rows, y[rows], folds(y[rows], tuning.folds, seed), tuning.metric)


def coarse_bandwidths(X: np.ndarray) -> list[float]:
    """Powers of 4, up to the one that gives a typical feature a spread near 1."""
    top = -round(np.log2(np.sqrt(X.var(axis=0).mean()) or 1) / 2)
    return [4.0**power for power in range(top - 4, top + 1)]


def tune(estimator: KernelEstimator, search: Search, X: np.ndarray, validation: Validation) -> list[Trial]:
    """Every trial, best first. The kernel is rehearsed natively, with its shots, noise and repair."""
    X = X[validation.rows]

    def evaluate(settings: dict[str, Any]) -> _Matrices:
        kernel = clone(estimator).set_params(**settings).kernel.rehearsal().set_params(progress=False)
        result = kernel.fitted(X, validation.y).evaluate(X)
        return result.matrix, result.raw

    listed = {name: values for name, values in search.items() if values is not None}
    outer = {name: values for name, values in listed.items() if name.startswith("kernel__")}
    inner = {name: values for name, values in listed.items() if name not in outer}
    if BANDWIDTH in search and BANDWIDTH not in listed:
        return _search(
            estimator, evaluate, outer | {BANDWIDTH: coarse_bandwidths(X)}, inner, validation, BANDWIDTH
        )
    return _search(estimator, evaluate, outer, inner, validation, None)


def tune_rbf(estimator: KernelEstimator, X: np.ndarray, validation: Validation) -> list[Trial]:
    """The same search for the same solver on exp(−‖bandwidth · (x − y)‖² / features)."""
    X = X[validation.rows]

    def evaluate(settings: dict[str, Any]) -> _Matrices:
        matrix = rbf_kernel(X * settings["bandwidth"])
        return matrix, matrix

    outer = {"bandwidth": [4 * bandwidth for bandwidth in coarse_bandwidths(X)[1:]]}
    return _search(estimator, evaluate, outer, estimator.search, validation, "bandwidth")


def _search(
    estimator: KernelEstimator,
    evaluate: Callable[[dict[str, Any]], _Matrices],
    outer: Mapping[str, Sequence[Any]],
    inner: Mapping[str, Sequence[Any]],
    validation: Validation,
    refined: str | None,
) -> list[Trial]:
    """Try the `inner` grid on each matrix of the `outer` one, and then close in on the best `refined`."""
    trials: list[Trial] = []
    refusals: list[InputError] = []
    coarse, solvers = ParameterGrid(outer), list(ParameterGrid(inner))
    ratios = _REFINEMENTS if refined else ()
    with (
        warnings.catch_warnings(action="ignore"),  # Poor settings are tried on purpose.
        ThreadPoolExecutor(cpu_count()) as pool,
        progress_bar("Tuning", len(coarse) + 2 * len(ratios)) as advance,
    ):

        def attempt(settings: dict[str, Any], optional: bool) -> None:
            try:
                matrices = evaluate(settings)
            except InputError as error:  # A bandwidth can take an angle outside its function's domain.
                if not optional:
                    raise
                refusals.append(error)
                return
            score_fold = partial(_score_fold, estimator, solvers, matrices, validation)
            by_fold = pool.map(score_fold, validation.folds)
            scores = np.mean(list(by_fold), axis=0).round(12).tolist()
            trials.extend(
                Trial(settings | solver, score) for solver, score in zip(solvers, scores, strict=True)
            )
            advance(1)

        for settings in coarse:
            attempt(settings, optional=refined is not None)
        if not trials:
            raise refusals[0]
        for ratio in ratios:
            best = {name: _ranked(trials, solvers)[0].settings[name] for name in outer}
            for factor in (1 / ratio, ratio):
                attempt(best | {str(refined): float(f"{best[str(refined)] * factor:.3g}")}, optional=True)
    return _ranked(trials, solvers)


def _ranked(trials: list[Trial], solvers: list[dict[str, Any]]) -> list[Trial]:
    """Best first. Among equals the earlier solver settings win, which are the more regularised."""
    order = sorted(range(len(trials)), key=lambda i: (-trials[i].score, i % len(solvers)))
    return [trials[i] for i in order]


def _score_fold(
    estimator: KernelEstimator,
    solvers: list[dict[str, Any]],
    matrices: _Matrices,
    validation: Validation,
    fold: Fold,
) -> list[float]:
    """As in a real run, the model is fitted to repaired entries and scored on raw ones."""
    fit, held_out = fold
    square, y = np.ix_(fit, fit), validation.y
    repaired, measured = matrices
    raw, block = measured[square], measured[np.ix_(held_out, fit)]
    matrix = raw if repaired is measured else repaired[square]
    model, metric = clone(estimator), _METRICS[validation.metric]
    with config_context(assume_finite=True):
        return [
            metric(
                y[held_out],
                model.set_params(**s).fit_precomputed(matrix, y[fit], raw).predict_precomputed(block),
            )
            for s in solvers
        ]
