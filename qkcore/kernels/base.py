"""What every quantum kernel shares: its execution options, and the path from rows to a result."""

import secrets
import time
import uuid
from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from datetime import timedelta
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np

from qkcore.backend import Backend
from qkcore.circuit import Circuit
from qkcore.errors import InputError, TooLargeError, check_choice, check_count
from qkcore.execution.accounts import Account
from qkcore.execution.budget import Budget
from qkcore.execution.ledger import Payer
from qkcore.execution.memory import check_fits, parse_bytes
from qkcore.execution.plan import Plan
from qkcore.execution.registry import make_backend
from qkcore.execution.rows import Request, Rows
from qkcore.execution.runner import Runner
from qkcore.execution.settings import Settings, is_device
from qkcore.execution.spread import Spread
from qkcore.execution.workers import Workers
from qkcore.kernels import checks, repair, spending
from qkcore.kernels.data import as_rows, column_names, stack
from qkcore.kernels.job import Job, Measured
from qkcore.kernels.kernel import Kernel
from qkcore.kernels.mitigation import Mitigation, MitigationLike, Reading, measure, plan_measurement
from qkcore.kernels.provenance import job_provenance
from qkcore.kernels.result import KernelResult
from qkcore.kernels.settings import describe
from qkcore.maps import FeatureMap, as_feature_map
from qkcore.noise import NoiseModel
from qkcore.storage import PathLike

MAX_SHOTS = 10**12
TYPICAL_DEVICE = NoiseModel(depolarizing_1q=5e-4, depolarizing_2q=1e-2, readout=0.02)
"""Fixed, because settings tuned on today's calibration would change tomorrow, and be paid for again."""
_QUICK_NOISE_MEMORY = "8MB"


@dataclass(eq=False, repr=False)
class QuantumKernel(Kernel):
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
    mitigation: MitigationLike = None
    """Any of "readout", "zne" and one of "single", "average" and "split", joined by "+"."""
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
    n_jobs: int | None = None
    """Local processes to spread a simulator over, or -1 for one a core."""
    cluster: Any = None
    """A Dask client or a scheduler's address, to spread it over instead."""
    cache: PathLike | bool | None = None
    """A ledger's path, or True for the default one, which devices use unless given another."""
    max_age: float | str | timedelta | None = None
    """Buy again the ledger's counts that are older than this, in seconds or as in "12h"."""
    max_shots: int | None = None
    max_circuits: int | None = None
    max_cost: float | None = None
    price: Mapping[str, float] | None = None
    """Any of "per_shot", "per_circuit" and "per_job", in one currency."""

    def __post_init__(self) -> None:
        self._account_id = uuid.uuid4().hex

    def __sklearn_clone__(self) -> Self:
        """A clone spends from the same budget, as a pickled copy does."""
        return super().__sklearn_clone__().share_budget(self)

    def share_budget(self, owner: "QuantumKernel") -> Self:
        """Count this kernel's spending and the owner's together."""
        self._account_id = owner._account_id
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A Dask client cannot travel to another process, but its scheduler's address can."""
        scheduler = getattr(self.cluster, "scheduler", None)
        return vars(self) | ({"cluster": scheduler.address} if scheduler else {})

    @abstractmethod
    def _requests(self, job: Job) -> list[Request]:
        """The experiments that the job needs, for each of its mitigation's folds in turn."""

    @abstractmethod
    def _combine(self, job: Job, readings: list[Reading]) -> Measured:
        """The matrix, from the answers to one fold's requests."""

    @abstractmethod
    def _quantity(self, job: Job) -> str:
        """Names what the kernel computes from ideal states. Only results that agree on it are comparable."""

    def _measure(self, job: Job) -> list[Reading]:
        return measure(job.runner, self._requests(job), job.mitigation, job.noise)

    def _plan(self, job: Job, requests: list[Request]) -> Plan:
        if not requests:
            return Plan(0, 0, 0, 8 * len(job.rows), "none")
        return plan_measurement(job.runner, requests, job.mitigation, job.noise)

    def __call__(self, X: Any, Y: Any = None) -> np.ndarray:
        job = self._job(X, Y)
        return self._finish(job, self._combine(job, self._measure(job)), X, Y)[0]

    def evaluate(self, X: Any, Y: Any = None) -> KernelResult:
        started = time.perf_counter()
        job = self._job(X, Y)
        measured = self._combine(job, self._measure(job))
        measured = replace(measured, variance=cache(measured.variance))
        matrix, report = self._finish(job, measured, X, Y)
        stderr = np.sqrt(measured.variance()) if self.shots else np.broadcast_to(0.0, job.shape)
        provenance = job_provenance(self, self._quantity(job), job, measured)
        provenance["seconds"] = time.perf_counter() - started
        circuits, read = provenance["spent"]["circuits"], measured.features
        features = () if read is None else (read.mean, np.sqrt(read.variance()))
        return KernelResult(
            matrix, measured.raw, stderr, report, provenance, circuits, job.rows.ids, *features
        )

    def plan(self, X: Any, Y: Any = None) -> Plan:
        job = self._job(X, Y, planning=True)
        plan = self._plan(job, self._requests(job))
        return replace(plan, memory_bytes=max(plan.memory_bytes, self._matrix_bytes(job, Y)))

    def check_budget(self, plan: Plan) -> None:
        self._account().check(plan)

    def _purse(self) -> Hashable:
        return self._account().purse

    def fitted(self, X: Any, y: Any = None) -> Self:
        kernel = self.__sklearn_clone__()
        if self.shots and self.seed is None:
            # Clones get one seed, so that the folds and candidates of a search see the same entries.
            kernel.seed = self._seed(self._account(), int(self._account_id[:8], 16))
        if isinstance(self.noise, Mapping) and "device" in self.noise:
            kernel.noise = NoiseModel.from_dict(self.noise)  # Test rows get the training rows' calibration.
        if (mitigation := Mitigation.of(self.mitigation)).needs_reference:
            kernel.mitigation = asdict(mitigation) | {"reference": as_rows(X).tolist()}
        if isinstance(kernel.feature_map, FeatureMap):
            kernel.feature_map = kernel.feature_map.fitted(as_rows(X), y)
        return kernel

    def rehearsal(self, X: Any = None) -> Self:
        options = self.backend_options if self.backend == "native" else None
        kernel = self.__sklearn_clone__().set_params(
            **dict.fromkeys((*spending.OPTIONS, "n_jobs", "cluster"))
        )
        kernel.set_params(
            backend="native", backend_options=options, sampling="core", route="auto", replicate=0
        )
        if X is None or not make_backend(self.backend, self.backend_options).capabilities.own_noise:
            return kernel
        noisy = kernel.__sklearn_clone__().set_params(noise=TYPICAL_DEVICE)
        try:
            noisy.fitted(X).set_params(memory=_QUICK_NOISE_MEMORY).plan(as_rows(X)[:2])
        except TooLargeError:
            return kernel
        return noisy

    def circuit(self, n_features: int) -> Circuit:
        """The feature map's circuit for rows of that width, with `parameters` put in."""
        circuit, values = (
            as_feature_map(self.feature_map).circuit(n_features),
            self.parameter_values(n_features),
        )
        return _bound(circuit, values) if values else circuit

    def parameter_values(self, n_features: int) -> tuple[float, ...]:
        """`parameters`, or else the map's starting values."""
        feature_map = as_feature_map(self.feature_map)
        count = feature_map.circuit(n_features).n_parameters
        given = feature_map.initial_parameters(count) if self.parameters is None else self.parameters
        values = () if given is None else tuple(np.ravel(given).tolist())
        if len(values) != count:
            raise InputError(
                f"The feature map has {count} trainable parameters, but the kernel was given {len(values)}. "
                "Pass one number for each as parameters=[...]."
            )
        return values

    def _seed(self, account: Account, drawn: int) -> int:
        if self.seed is not None:
            return check_count("seed", self.seed, 0)
        return account.ledger.seed if account.ledger and account.keeps_outcomes else drawn

    def _account(self, backend: Backend | None = None) -> Account:
        backend = backend or make_backend(self.backend, self.backend_options)
        name = backend.name or type(backend).__name__
        payer = Payer(
            self._account_id, name, describe(self.backend_options or {}), backend.capabilities.billed
        )
        budget = Budget(self.max_shots, self.max_circuits, self.max_cost, self.price or {})
        return spending.open_account(payer, is_device(backend), self.cache, budget, self.max_age)

    def _job(self, X: Any, Y: Any, planning: bool = False) -> Job:
        """Check the settings and the data."""
        check_choice("sampling", self.sampling, ("core", "backend"))
        check_choice("repair", "none" if self.psd is None else self.psd, ("none", *repair.METHODS))
        values, n_left = stack(X, Y)
        noise = None if self.noise is None else NoiseModel.from_dict(self.noise)
        backend = make_backend(self.backend, self.backend_options)
        account = self._account(backend)
        if workers := Workers.of(self.n_jobs, self.cluster):
            backend = Spread(backend, (self.backend, self.backend_options), workers)
        settings = Settings(
            backend=backend,
            name=account.payer.backend,
            shots=None if self.shots is None else check_count("shots", self.shots, 1, MAX_SHOTS),
            sampling=self.sampling,
            seed=self._seed(account, secrets.randbits(32)),
            replicate=check_count("replicate", self.replicate, 0),
            route=self.route,
            memory_bytes=parse_bytes(self.memory),
            progress=self.progress,
        )
        rows = Rows(values, self.circuit(values.shape[1]))
        noise = None if noise is None or noise.is_ideal else noise
        job = Job(rows, n_left, noise, Mitigation.of(self.mitigation), Runner(settings, account))
        if not job.noisy:
            job = replace(job, mitigation=Mitigation())  # There is nothing to undo, so no circuit is spent.
        if not planning:
            what = f"A {job.shape[0]:,} by {job.shape[1]:,} matrix"
            check_fits(self._matrix_bytes(job, Y), what, "Use fewer rows.")
        return job

    def _repairs(self, job: Job) -> bool:
        return self.psd not in (None, "none") and bool(self.shots or job.noisy)

    def _matrix_bytes(self, job: Job, Y: Any) -> int:
        copies = 3 if self.shots else 1
        if Y is None and self._repairs(job):
            copies += repair.working_copies(str(self.psd), job.n_left, sampled=bool(self.shots))
        return 8 * job.shape[0] * job.shape[1] * copies

    def _finish(
        self, job: Job, measured: Measured, X: Any, Y: Any
    ) -> tuple[np.ndarray, repair.RepairReport | None]:
        """Look over and repair a set of rows with itself. `SVC` passes them twice, and gets no repair."""
        if Y is None or Y is X:
            checks.warn_if_aliased(job.rows, column_names(X, job.rows.values.shape[1]))
            checks.warn_if_concentrated(
                measured.raw, self.shots, None if measured.features is None else job.rows.ids
            )
        if Y is not None or not self._repairs(job):
            return measured.raw, None
        noise = None
        if self.shots:
            known = measured.low, measured.unit_diagonal, measured.features is None
            noise = repair.ShotNoise(measured.variance(), int(self.shots), *known)
        return repair.repair(measured.raw, str(self.psd), noise)


@lru_cache(maxsize=32)
def _bound(circuit: Circuit, parameters: tuple[float, ...]) -> Circuit:
    return circuit.substitute(t=parameters)
