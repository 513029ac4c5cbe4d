"""The projected kernel."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qkcore.errors import UnsupportedError
from qkcore.execution.experiment import Experiment
from qkcore.execution.keys import digest
from qkcore.execution.plan import Plan
from qkcore.execution.rows import Grid, Request, Singles
from qkcore.kernels.base import QuantumKernel
from qkcore.kernels.circuits import pauli_measurements
from qkcore.kernels.data import as_rows
from qkcore.kernels.job import Job, Measured
from qkcore.kernels.mitigation import Mitigation, Reading
from qkcore.kernels.observables import pauli_strings
from qkcore.kernels.outer import BUILT_IN, RADIAL, Outer
from qkcore.kernels.settings import describe


@dataclass(eq=False, repr=False)
class ProjectedKernel(QuantumKernel):
    """k(x, y) = outer(p(x), p(y)), where p holds the expectation values of Pauli observables."""

    observables: str | Sequence[str] = "bloch"
    """"bloch", "pairs", "neighbours", "basis", "random", or strings such as ["XZI", "IIY"]."""
    outer: str | Callable[..., np.ndarray] = "rbf"
    """"linear", "rbf", "matern", another name from scikit-learn, or a function of two tables."""
    gamma: float = 1.0
    """"rbf" is exp(−γ‖Δp‖²), and "matern" has the length scale 1/√(2γ)."""
    nu: float = 1.5
    outer_options: Mapping[str, Any] | None = None
    n_observables: int | None = None
    """The size of "basis" (by default n) or "random" (by default 3n)."""
    max_weight: int | None = None
    observable_seed: int = 0
    debias: bool = True
    """Whether to take out what shot noise adds to squared distances and squared lengths."""

    def features(self, X: Any) -> np.ndarray:
        """The expectation values: a row for each row of X, and a column for each of `pauli_strings`."""
        job = self._job(X, None, planning=True)
        return self._features(job, self._measure(job)).mean

    def diagonal(self, X: Any) -> np.ndarray:
        return np.ones(len(as_rows(X))) if self.outer in RADIAL else super().diagonal(X)

    def plan_diagonal(self, X: Any) -> Plan:
        if self.outer in RADIAL:
            return self._plan(self._job(X, None, planning=True), [])
        return super().plan_diagonal(X)

    def pauli_strings(self, n_qubits: int) -> tuple[str, ...]:
        return pauli_strings(
            self.observables, n_qubits, self.n_observables, self.max_weight, self.observable_seed
        )

    def outer_kernel(self) -> Outer:
        return Outer(self.outer, self.gamma, self.nu, self.outer_options or {})

    def _measurements(self, job: Job, fold: int) -> tuple[tuple[Experiment, ...], list[int]]:
        circuit = job.rows.circuit
        return pauli_measurements(circuit, job.noise, fold, self.pauli_strings(circuit.n_qubits))

    def _features(self, job: Job, by_setting: list[Reading]) -> Reading:
        order = self._measurements(job, job.mitigation.folds[0])[1]
        return Reading(
            np.hstack([reading.mean for reading in by_setting])[:, order],
            lambda: np.hstack([reading.variance() for reading in by_setting])[:, order],
            lambda: np.hstack([reading.scatter() for reading in by_setting])[:, order],
        )

    def _requests(self, job: Job) -> list[Request]:
        self.outer_kernel()
        if method := Mitigation.of(self.mitigation).depolarizing:
            raise UnsupportedError(
                f"The mitigation {method!r} needs a fidelity kernel's diagonal. Use 'readout' or 'zne' here."
            )
        layout = Singles(job.rows)
        return [Request(e, layout) for fold in job.mitigation.folds for e in self._measurements(job, fold)[0]]

    def _combine(self, job: Job, readings: list[Reading]) -> Measured:
        outer, grid = self.outer_kernel(), Grid(job.rows, job.n_left, True)
        features = self._features(job, readings)
        A = features.mean[grid.left]
        B = A if grid.symmetric else features.mean[grid.right]

        def variance() -> np.ndarray:
            errors = features.variance()
            return outer.variance(A, B, errors[grid.left], errors[grid.right], grid.same_row())

        if self.shots and self.debias:
            excess = features.scatter().sum(axis=1)
            raw = outer.debiased(A, B, excess[grid.left], excess[grid.right], grid.same_row())
        else:
            raw = outer(A, B)
        low = None if job.mitigation.active else -1.0
        return Measured(raw, variance, low, self.outer in RADIAL, features)

    def _quantity(self, job: Job) -> str:
        outer = describe([self.outer, float(self.gamma), float(self.nu), self.outer_options or {}])
        return "projected:" + digest(self.pauli_strings(job.rows.circuit.n_qubits), outer)

    def _repairs(self, job: Job) -> bool:
        """These outer kernels are positive semi-definite on any features, unless a bias is taken out."""
        definite = self.outer in BUILT_IN and not (self.shots and self.debias)
        return super()._repairs(job) and not (self.psd == "auto" and definite)
