"""Jha et al. (EPJ Quantum Technol. 12:130, 2025): a spiking reservoir feeds a quantum kernel, on EEG."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
from common import parser, read_numbers, save, summarise
from reservoir import SpikingReservoir, encode
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import qkcore as qk

CHANNELS = ("AF3", "F7", "F3", "FC5", "T7", "P7", "O1", "O2", "P8", "T8", "FC6", "F4", "F8", "AF4")


def load(folder):
    y = read_numbers(folder / "tar_class_labels.csv", header=False)[:, 0].astype(int)
    return np.array([read_numbers(folder / f"sam{i + 1}_eeg.csv", header=False) for i in range(len(y))]), y


def generate():
    """Random walks, whose steps are larger from class to class."""
    y = np.repeat([1, 2, 3], 10)
    steps = np.random.default_rng(0).normal(size=(len(y), 64, len(CHANNELS)))
    return (steps * np.array([0.3, 0.6, 3])[y - 1, None, None]).cumsum(axis=1), y


def models(features, input_counts, pair):
    """Each model, with the table that it reads."""
    two = features[:, pair]
    paper = qk.FidelityKernel(qk.maps.Nonlinear("jha"))
    toolbox = qk.FidelityKernel(qk.maps.Nonlinear("jha", rotation="Z", alpha=1, reps=1))
    classical = make_pipeline(StandardScaler(), SVC())
    return {
        "Quantum, benchmark's map": (make_pipeline(MinMaxScaler((-1, 1), clip=True), qk.QSVC(paper)), two),
        "Quantum, toolbox's map": (make_pipeline(StandardScaler(), qk.QSVC(toolbox)), two),
        "RBF": (classical, two),
        "RBF, no reservoir": (classical, input_counts[:, pair]),
        "RBF, all channels": (classical, features),
        "RBF, all channels, no reservoir": (classical, input_counts),
    }


def cross_validate(X, y, reservoir, pair, n_folds):
    """Each fold's accuracy on each pair of classes. The reservoir sees the fold's training trials only."""
    input_counts, seed = encode(X, reservoir.rise).sum(axis=1), reservoir.seed
    for train, test in StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(X, y):
        order = np.random.default_rng(seed).permutation(train)  # The files are sorted by class.
        features = reservoir.fit(X[order]).transform(X)
        for classes in combinations(np.unique(y), 2):
            fit, held = (rows[np.isin(y[rows], classes)] for rows in (train, test))
            for name, (model, table) in models(features, input_counts, pair).items():
                accuracy = model.fit(table[fit], y[fit]).score(table[held], y[held])
                yield {
                    "seed": seed,
                    "model": name,
                    "classes": "{} v {}".format(*classes),
                    "accuracy": accuracy,
                }


def main(argv=None):
    options = parser(__doc__, data="the folder wrist_movement_eeg")
    options.add_argument("--channels", nargs=2, choices=CHANNELS, default=["AF3", "T7"], metavar="NAME")
    args = options.parse_args(argv)
    X, y = generate() if args.small else load(args.data)
    side, seeds, n_folds = (6, 1, 2) if args.small else (10, 10, 5)
    pair = [CHANNELS.index(name) for name in args.channels]
    warnings.filterwarnings("ignore", "The angles of", qk.QkcoreWarning)  # The toolbox's own scaling.
    folds = pd.DataFrame(
        row
        for seed in range(seeds)
        for row in cross_validate(X, y, SpikingReservoir(side, seed=seed), pair, n_folds)
    )
    rows = folds.groupby(["seed", "model", "classes"], sort=False, as_index=False).mean()
    print(f"{n_folds}-fold accuracy: mean ± standard deviation over {seeds} reservoir(s) and sets of folds")
    print(summarise(rows, ["model", "classes"], "accuracy", 2, "std"))
    save(args.out, "jha_reservoir", rows)
    return rows


if __name__ == "__main__":
    main()
