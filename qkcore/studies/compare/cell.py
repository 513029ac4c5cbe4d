"""One kernel on one platform, under one noise and mitigation: all its shot counts, repeats and repairs."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from qkcore.errors import BudgetError, InputError, TooLargeError
from qkcore.estimators import KernelEstimator
from qkcore.kernels import KernelResult, QuantumKernel
from qkcore.kernels.repair import ShotNoise, repair
from qkcore.reconciliation import Figures
from qkcore.reconciliation.consensus import pool
from qkcore.studies.compare.design import NONE
from qkcore.studies.compare.reference import Reference
from qkcore.studies.compare.remembering import remembering
from qkcore.studies.grid import Outcome, content_key

_POOLED = ("raw", "stderr", "row_ids", "features", "feature_stderr")


@dataclass(frozen=True, eq=False)
class Measurement:
    where: dict[str, str]
    """Its labels: kernel, backend, noise and mitigation."""
    reference: Reference
    kernel: QuantumKernel
    shots: Sequence[int | None]
    repeats: int
    repairs: Sequence[str]
    backend_details: dict[str, Any]
    local: bool
    """Whether a ledger keeps its counts. It then resumes from there, where `max_age` is heeded."""

    @cached_property
    def key(self) -> str | None:
        r = self.reference
        arrays = r.X_train, r.y_train, r.X_test, r.y_test
        estimator = clone(r.estimator).set_params(kernel=self.kernel)
        settings = "compare", self.shots, self.repeats, self.repairs, self.backend_details
        return None if self.local else content_key(estimator, arrays, *settings)

    def replicates(self, kernel: QuantumKernel, shots: int | None) -> Iterator[QuantumKernel]:
        """Exact values are the same every time, so they are not repeated."""
        for repeat in range(self.repeats if shots else 1):
            yield clone(kernel).set_params(shots=shots, replicate=kernel.replicate + repeat)

    def run(self) -> Outcome:
        kernel = self.kernel
        spread = kernel.n_jobs is not None or kernel.cluster is not None  # Workers build their own backend.
        if isinstance(kernel.backend, str) and not (self.local or spread):
            backend = remembering(kernel.backend, kernel.backend_options)
            kernel = clone(kernel).set_params(backend=backend, backend_options=None)
        rows, provenance, refused, arrays = [], {}, {}, dict[str, np.ndarray]()
        for shots in self.shots:
            try:
                pooled, lines, matrices = self._measure(kernel, shots)
            except (BudgetError, TooLargeError):
                raise
            except InputError as error:  # A mitigation can find no signal in few shots, and some in many.
                refused[str(shots)] = str(error)
                continue
            rows += lines
            provenance[str(shots)] = {k: v for k, v in pooled.provenance.items() if k != "sources"}
            arrays |= {f"{shots}.{name}": a for name in _POOLED if (a := getattr(pooled, name)) is not None}
            arrays |= {f"{shots}.matrix.{method}": matrix for method, matrix in matrices.items()}
        return Outcome({"rows": rows, "provenance": provenance, "refused": refused}, arrays)

    def _measure(
        self, kernel: QuantumKernel, shots: int | None
    ) -> tuple[KernelResult, list[dict[str, Any]], dict[str, np.ndarray]]:
        """The pooled repeats, the scores of each under each repair, and the first one's matrices."""
        reference, model = self.reference, clone(self.reference.estimator)
        results, rows, matrices = {}, [], dict[str, np.ndarray]()
        for repeat, replicate in enumerate(self.replicates(kernel, shots)):
            started = time.perf_counter()
            results[str(repeat)] = result = replicate.evaluate(reference.X_train)
            test = replicate.evaluate(reference.X_test, reference.X_train)
            cost = {
                "circuits": result.circuits_run + test.circuits_run,
                "seconds": time.perf_counter() - started,
            }
            for method in usable_repairs(self.repairs, shots):
                matrix = _repaired(result, method, noisy=kernel.noise is not None)
                matrices.setdefault(method, matrix)
                scores = self._score(model, matrix, result.raw, test.raw)
                rows.append({"shots": shots, "repair": method, "repeat": repeat} | scores | cost)
        return pool(results), rows, matrices

    def _score(
        self, model: KernelEstimator, matrix: np.ndarray, raw: np.ndarray, block: np.ndarray
    ) -> dict[str, float]:
        reference = self.reference
        predicted = model.fit_precomputed(matrix, reference.y_train, raw).predict_precomputed(block)
        return asdict(Figures.of(matrix, reference.matrix)) | {
            "min_eigenvalue": float(np.linalg.eigvalsh(matrix)[0]),
            "accuracy": float(np.mean(predicted == reference.y_test)),
            "changed": float(np.mean(predicted != reference.predicted)),
        }


def usable_repairs(repairs: Sequence[str], shots: int | None) -> list[str]:
    return [method for method in repairs if shots or method != "denoise"]


def pooled_result(outcome: Outcome, shots: int | None) -> KernelResult:
    """All the repeats as one unrepaired result."""
    arrays: dict[str, Any] = {name: outcome.arrays.get(f"{shots}.{name}") for name in _POOLED}
    provenance = outcome.data["provenance"][str(shots)]
    return KernelResult(matrix=arrays["raw"], repair=None, provenance=provenance, circuits_run=0, **arrays)


def first_matrix(outcome: Outcome, shots: int | None, method: str) -> np.ndarray:
    return outcome.arrays[f"{shots}.matrix.{method}"]


def _repaired(result: KernelResult, method: str, noisy: bool) -> np.ndarray:
    """What the kernel would have returned with `psd=method`."""
    facts = result.provenance
    shots, sampling = facts["shots"], facts["sampling"]
    if method == NONE or not (shots or noisy or facts["backend_noise"]):
        return result.raw
    known = sampling["low"], bool(sampling["unit_diagonal"]), result.features is None
    return repair(result.raw, method, ShotNoise(result.stderr**2, shots, *known) if shots else None)[0]
