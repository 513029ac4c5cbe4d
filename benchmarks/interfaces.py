"""Every map, kernel, model, backend and command, at a small size and at ten times the usual one.

The peers are the script, with scikit-learn's solver on its matrix where there is a model to fit.
"""

import subprocess
import sysconfig
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel

import qkcore as qk
from benchmarks.harness import Row, Timing, benchmark, compare, once, python, timed
from benchmarks.script import fidelities, qulacs_simulator
from qkcore.circuit.evaluation import evaluate
from qkcore.estimators import MODELS, cache

SIZES = ((4, 40), (10, 5000))
"""Qubits and rows. The usual job has 500 rows."""
MAP = qk.maps.ZZ(bandwidth=0.1)


def _rows(count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = make_classification(count, width, n_informative=width, n_redundant=0, random_state=count)
    return X / X.std(axis=0), y


def _simulator(circuit: qk.Circuit) -> Callable[[np.ndarray], np.ndarray]:
    simulate = qulacs_simulator(circuit)
    return lambda X: simulate(np.asarray(evaluate(circuit.angles, X, ())))


def _timed(call: Callable) -> Timing:
    """Without the cache of matrices, which would answer every call but the first."""
    with cache.disabled(), warnings.catch_warnings(action="ignore"):
        first = once(call)
        return first if first.seconds > 5 else Timing(timed(call, 0.2).seconds, first.seconds, first.result)


@benchmark
def every_map() -> Iterator[Row]:
    for qubits, count in SIZES:
        X = np.tanh(_rows(count, qubits)[0])
        for name, kind in qk.maps.BUILT_IN.items():
            if name != "custom":
                kernel = qk.FidelityKernel(kind(bandwidth=0.3), progress=False).fitted(X)
                states = _simulator(kernel.circuit(qubits))
                ours, theirs = _timed(partial(kernel, X)), _timed(lambda s=states, X=X: fidelities(s(X)))
                yield compare(f"{name}, {qubits} features, {count:,} rows", "Qulacs script", ours, theirs, 2)


def _bloch_vectors(states: np.ndarray) -> np.ndarray:
    columns = []
    for qubit in range(states.shape[1].bit_length() - 1):
        zero, one = states.reshape(len(states), -1, 2, 2**qubit).transpose(2, 0, 1, 3)
        cross, weight = (np.einsum("rab,rab->r", zero.conj(), other) for other in (one, zero))
        columns += [2 * cross.real, 2 * cross.imag, 2 * weight.real - 1]
    return np.column_stack(columns)


def _sampled(matrix: np.ndarray, shots: int) -> np.ndarray:
    """Sampled, and then repaired in the cheapest usual way: by clipping eigenvalues."""
    upper = np.triu(np.random.default_rng(0).binomial(shots, np.triu(matrix.clip(0, 1))) / shots, 1)
    values, vectors = np.linalg.eigh(upper + upper.T + np.eye(len(matrix)))
    return (vectors * values.clip(0)) @ vectors.T


def _kernel_rows(qubits: int, count: int) -> Iterator[Row]:
    X, states = _rows(count, qubits)[0], _simulator(MAP.circuit(qubits))
    fidelity, projected = (partial(k, MAP, progress=False) for k in (qk.FidelityKernel, qk.ProjectedKernel))
    size = f"{qubits} qubits, {count:,} rows"
    for name, kernel, script in (
        ("Swap test", fidelity(test="swap"), fidelities),
        ("Projected", projected(), lambda S: rbf_kernel(_bloch_vectors(S), gamma=1)),
        ("Sum", fidelity() + projected(), lambda S: fidelities(S) + rbf_kernel(_bloch_vectors(S), gamma=1)),
    ):
        ours, theirs = _timed(partial(kernel, X)), _timed(lambda script=script: script(states(X)))
        yield compare(f"{name}, {size}", "Qulacs script", ours, theirs, 2)
    ours = _timed(partial(fidelity(shots=1000, psd="clip"), X))
    theirs = _timed(lambda: _sampled(fidelities(states(X)), 1000))
    yield Row(f"Shots and clipping, {size}", "Qulacs script", ours.seconds, theirs.seconds, 2, ours.first)


@benchmark
def every_kernel() -> Iterator[Row]:
    for size in SIZES:
        yield from _kernel_rows(*size)


def _model_rows(name: str, qubits: int, count: int) -> Iterator[Row]:
    """Fitting, and then predicting one row. The script keeps the states of the rows that it needs."""
    (X, y), states = _rows(count + 1, qubits), _simulator(MAP.circuit(qubits))
    X, y, new = X[1:], y[1:], X[:1]
    model = MODELS[name](qk.FidelityKernel(MAP, progress=False))
    ours = _timed(lambda: clone(model).fit(X, y))
    theirs = _timed(lambda: clone(model).fit_precomputed(fidelities(states(X)), y))
    work = f"{type(model).__name__}, {qubits} qubits, {count:,} rows"
    yield Row(f"Fit {work}", "Qulacs script", ours.seconds, theirs.seconds, 2, ours.first)
    if name == "svc":
        fitted = ours.result
        kept, weights = states(fitted.support_vectors_), fitted.coefficients_[:, 0]
        ours = _timed(partial(fitted.decision_function, new))
        for peer, support in ("Qulacs script", None), ("the same, keeping states", kept):

            def script(support: np.ndarray | None = support) -> np.ndarray:
                held = states(fitted.support_vectors_) if support is None else support
                return fidelities(states(new), held) @ weights + fitted.intercept_

            yield compare(f"Predict one row, {work}", peer, ours, _timed(script), 2)


@benchmark
def every_model() -> Iterator[Row]:
    for size in SIZES:
        for name, kind in MODELS.items():
            if kind.pairwise:
                yield from _model_rows(name, *size)


def _linear_rows(qubits: int, count: int) -> Iterator[Row]:
    (X, y), states = _rows(count, qubits), _simulator(MAP.circuit(qubits))

    def nystroem(S: np.ndarray) -> np.ndarray:
        values, vectors = np.linalg.eigh(fidelities(S[:500]))
        return fidelities(S, S[:500]) @ (vectors / np.sqrt(values.clip(1e-12)))

    for kinds, kernel, features in (
        ((qk.NystroemClassifier, qk.NystroemRegressor), qk.FidelityKernel, nystroem),
        ((qk.ProjectedClassifier, qk.ProjectedRegressor), qk.ProjectedKernel, _bloch_vectors),
    ):
        for model in (kind(kernel(MAP, progress=False)) for kind in kinds):
            ours = _timed(partial(model.fit, X, y))
            theirs = _timed(lambda model=model, features=features: model.solver().fit(features(states(X)), y))
            work = f"Fit {type(model).__name__}, {qubits} qubits, {count:,} rows"
            yield Row(work, "Qulacs script", ours.seconds, theirs.seconds, 2, ours.first)


@benchmark
def every_linear_model() -> Iterator[Row]:
    for size in SIZES:
        yield from _linear_rows(*size)


@benchmark
def every_device_model() -> Iterator[Row]:
    """Beside the native engine with the same device's calibration."""
    for count in 10, 200:
        X = _rows(count, 4)[0]
        for name, device in ("qiskit.ibm", "fake_torino"), ("cirq", "willow_pink"):
            kernel = partial(qk.FidelityKernel, MAP, shots=1000, progress=False)
            ours = _timed(partial(kernel(backend=name, backend_options={"device": device}), X))
            native = _timed(partial(kernel(noise=qk.NoiseModel.from_device(device, 4)), X))
            yield Row(
                f"{device}, 4 qubits, {count} rows", "native", ours.seconds, native.seconds, 0, ours.first
            )


@benchmark
def every_backend() -> Iterator[Row]:
    """An SDK's own simulator sets the pace, so these are set beside the native engine, with no target."""
    for qubits, count in (4, 40), (10, 1000):
        X = _rows(count, qubits)[0]
        native = _timed(partial(qk.FidelityKernel(MAP, progress=False), X))
        for name in "pennylane", "qiskit.aer", "cirq", "braket.local":
            ours = _timed(partial(qk.FidelityKernel(MAP, backend=name, progress=False), X))
            yield compare(f"{name}, {qubits} qubits, {count:,} rows", "native", ours, native, 0)


def _commands(folder: Path, width: int, count: int) -> Iterator[tuple[str, list[str]]]:
    X, y = _rows(count, width)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    frame.to_csv(folder / "all.csv", index=False)
    frame[:1].to_csv(folder / "one.csv", index=False)
    data, size = ["--set=data.path=all.csv", "--set=data.target=y"], f"{count:,} rows"
    yield f"run, {size}", ["run", *data, "--out=model"]
    yield f"run with 1,000 shots, {size}", ["run", *data, "--set=kernel.shots=1000"]
    yield f"plan with 1,000 shots, {size}", ["plan", *data, "--set=kernel.shots=1000"]
    yield f"predict, {size}", ["predict", "model", "all.csv"]
    yield f"predict one row, trained on {size}", ["predict", "model", "one.csv"]
    yield f"encodings, {size}", ["encodings", *data]
    noisy = ["--set=noise.depolarizing_2q=0.01", "--set=kernel.shots=1000"]
    yield f"compare, {count // 10} rows", ["compare", *data, *noisy, f"--set=split.max_rows={count // 10}"]


@benchmark
def every_command() -> Iterator[Row]:
    """Whole processes, beside one that only imports what any script for such a job would."""
    qkcore = Path(sysconfig.get_path("scripts")) / "qkcore"
    floor = timed(lambda: python("-c", "import pandas, sklearn.svm"), 3).seconds

    def row(work: str, arguments: list[str], folder: str) -> Row:
        call = partial(subprocess.run, [qkcore, *arguments], cwd=folder, check=True, capture_output=True)
        return Row(f"qkcore {work}", "importing pandas and scikit-learn", once(call).seconds, floor, 0)

    for width, count in (4, 160), (10, 5000):
        with TemporaryDirectory() as folder:
            yield from (row(*command, folder) for command in _commands(Path(folder), width, count))
    with TemporaryDirectory() as folder:
        qk.FidelityKernel(MAP, shots=100, cache=Path(folder, "ledger.sqlite"))(_rows(500, 4)[0])
        for command in "backends", "check-backend native", "jobs --all --ledger=ledger.sqlite":
            yield row(command.partition(" --")[0], command.split(), folder)
