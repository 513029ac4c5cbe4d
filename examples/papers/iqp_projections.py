"""The IQP projected kernel: its rank, random against basis observables, and concentration against width."""

import warnings

import numpy as np
import pandas as pd
from common import parser, read_numbers, save, summarise
from matplotlib.figure import Figure
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import QuantileTransformer

import qkcore as qk

BANDWIDTHS = {"1": 1.0, "π": np.pi}
SHOTS = 1000


def generate():
    X = np.random.default_rng(0).normal(size=(400, 6))
    return X, X[:, 0] + X[:, 1] > 0


def sample(X, y, size, seed):
    """Training and test rows. Each feature becomes its quantile among the training rows, from 0 to 1."""
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, train_size=size, test_size=size, stratify=y, random_state=seed
    )
    scaler = QuantileTransformer(n_quantiles=size).fit(X_train)
    return scaler.transform(X_train), scaler.transform(X_test), y_train, y_test


def projections(X_train, X_test, y_train, y_test, seed):
    """The linear projected kernel with m observables, up to all 2ⁿ − 1 products of Z."""
    n = X_train.shape[1]
    for observables in ("basis", "random"):
        for m in 2 ** np.arange(1, n + 1) - 1:
            kernel = qk.ProjectedKernel(
                qk.maps.IQP(), observables=observables, n_observables=m, outer="linear", observable_seed=seed
            )
            spectrum = qk.diagnostics.spectrum(kernel(X_train))
            yield {
                "seed": seed,
                "observables": observables,
                "m": m,
                "only_x": sum(set(string) <= {"I", "X"} for string in kernel.pauli_strings(n)),
                "rank": spectrum.rank,
                "effective_rank": spectrum.effective_rank,
                "accuracy": qk.QSVC(kernel).fit(X_train, y_train).score(X_test, y_test),
            }


def concentration(X, seed):
    """Each kernel's variance off the diagonal, and that of shot noise, on the first n features."""
    for name, kind in (("fidelity", qk.FidelityKernel), ("projected", qk.ProjectedKernel)):
        for label, bandwidth in BANDWIDTHS.items():
            for n in range(2, X.shape[1] + 1, 2):
                kernel = kind(qk.maps.IQP(bandwidth=bandwidth), psd="none", seed=seed)
                exact = qk.diagnostics.concentration(kernel(X[:, :n]))
                sampled = qk.diagnostics.concentration(kernel.set_params(shots=SHOTS).evaluate(X[:, :n]))
                yield {
                    "seed": seed,
                    "kernel": f"{name}, bandwidth {label}",
                    "qubits": n,
                    "mean": exact.mean,
                    "variance": exact.variance,
                    "signal_to_noise": np.sqrt(exact.variance / sampled.shot_variance),
                }


def plot(ranks, spreads):
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    panels = [
        (ranks, "observables", "m", "rank", {"xlabel": "Observables", "ylabel": "Rank"}),
        (ranks, "observables", "m", "accuracy", {"xlabel": "Observables", "ylabel": "Test accuracy"}),
        (
            spreads,
            "kernel",
            "qubits",
            "variance",
            {"xlabel": "Qubits", "ylabel": "Variance", "yscale": "log"},
        ),
    ]
    for ax, (rows, series, x, value, labels) in zip(figure.subplots(1, 3), panels, strict=True):
        for name, group in rows.groupby(series):
            found = group.groupby(x)[value].agg(["mean", "sem"])
            ax.errorbar(found.index, found["mean"], found["sem"], marker=".", label=name)
        ax.set(**labels)
        ax.locator_params(axis="x", integer=True)
        ax.legend(frameon=False, fontsize=8, loc="lower left" if x == "qubits" else "upper left")
    return figure


def main(argv=None):
    args = parser(__doc__, data="a table of numbers with the label last, such as EEG Eye State").parse_args(
        argv
    )
    if args.small:
        (X, y), size, seeds, qubits = generate(), 60, 2, 4
    else:
        table = read_numbers(args.data)
        X, y, size, seeds, qubits = table[:, :-1][:, :14], table[:, -1], min(300, len(table) // 2), 10, 6
    ranks, spreads = [], []
    warnings.filterwarnings("ignore", "The kernel is concentrated", qk.QkcoreWarning)  # As intended.
    for seed in range(seeds):
        X_train, X_test, y_train, y_test = sample(X, y, size, seed)
        ranks += projections(X_train[:, :qubits], X_test[:, :qubits], y_train, y_test, seed)
        spreads += concentration(X_train, seed)
    ranks, spreads = pd.DataFrame(ranks), pd.DataFrame(spreads)
    print(f"Mean ± standard error over {seeds} samples of {size} training and {size} test rows")
    for value, digits in (("rank", 1), ("only_x", 1), ("effective_rank", 1), ("accuracy", 3)):
        print(f"\n{value}\n{summarise(ranks, ['observables', 'm'], value, digits)}")
    for value, digits in (("mean", 4), ("variance", 6), ("signal_to_noise", 1)):
        print(f"\n{value}\n{summarise(spreads, ['qubits', 'kernel'], value, digits)}")
    save(args.out, "iqp_concentration", spreads)
    save(args.out, "iqp_projections", ranks, plot(ranks, spreads))
    return ranks, spreads


if __name__ == "__main__":
    main()
