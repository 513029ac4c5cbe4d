"""Two problems built for a quantum kernel: Glick et al.'s cosets, and Havlíček et al.'s ad hoc data."""

import warnings

import numpy as np
import pandas as pd
from common import parser, read_numbers, save, summarise
from matplotlib.figure import Figure
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.svm import SVC

import qkcore as qk

EDGES = [(0, 2), (3, 4), (2, 5), (1, 4), (2, 3), (4, 6)]
QUBITS = 7
START = 0.1


def tuned_rbf():
    return GridSearchCV(SVC(), {"C": [1, 10, 100], "gamma": [0.01, 0.1, 1, 10]}, cv=3)


def generate(size=48):
    """Two cosets of the graph state's stabiliser group, with noise on the angles.

    An angle of π/2 is a Pauli operator. A stabiliser has X on some qubits and Z on each of their neighbours.
    """
    rng, graph = np.random.default_rng(0), np.zeros((QUBITS, QUBITS), int)
    graph[tuple(zip(*EDGES, strict=True))] = 1
    xs, y = rng.integers(2, size=(size, QUBITS)), np.resize([1, -1], size)
    zs = (xs @ (graph + graph.T) + (y[:, None] > 0)) % 2
    return np.pi / 2 * np.dstack([xs, zs]).reshape(size, -1) + rng.normal(0, 0.05, (size, 2 * QUBITS)), y


def covariant(t):
    return qk.FidelityKernel(qk.maps.Covariant(EDGES), parameters=[t], progress=False)


def cosets(X, y, seed, steps):
    """Train the fiducial state's angle t by alignment, on the training rows of one split."""
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    trained = qk.train_kernel(covariant(START), X_train, y_train, train="parameters", steps=steps, seed=seed)
    for name, kernel in (("untrained", covariant(START)), ("trained", trained.kernel), ("tuned RBF", None)):
        model = (qk.QSVC(kernel) if kernel else tuned_rbf()).fit(X_train, y_train)
        row = {"data": "cosets", "seed": seed, "model": name, "accuracy": model.score(X_test, y_test)}
        if kernel:
            row |= {
                "t": kernel.parameters[0],
                "alignment": qk.diagnostics.alignment(kernel(X_train), y_train),
            }
        yield row


def ad_hoc(seed):
    """20 training and 20 test rows a class, with a gap of 0.3, for one random unitary."""
    X, y = qk.diagnostics.ad_hoc_data(80, n_features=2, gap=0.3, seed=seed)
    exact, sampled = (qk.FidelityKernel(qk.maps.ZZ(), shots=shots, seed=seed) for shots in (None, 1000))
    models = {
        "ZZ, C = 1": qk.QSVC(exact),
        "ZZ, hard margin": qk.QSVC(exact, C=1000),
        "ZZ, hard margin, 1,000 shots": qk.QSVC(sampled, C=1000),
        "tuned RBF": tuned_rbf(),
    }
    for name, model in models.items():
        accuracy = model.fit(X[:40], y[:40]).score(X[40:], y[40:])
        yield {"data": "ad hoc", "seed": seed, "model": name, "accuracy": accuracy}


def plot(X, y, t):
    figure = Figure(figsize=(10, 2.9), layout="constrained")
    curve, *maps = figure.subplots(1, 3)
    angles = np.linspace(0, np.pi, 41)
    curve.plot(angles, [qk.diagnostics.alignment(covariant(angle)(X), y) for angle in angles])
    curve.axvline(t, color="#d55e00", linestyle=":")
    curve.set(xlabel="t", ylabel="Alignment")
    for ax, (name, angle) in zip(maps, {"Untrained": START, "Trained": t}.items(), strict=True):
        qk.diagnostics.plot_matrix(covariant(angle)(X), y, ax=ax)
        ax.set_title(f"{name}, t = {angle:.2f}")
    return figure


def main(argv=None):
    args = parser(__doc__, data="IBM's dataset_graph7.csv: 14 angles and then the label").parse_args(argv)
    if args.small:
        (X, y), splits, unitaries, steps = generate(), 1, 2, 60
    else:
        table = read_numbers(args.data, header=False)
        X, y, splits, unitaries, steps = table[:, :-1], table[:, -1], 10, 50, 100
    warnings.filterwarnings("ignore", "The (angles of|kernel is concentrated)")  # Both are by design here.
    trained = pd.DataFrame(row for seed in range(splits) for row in cosets(X, y, seed, steps))
    separated = pd.DataFrame(row for seed in range(unitaries) for row in ad_hoc(seed))
    print(f"Mean ± standard error over {splits} split(s) and {unitaries} unitaries")
    for value in ("t", "alignment"):
        print(f"\n{value}\n{summarise(trained.dropna(), ['model', 'data'], value)}")
    for rows in (trained, separated):
        print(f"\nTest accuracy\n{summarise(rows, ['model', 'data'], 'accuracy')}")
    rows, t = pd.concat([trained, separated]), trained.query("model == 'trained'")["t"].iloc[0]
    save(args.out, "covariant_and_ad_hoc", rows, plot(X, y, t))
    return rows


if __name__ == "__main__":
    main()
