"""Held-out error after a repair, for each way of treating test rows. Run this module for the whole table."""

import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.svm import SVC

import qkcore as qk
from benchmarks.harness import Row, benchmark
from benchmarks.repair import components
from qkcore.estimators.correction import correct_for_repair

KERNELS = {
    "fidelity, 100 shots": (qk.FidelityKernel, 100),
    "fidelity, 1,000 shots": (qk.FidelityKernel, 1000),
    "projected, 100 shots": (qk.ProjectedKernel, 100),
}
MODELS = (("SVC", 1), ("SVC", 10), ("SVC", 100), ("ridge", 0.1))
SEEDS = range(20, 25)  # The correction's form was chosen on other seeds.


def _tables() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    synthetic = datasets.make_classification(500, 4, n_informative=4, n_redundant=0, random_state=0)
    for (X, y), width in (
        (datasets.load_breast_cancer(return_X_y=True), 4),
        (datasets.load_wine(return_X_y=True), 4),
        (datasets.load_digits(return_X_y=True), 6),
        (datasets.make_moons(500, noise=0.25, random_state=0), 2),
        (synthetic, 4),
    ):
        yield components(X, width), 2.0 * (y % 2) - 1


def _solve(model: tuple[str, float], matrix: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if model[0] == "ridge":
        return np.linalg.solve(matrix + model[1] * np.eye(len(y)), y[:, None]), np.zeros(1)
    svc, coefficients = SVC(kernel="precomputed", C=model[1]).fit(matrix, y), np.zeros((len(y), 1))
    coefficients[svc.support_] = svc.dual_coef_.T
    return coefficients, svc.intercept_


def _errors(kernel: Any, X: np.ndarray, y: np.ndarray) -> Iterator[dict[str, float]]:
    """For each model and treatment, the percentage misclassified or, for ridge, the squared error."""
    order = np.random.default_rng(kernel.seed).permutation(len(y))
    train, test = np.split(order, [min(150, len(y) * 2 // 3)])
    test = test[:300]
    result, block = kernel.evaluate(X[train]), kernel(X[test], X[train])
    finer = kernel.set_params(shots=2 * kernel.shots)(X[test], X[train])
    matrix, raw, clipped = result.matrix, result.raw, qk.repair_psd(result.raw)
    values, vectors = np.linalg.eigh(raw)
    kept = (np.vecdot(vectors.T @ matrix, vectors.T) / np.where(values > 0, values, np.inf)).clip(0, 1)
    for model in MODELS:
        (a, b), clip = _solve(model, matrix, y[train]), _solve(model, clipped, y[train])
        fits = {
            "default": correct_for_repair(a, b, matrix, raw),
            "as solved": (a, b),
            "spectral filter": ((vectors * kept) @ (vectors.T @ a), b),
            "projection": ((vectors * (values > 0)) @ (vectors.T @ a), b),
            "always dense": correct_for_repair(a, b, matrix, raw, dense_above=0),
            "never dense": correct_for_repair(a, b, matrix, raw, dense_above=1),
            "clip, as solved": clip,
            "clip, corrected": correct_for_repair(*clip, clipped, raw),
        }
        sums = {name: (block @ a + b)[:, 0] * y[test] for name, (a, b) in fits.items()}
        a, b = fits["never dense"]
        sums["never dense, twice the shots"] = (finer @ a + b)[:, 0] * y[test]
        losses = {name: (s - 1) ** 2 if model[0] == "ridge" else 100 * (s < 0) for name, s in sums.items()}
        columns = {f"{name} columns": 100 * np.mean(fits[name][0] != 0) for name in ("as solved", "default")}
        yield {name: loss.mean() for name, loss in losses.items()} | columns


def _study() -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    tables = list(_tables())
    for name, (kind, shots) in KERNELS.items():
        runs = []
        for (X, y), bandwidth, seed in product(tables, (0.1, 0.4), SEEDS):
            feature_map = qk.maps.ZZ(bandwidth=bandwidth, entanglement="linear")
            with warnings.catch_warnings(action="ignore", category=qk.QkcoreWarning):
                runs.append(list(_errors(kind(feature_map, shots=shots, seed=seed, progress=False), X, y)))
        for model, scores in zip(MODELS, zip(*runs, strict=True), strict=True):
            yield f"{name}, {model[0]} {model[1]}", {k: np.array([s[k] for s in scores]) for k in scores[0]}


@benchmark
def repair_held_out() -> Iterator[Row]:
    """The target leaves room for the standard error of a paired difference."""
    for work, errors in _study():
        ours, theirs = errors["default"].mean(), errors["clip, as solved"].mean()
        yield Row(work, "clip", ours, theirs, 0.97, unit="MSE" if "ridge" in work else "%")


if __name__ == "__main__":
    for work, errors in _study():
        default = errors.pop("default")
        columns = [f"{name} {errors.pop(name).mean():.0f}%" for name in list(errors) if "columns" in name]
        gaps = {name: error - default for name, error in errors.items()}
        paired = [f"{k} {g.mean():+.2f} ± {g.std(ddof=1) / len(g) ** 0.5:.2f}" for k, g in gaps.items()]
        print(work, *columns, f"default {default.mean():.2f}", *paired, sep=" | ")
