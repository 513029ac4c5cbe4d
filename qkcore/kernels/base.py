"""What every quantum kernel shares: its execution options, and the path from rows to a result."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

import qkcore
from qkcore.backend import Backend
from qkcore.circuit import Circuit
from qkcore.errors import InputError, check_choice, check_count
from qkcore.execution.keys import digest
from qkcore.execution.memory import check_fits, parse_bytes
from qkcore.execution.registry import make_backend
from qkcore.execution.rows import Request, Rows
from qkcore.execution.runner import Estimate, Plan, Runner
from qkcore.kernels import checks, repair
from qkcore.kernels.data import as_rows, column_names, stack
from qkcore.kernels.result import KernelResult
from qkcore.kernels.settings import describe
from qkcore.maps import FeatureMap, as_feature_map
from qkcore.noise import NoiseModel

MAX_SHOTS = 10**12


@dataclass(frozen=True)
class Job:
    """One call of a kernel: the rows of X and then of Y, and how to run them."""

    rows: Rows
    n_left: int
    noise: NoiseModel | None
    runner: Runner

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_left, len(self.rows) - self.n_left or self.n_left

    @property
    def noisy(self) -> bool:
        return bool(self.noise or self.runner.backend.capabilities.own_noise)


@dataclass(frozen=True)
class Measured:
    """A raw matrix. Its variance is computed only for callers that need it."""

    raw: np.ndarray
    variance: Callable[[], np.ndarray]
    low: float | None = None
    """If set, each entry is the plain mean of draws worth `low` or 1."""


@dataclass(eq=False, repr=False)
class QuantumKernel(BaseEstimator, ABC):
    """A kernel between rows that a feature map turns into quantum states."""

    feature_map: FeatureMap | Circuit
    _: KW_ONLY
    parameters: Sequence[float] | None = None
    """The values of the map's trainable parameters t[i]."""
    backend: str | Backend = "native"
    backend_options: Mapping[str, Any] | None = None
    shots: int | None = None
    """Shots for each circuit, or None for exact values."""
    noise: NoiseModel | Mapping[str, Any] | None = None
    psd: str | None = "auto"
    """The repair of kernel(X), or "none"."""
    seed: int | None = None
    replicate: int = 0
    """Another number gives an independent repeat of the same experiment."""
    sampling: str = "core"
    """Who draws a simulator's shots: "core", from exact probabilities, or "backend"."""
    route: str = "auto"
    """The backend method to use, such as "overlaps" or "probabilities"."""
    memory: int | str = "2GB"
    """The budget for working memory, beyond the returned matrices."""
    progress: bool = True

    @abstractmethod
    def _requests(self, job: Job) -> list[Request]:
        """The experiments that the job needs."""

    @abstractmethod
    def _combine(self, job: Job, estimates: list[Estimate]) -> Measured:
        """The matrix, from the answers to `_requests`."""

    def __call__(self, X: Any, Y: Any = None) -> np.ndarray:
        """The matrix of X with itself, repaired, or of X against Y, never repaired."""
        job = self._job(X, Y)
        measured = self._combine(job, job.runner.run(self._requests(job)))
        return measured.raw if Y is not None else self._finish(job, measured, X)[0]

    def evaluate(self, X: Any, Y: Any = None) -> KernelResult:
        """The same matrix, with what was measured, its standard errors and its provenance."""
        started = time.perf_counter()
        job = self._job(X, Y)
        requests = self._requests(job)
        plan = job.runner.plan(requests)
        measured = self._combine(job, job.runner.run(requests))
        matrix, report = (measured.raw, None) if Y is not None else self._finish(job, measured, X)
        stderr = np.sqrt(measured.variance()) if self.shots else np.broadcast_to(0.0, job.shape)
        provenance = self._provenance(job, requests, plan) | {"seconds": time.perf_counter() - started}
        return KernelResult(matrix, measured.raw, stderr, report, provenance, plan.circuits)

    def plan(self, X: Any, Y: Any = None) -> Plan:
        """The circuits, shots, jobs and memory that `evaluate` would take. Runs nothing."""
        job = self._job(X, Y, planning=True)
        plan = job.runner.plan(self._requests(job))
        return replace(plan, memory_bytes=max(plan.memory_bytes, self._matrix_bytes(job, Y)))

    def fitted(self, X: Any, y: Any = None) -> Self:
        """A clone with its seed fixed and its feature map fitted to the training rows."""
        kernel = clone(self)
        kernel.seed = self._seed() if self.shots else self.seed
        if isinstance(kernel.feature_map, FeatureMap):
            kernel.feature_map = kernel.feature_map.fitted(as_rows(X), y)
        return kernel

    def rehearsal(self) -> Self:
        """A clone on the native engine with the same shots, noise and repair. It costs nothing."""
        options = self.backend_options if self.backend == "native" else None
        return clone(self).set_params(
            backend="native", backend_options=options, sampling="core", route="auto"
        )

    def circuit(self, n_features: int) -> Circuit:
        """The feature map's circuit for rows of that width, with `parameters` put in."""
        circuit = as_feature_map(self.feature_map).circuit(n_features)
        values = () if self.parameters is None else np.ravel(self.parameters)
        if len(values) != circuit.n_parameters:
            raise InputError(
                f"The feature map has {circuit.n_parameters} trainable parameters, but the kernel was given "
                f"{len(values)}. Pass one number for each as parameters=[...]."
            )
        return _bound(circuit, tuple(values)) if len(values) else circuit

    def _seed(self) -> int:
        return secrets.randbits(32) if self.seed is None else check_count("seed", self.seed, 0)

    def _job(self, X: Any, Y: Any, planning: bool = False) -> Job:
        """Check the settings and the data."""
        check_choice("sampling", self.sampling, ("core", "backend"))
        check_choice("repair", self.psd or "none", ("none", *repair.METHODS))
        values, n_left = stack(X, Y)
        noise = None if self.noise is None else NoiseModel.from_dict(self.noise)
        runner = Runner(
            backend=make_backend(self.backend, self.backend_options),
            name=self.backend if isinstance(self.backend, str) else type(self.backend).__name__,
            shots=None if self.shots is None else check_count("shots", self.shots, 1, MAX_SHOTS),
            sampling=self.sampling,
            seed=self._seed(),
            replicate=check_count("replicate", self.replicate, 0),
            route=self.route,
            memory_bytes=parse_bytes(self.memory),
            progress=self.progress,
        )
        rows = Rows(values, self.circuit(values.shape[1]))
        job = Job(rows, n_left, None if noise is None or noise.is_ideal else noise, runner)
        if not planning:
            what = f"A {job.shape[0]:,} by {job.shape[1]:,} matrix"
            check_fits(self._matrix_bytes(job, Y), what, "Use fewer rows.")
        return job

    def _repairs(self, job: Job) -> bool:
        return self.psd not in (None, "none") and bool(self.shots or job.noisy)

    def _matrix_bytes(self, job: Job, Y: Any) -> int:
        copies = 6 if Y is None and self._repairs(job) else 3 if self.shots else 1
        return 8 * job.shape[0] * job.shape[1] * copies

    def _finish(self, job: Job, measured: Measured, X: Any) -> tuple[np.ndarray, repair.RepairReport | None]:
        """Look over and repair the matrix of one set of rows with itself."""
        checks.warn_if_aliased(job.rows, column_names(X, job.rows.values.shape[1]))
        if measured.low is not None:
            checks.warn_if_concentrated(measured.raw, self.shots)
        if not self._repairs(job):
            return measured.raw, None
        unit_diagonal = measured.low is not None and not job.noisy
        noise = (
            repair.ShotNoise(measured.variance(), self.shots, measured.low, unit_diagonal)
            if self.shots
            else None
        )
        return repair.repair(measured.raw, str(self.psd), noise)

    def _provenance(self, job: Job, requests: list[Request], plan: Plan) -> dict[str, Any]:
        runner, ids = job.runner, job.rows.ids.tolist()
        return {
            "qkcore": qkcore.__version__,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "kernel": describe(self),
            "backend": runner.name,
            "backend_details": runner.backend.describe(),
            "backend_noise": runner.backend.capabilities.own_noise,
            "route": plan.route,
            "n_qubits": job.rows.circuit.n_qubits,
            "circuit_key": _circuit_key(job.rows.circuit),
            "data_key": digest(ids[: job.n_left], ids[job.n_left :] or ids),
            "shots": runner.shots,
            "seed": runner.seed if runner.shots else self.seed,
            "sample_key": digest([runner.stream(r.experiment) for r in requests]) if runner.shots else None,
        }


@lru_cache(maxsize=32)
def _bound(circuit: Circuit, parameters: tuple[float, ...]) -> Circuit:
    return circuit.substitute(t=parameters)


@lru_cache(maxsize=32)
def _circuit_key(circuit: Circuit) -> str:
    return digest(circuit.to_dict())
