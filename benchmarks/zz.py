"""The fully entangled ZZ map, beside the script and Qiskit Machine Learning."""

from collections.abc import Iterator

import numpy as np

import qkcore as qk
from benchmarks.harness import Row, Timing, benchmark, compare, difference, once, table, timed
from benchmarks.script import BINDING, PUBLIC, run_script


def _rows(qubits: int, rows: int, reps: int, target: float, qiskit_target: float | None) -> Iterator[Row]:
    work = f"ZZ full, {qubits} qubits, {rows:,} rows, {reps} rep{'s' * (reps > 1)}"
    X, feature_map = table(rows, qubits), qk.maps.ZZ(reps=reps)
    kernel = qk.FidelityKernel(feature_map, progress=False)
    ours = timed(lambda: kernel(X))
    for among, least in (PUBLIC, target), (BINDING, 2):
        peer, theirs = run_script(feature_map.circuit(qubits), X, among)
        yield compare(work, peer, ours, theirs, least)
    if qiskit_target:
        seconds, sample = _qiskit_ml(X, reps)
        error = difference(ours.result[: len(sample.result), : len(sample.result)], sample.result)
        yield Row(work, "Qiskit ML", ours.seconds, seconds, qiskit_target, ours.first, error, scaled=True)


def _qiskit_ml(X: np.ndarray, reps: int, count: int = 100) -> tuple[float, Timing]:
    """The time for all rows, from a sample. Simulation scales with the rows, and the rest with the pairs."""
    from qiskit.circuit.library import zz_feature_map
    from qiskit_machine_learning.kernels import FidelityStatevectorKernel

    feature_map = zz_feature_map(X.shape[1], reps=reps)
    kernel = FidelityStatevectorKernel(feature_map=feature_map, auto_clear_cache=False, enforce_psd=False)
    kernel.evaluate(X[-2:])
    whole = once(lambda: kernel.evaluate(X[:count]))
    pairs = once(lambda: kernel.evaluate(X[:count])).seconds  # The states are now cached.
    scale = len(X) / count
    return (whole.seconds - pairs) * scale + pairs * scale**2, whole


@benchmark
def zz_14_one_rep() -> Iterator[Row]:
    return _rows(14, 2000, reps=1, target=4, qiskit_target=100)


@benchmark
def zz_14_two_reps() -> Iterator[Row]:
    return _rows(14, 2000, reps=2, target=4, qiskit_target=None)


@benchmark
def zz_8() -> Iterator[Row]:
    return _rows(8, 1000, reps=2, target=5, qiskit_target=2)
