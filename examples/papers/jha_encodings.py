"""Jha et al. (Sci. Rep. 16:8142, 2026): six nonlinear encodings on Circle, Moon and XOR."""

import warnings

import numpy as np
import pandas as pd
from common import parser, save, summarise
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

import qkcore as qk

FUNCTIONS = ("jha", "product", "complement", "gaussian", "secant", "cosine")
ROTATIONS = {"Circle": "X", "Moon": "Y", "XOR": "X"}
ALPHAS = (0.5, 1, 2, 3)


def dataset(name, seed):
    """100 points in [−1, 1]²."""
    if name == "Circle":
        X, y = make_circles(100, noise=0.025, random_state=seed)
    elif name == "Moon":
        X, y = make_moons(100, noise=0.1, random_state=seed)
    else:
        corners = [(1, 1), (-1, -1), (1, -1), (-1, 1)]
        X, corner = make_blobs(100, centers=corners, cluster_std=0.25, random_state=seed)
        y = corner // 2
    return minmax_scale(X, (-1, 1)), y


def kernel(name, function, alpha=2):
    return qk.FidelityKernel(qk.maps.Nonlinear(function, rotation=ROTATIONS[name], alpha=alpha))


def scores(name, seed, alphas):
    """Five-fold accuracy, in percent, of every encoding on one draw of the data."""
    X, y = dataset(name, seed)
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)

    def row(function, alpha, model, inputs):
        accuracy = 100 * cross_val_score(model, inputs, y, cv=folds).mean()
        return {"data": name, "seed": seed, "function": function, "alpha": alpha, "accuracy": accuracy}

    for function in FUNCTIONS:
        for alpha in alphas:
            # These maps learn nothing from the rows, so one matrix serves every fold.
            quantum = kernel(name, function, alpha)
            minimum = 100 * qk.diagnostics.minimum_accuracy(quantum, X, y).accuracy
            yield row(function, alpha, SVC(kernel="precomputed"), quantum(X)) | {"minimum": minimum}
    yield row("classical RBF", None, SVC(), X)


def plot_boundaries(steps):
    figure = Figure(figsize=(9.6, 5), layout="constrained")
    ticks = np.linspace(-1.1, 1.1, steps)
    grid = np.dstack(np.meshgrid(ticks, ticks)).reshape(-1, 2)
    for name, axes in zip(ROTATIONS, figure.subplots(3, 6), strict=True):
        X, y = dataset(name, seed=0)
        axes[0].set_ylabel(name)
        for function, ax in zip(FUNCTIONS, axes, strict=True):
            decision = qk.QSVC(kernel(name, function)).fit(X, y).decision_function(grid)
            regions = {"levels": [-np.inf, 0, np.inf], "colors": ["#cce3f0", "#f7dfcc"]}
            ax.contourf(ticks, ticks, decision.reshape(steps, steps), **regions)
            ax.scatter(*X.T, s=5, c=np.where(y, "#d55e00", "#0072b2"))
            ax.set(xticks=[], yticks=[], title=function if name == "Circle" else "")
    return figure


def main(argv=None):
    args = parser(__doc__).parse_args(argv)
    seeds, alphas, steps = (1, (2,), 12) if args.small else (20, ALPHAS, 120)
    warnings.filterwarnings("ignore", "The angles of", qk.QkcoreWarning)  # The paper's own settings.
    rows = pd.DataFrame(r for name in ROTATIONS for s in range(seeds) for r in scores(name, s, alphas))
    figure = plot_boundaries(steps)
    at_two, by = rows[rows["alpha"].fillna(2) == 2], ["function", "data"]
    print(f"Accuracy at α = 2: mean ± standard deviation over {seeds} draw(s) of the data")
    print(summarise(at_two, by, "accuracy", 1, "std"))
    print("\nMinimum accuracy at α = 2")
    print(summarise(at_two.dropna(), by, "minimum", 1, "std"))
    print("\nAccuracy against α")
    print(summarise(rows.dropna(), [*by, "alpha"], "accuracy", 1, "std"))
    save(args.out, "jha_encodings", rows, figure)
    return rows


if __name__ == "__main__":
    main()
