"""Tests whether two results differ by more than shot noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc

from qkcore.kernels import KernelResult
from qkcore.kernels.targets import centred
from qkcore.reconciliation.scores import Sample, counted, scores

_WORST = 5


@dataclass(frozen=True)
class Figures:
    """How a matrix stands to another."""

    bias: float
    rmse: float
    alignment: float
    """⟨A, B⟩ / (‖A‖‖B‖) once both are centred."""

    @classmethod
    def of(cls, matrix: np.ndarray, reference: np.ndarray) -> Self:
        a, b = centred(matrix), centred(reference)
        sizes, gap = np.linalg.norm(a) * np.linalg.norm(b), matrix - reference
        return cls(
            float(gap.mean()), float(np.sqrt(np.mean(gap**2))), float(np.vdot(a, b) / sizes) if sizes else 1.0
        )


@dataclass(frozen=True)
class Comparison:
    """The first of two results against the second."""

    p_value: float
    """Small if they differ by more than shot noise."""
    figures: Figures
    worst: list[tuple[int, int, float, float]]
    """The row, the column and the two values of the entries that differ by most standard errors."""


def compare(a: KernelResult, b: KernelResult) -> Comparison:
    rows, columns = _distinct_entries(a)
    first, second = (_sample(result, rows, columns) for result in (a, b))
    z = scores(first, second)
    levels = (first.values + second.values) / 2
    if all(result.provenance["sampling"]["joint"] is False for result in (a, b)):
        z, levels = z.reshape(-1, 1), levels.reshape(-1, 1)  # The core draws each observable on its own.
    p_value = _p_value(z, None if counted(first, second) is None else levels)
    surprise = abs(a.raw - b.raw)[rows, columns] / (np.hypot(a.stderr, b.stderr)[rows, columns] + 1e-12)
    top = np.argsort(-surprise)[:_WORST]
    worst = [
        (int(i), int(j), float(a.raw[i, j]), float(b.raw[i, j]))
        for i, j in zip(rows[top], columns[top], strict=True)
    ]
    return Comparison(p_value, Figures.of(a.raw, b.raw), worst)


def _distinct_entries(result: KernelResult) -> tuple[np.ndarray, np.ndarray]:
    """One place for each pair of rows, since mirrored and repeated entries hold the same shots."""
    (n, m), ids = result.raw.shape, result.row_ids
    return np.divmod(np.sort(np.unique(np.add.outer(ids[:n], ids[-m:]), return_index=True)[1]), m)


def _sample(result: KernelResult, rows: np.ndarray, columns: np.ndarray) -> Sample:
    """What was measured: a projected kernel's features, whose errors its entries share, or else entries."""
    if result.features is not None and result.feature_stderr is not None:
        distinct = np.unique(result.row_ids, return_index=True)[1]
        values, stderr = result.features[distinct], result.feature_stderr[distinct]
    else:
        values, stderr = result.raw[rows, columns, None], result.stderr[rows, columns, None]
    facts = result.provenance
    return Sample(values, stderr, facts["shots"] or 0, facts["sampling"]["low"], 10 * facts["tolerance"])


def _p_value(z: np.ndarray, levels: np.ndarray | None) -> float:
    """Bonferroni over the worst score and, for each observable, the scatter, the shift and the tilt.

    The last three need independent rows of z, which `levels`, the values behind them, stands for.
    Mitigated values share the errors of their calibration, so only their worst score is tested.
    """
    known = ~np.isnan(z)
    if not known.any():
        return 1.0
    z = np.where(known, z, 0)
    tests = [known.sum() * chdtrc(1, (z**2).max())]
    if levels is not None and np.isfinite(z).all():
        counts = np.maximum(known.sum(axis=0), 1)
        tilt = known * (levels - (known * levels).sum(axis=0) / counts)  # Noise pulls values together.
        along = (tilt * z).sum(axis=0) ** 2 / np.maximum((tilt**2).sum(axis=0), 1e-300)
        for statistic, freedom in (
            ((z**2).sum(axis=0), counts),
            (z.sum(axis=0) ** 2 / counts, 1),
            (along, 1),
        ):
            tests.append(z.shape[1] * chdtrc(freedom, statistic).min())
    return float(min(1, len(tests) * min(tests)))
