"""The fidelity kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qkcore.errors import check_choice
from qkcore.execution.plan import Plan
from qkcore.execution.rows import Grid, Request, Singles
from qkcore.kernels.base import QuantumKernel
from qkcore.kernels.circuits import inversion_test, swap_test
from qkcore.kernels.job import Job, Measured
from qkcore.kernels.mitigation import Reading, measure
from qkcore.kernels.mitigation.depolarizing import Depolarizing

TESTS = {"inversion": inversion_test, "swap": swap_test}


@dataclass(eq=False, repr=False)
class FidelityKernel(QuantumKernel):
    """k(x, y) = |⟨φ(x)|φ(y)⟩|², read by the "inversion" `test` on n qubits or the "swap" test on 2n + 1."""

    test: str = "inversion"

    def diagonal(self, X: Any) -> np.ndarray:
        job = self._job(X, None, planning=True)
        if not (requests := self._diagonal_requests(job)):
            return np.ones(len(job.rows))
        (reading,) = measure(job.runner, requests, job.mitigation, job.noise)
        if job.mitigation.depolarizing:
            return self._depolarizing(job).undo_diagonal(reading)
        return reading.mean[:, 0]

    def plan_diagonal(self, X: Any) -> Plan:
        job = self._job(X, None, planning=True)
        return self._plan(job, self._diagonal_requests(job))

    def _diagonal_requests(self, job: Job) -> list[Request]:
        """None where the diagonal is 1: without noise, and once "split" has divided it out."""
        if not job.noisy or (method := job.mitigation.depolarizing) == "split":
            return self._folded(job, [])
        return self._folded(job, [self._depolarizing(job).diagonal if method else Singles(job.rows, True)])

    def _requests(self, job: Job) -> list[Request]:
        layouts: list[Grid | Singles] = [Grid(job.rows, job.n_left, measure_diagonal=job.noisy)]
        if job.mitigation.depolarizing:
            depolarizing = self._depolarizing(job)
            layouts = [depolarizing.grid, depolarizing.diagonal]
        return self._folded(job, layouts)

    def _folded(self, job: Job, layouts: Sequence[Grid | Singles]) -> list[Request]:
        check_choice("test", self.test, TESTS)
        experiments = [TESTS[self.test](job.rows.circuit, job.noise, fold) for fold in job.mitigation.folds]
        return [Request(experiment, layout) for experiment in experiments for layout in layouts]

    def _combine(self, job: Job, readings: list[Reading]) -> Measured:
        if method := job.mitigation.depolarizing:
            matrix, variance = self._depolarizing(job).undo(*readings)
            return Measured(matrix, lambda: variance, unit_diagonal=method == "split")
        (reading,) = readings
        low = None if job.mitigation.active else -1.0 if self.test == "swap" else 0.0
        return Measured(
            reading.mean[..., 0], lambda: reading.variance()[..., 0], low, unit_diagonal=not job.noisy
        )

    def _quantity(self, job: Job) -> str:
        return "fidelity"

    def _depolarizing(self, job: Job) -> Depolarizing:
        floor = 0.0 if self.test == "swap" else 0.5**job.rows.circuit.n_qubits
        return Depolarizing(job.mitigation, Grid(job.rows, job.n_left, measure_diagonal=False), floor)
