"""The default repair's squared error beside the raw, clipped and nearest matrices', and its time."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale, scale

import qkcore as qk
from benchmarks.harness import Row, benchmark, table, timed
from qkcore.kernels import QuantumKernel
from qkcore.kernels.repair import ShotNoise, repair

NOISE = qk.NoiseModel(
    depolarizing_1q=1e-3,
    depolarizing_2q=5e-3,
    amplitude_damping=2e-3,
    phase_damping=2e-3,
    readout=(0.02, 0.04),
)
Case = tuple[QuantumKernel, np.ndarray]


def components(X: np.ndarray, width: int) -> np.ndarray:
    """The leading principal components, each scaled to [0, 1]."""
    return minmax_scale(PCA(min(width, X.shape[1]), svd_solver="full").fit_transform(scale(X)))


def _results(case: Case, repeats: int) -> tuple[np.ndarray, list[qk.KernelResult]]:
    """The matrix of infinitely many shots, and sampled ones."""
    kernel, X = case
    shots = kernel.shots
    with warnings.catch_warnings(action="ignore", category=qk.QkcoreWarning):
        truth = kernel.set_params(shots=None, psd="none", progress=False)(X)
        kernel.set_params(shots=shots, psd="auto")
        return truth, [kernel.set_params(seed=seed).evaluate(X) for seed in range(repeats)]


def _errors(case: Case) -> list[float]:
    truth, (result,) = _results(case, 1)
    matrices = result.matrix, result.raw, qk.repair_psd(result.raw), qk.repair_psd(result.raw, "nearest")
    return [float(np.mean((matrix - truth) ** 2)) for matrix in matrices]


def _rows(work: str, cases: Iterable[Case], targets: tuple[float, float] = (1, 1)) -> Iterator[Row]:
    errors = np.array([_errors(case) for case in cases])
    ours, *peers = np.exp(np.log(errors).mean(axis=0))
    work = f"{work}, {len(errors)} cases"
    for peer, theirs, target in zip(("raw", "clip", "nearest"), peers, (1, *targets), strict=True):
        yield Row(work, peer, ours, theirs, target, unit="MSE")
    worst = errors[np.argmax(errors[:, 0] / errors[:, 1])]
    yield Row(f"{work}: the worst", "raw", worst[0], worst[1], 1 - 1e-9, unit="MSE")


@benchmark
def repair_error() -> Iterator[Row]:
    """The cases on which the repair's constants were chosen."""
    cases = (
        (qk.FidelityKernel(qk.maps.ZZ(bandwidth=b), shots=s), np.random.default_rng(n).uniform(size=(200, n)))
        for n, b, s in product((2, 4, 8), (0.05, 0.2, 1.0), (100, 1000))
    )
    yield from _rows("ZZ", cases, (4, 1.5))


@benchmark
def repair_unseen() -> Iterator[Row]:
    """Maps, data, shots and noise on which they were not."""
    loaders = datasets.load_breast_cancer, datasets.load_digits, datasets.load_diabetes
    tables = [load().data[:150] for load in loaders]
    maps: list[Any] = [qk.maps.IQP, qk.maps.Z, qk.maps.Nonlinear]

    def cases(kind: Any, width: int, bandwidths: tuple[float, ...], **options: Any) -> Iterator[Case]:
        for (X, build), bandwidth, shots in product(zip(tables, maps, strict=True), bandwidths, (50, 2000)):
            yield kind(build(bandwidth=bandwidth), shots=shots, **options), components(X, width)

    yield from _rows("Noiseless", cases(qk.FidelityKernel, 6, (0.3, 1.0, 2.0)))
    yield from _rows("Gate noise", cases(qk.FidelityKernel, 4, (0.5, 2.0), noise=NOISE))
    yield from _rows("Swap test", cases(qk.FidelityKernel, 3, (0.5, 2.0), test="swap"))
    for mitigation in ("split", "readout+zne"):
        mitigated = cases(qk.FidelityKernel, 4, (0.5, 2.0), noise=NOISE, mitigation=mitigation)
        yield from _rows(f"Mitigated by {mitigation}", mitigated)
    yield from (
        row for row in _rows("Projected", cases(qk.ProjectedKernel, 4, (0.5, 2.0))) if row.peer == "raw"
    )


@benchmark
def repair_few_rows() -> Iterator[Row]:
    """The worst mean over 60 seeds, from kernels that are nearly all ones to nearly the identity.

    Where nothing can be gained the two are equal, up to a sampling error that the target leaves room for.
    """
    for rows in (5, 10, 20):
        X, errors = np.random.default_rng(rows).uniform(size=(rows, 6)), []
        for bandwidth, shots in product((0.1, 0.5, 1.5, 3.0), (10, 1000)):
            truth, results = _results((qk.FidelityKernel(qk.maps.Z(bandwidth=bandwidth), shots=shots), X), 60)
            errors.append(np.mean([(np.array([r.matrix, r.raw]) - truth) ** 2 for r in results], (0, 2, 3)))
        ours, raw = max(errors, key=lambda pair: pair[0] / pair[1])
        yield Row(f"{rows} rows, the worst of {len(errors)} cases", "raw", ours, raw, 0.995, unit="MSE")


def _time(rows: int, spread: float, target: float) -> Row:
    kernel = qk.FidelityKernel(qk.maps.Angle(), shots=1000, psd="none", seed=0, progress=False)
    result = kernel.evaluate(table(rows, 8, spread))
    noise = ShotNoise(result.stderr**2, 1000, 0.0, unit_diagonal=True)
    ours, theirs = timed(lambda: repair(result.raw, "auto", noise)), timed(lambda: np.linalg.eigh(result.raw))
    work = f"Default repair, {rows:,} rows, mean entry {result.raw.mean():.2f}"
    return Row(work, "numpy.linalg.eigh", ours.seconds, theirs.seconds, target, ours.first)


@benchmark
def repair_time() -> Iterator[Row]:
    yield _time(2000, 1.5, 0.1)
