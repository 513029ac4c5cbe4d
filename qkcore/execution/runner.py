"""Plans and runs requests on one backend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qkcore.backend import Backend, Counts, Workspace
from qkcore.errors import UnsupportedError
from qkcore.execution import counts, exact
from qkcore.execution.experiment import Experiment
from qkcore.execution.keys import digest, mix, word
from qkcore.execution.memory import check_fits
from qkcore.execution.progress import progress_bar
from qkcore.execution.routes import EXACT, SAMPLED, Route, choose_route
from qkcore.execution.rows import Grid, Request


@dataclass(frozen=True)
class Plan:
    """What a job will run. `circuits` counts states where each row is simulated just once."""

    circuits: int
    shots: int
    jobs: int
    memory_bytes: int
    route: str


@dataclass(frozen=True)
class Estimate:
    """A request's means, shaped as its layout with one more axis for the observables."""

    request: Request
    shots: int | None
    mean: np.ndarray
    mean_square: np.ndarray | None = None

    def variance(self) -> np.ndarray:
        """The variance of each mean. Added pseudo-counts keep it above 0 when every shot agreed."""
        n, low, layout = self.shots, self.request.experiment.low, self.request.layout
        if n is None:
            return np.broadcast_to(0.0, self.mean.shape)
        if low is None:
            return (np.maximum(self.mean_square - self.mean**2, 0) + 1 / n) / n
        p = ((self.mean - low) / (1 - low) * n + 2) / (n + 4)  # Agresti and Coull
        variance = p * (1 - p) * ((1 - low) ** 2 / (n + 4))
        if isinstance(layout, Grid) and not layout.measure_diagonal:
            variance[layout.same_row()] = 0
        return variance


@dataclass(frozen=True)
class Runner:
    backend: Backend
    name: str
    shots: int | None
    sampling: str
    seed: int
    replicate: int
    route: str
    memory_bytes: int
    progress: bool

    @cached_property
    def backend_samples(self) -> bool:
        """Whether the backend draws the shots, and not the core."""
        can_be_exact = any(map(self.backend.supports, EXACT))
        if self.shots is None and (not can_be_exact or self.sampling == "backend" or self.route in SAMPLED):
            raise UnsupportedError(f"With these settings {self.name} only samples. Set shots, such as 1000.")
        return self.sampling == "backend" or not can_be_exact or self.route in SAMPLED

    def stream(self, experiment: Experiment) -> str:
        """The key of the random numbers behind an experiment's shots."""
        identity = self.name, self.backend.identity(), self.backend_samples
        return digest(identity, experiment.key, self.seed, self.replicate)

    def choose(self, request: Request) -> Route:
        whole_counts = self.shots is not None and request.experiment.low is None
        methods = SAMPLED if self.backend_samples else ("probabilities",) if whole_counts else EXACT
        return choose_route(self.backend, self.name, request, methods, self.route, self.memory_bytes)

    def plan(self, requests: Sequence[Request]) -> Plan:
        routes = [self.choose(request) for request in requests]
        circuits = jobs = 0
        for request, route in zip(requests, routes, strict=True):
            if route.per_circuit or self.shots:
                circuits += request.layout.count
                jobs += -(-request.layout.count // route.batch) if route.per_circuit else 1
            elif not (route.from_states and jobs):
                circuits += len(request.layout.rows)
                jobs += 1
        memory = self._memory(requests, routes)
        return Plan(circuits, circuits * (self.shots or 0), jobs, memory, routes[0].name)

    def _memory(self, requests: Sequence[Request], routes: Sequence[Route]) -> int:
        sizes = [8 * int(np.prod(r.layout.shape)) * len(r.experiment.observables) for r in requests]
        working = max(
            r.footprint.ample_bytes * (r.batch if r.per_circuit or r.method == "statevectors" else 1)
            for r in routes
        )
        return sum(sizes) + min(working, self.memory_bytes)

    def run(self, requests: Sequence[Request]) -> list[Estimate]:
        routes = [self.choose(request) for request in requests]
        check_fits(self._memory(requests, routes), "This job", "Use fewer rows, or lower memory.")
        with progress_bar(self.name, len(requests), self.progress) as advance:
            shared = self._state_means(requests, routes, advance)
            return [
                self._run(request, route, shared.get(request), advance)
                for request, route in zip(requests, routes, strict=True)
            ]

    def _state_means(
        self, requests: Sequence[Request], routes: Sequence[Route], advance: Callable[[float], object]
    ) -> dict[Request, np.ndarray]:
        """Without noise, every measurement setting is read from one simulation of the rows."""
        served = [
            r for r, route in zip(requests, routes, strict=True) if route.from_states and r.experiment.paulis
        ]
        if not served:
            return {}
        paulis = [pauli for request in served for pauli in request.experiment.paulis]
        workspace = Workspace(self.memory_bytes, lambda share: advance(share * len(served)))
        route = routes[requests.index(served[0])]
        means = exact.state_means(self.backend, route, served[0].layout.rows, paulis, workspace)
        ends = np.cumsum([len(request.experiment.paulis) for request in served])
        return dict(zip(served, np.split(means, ends[:-1], axis=1), strict=True))

    def _run(
        self, request: Request, route: Route, means: np.ndarray | None, advance: Callable[[float], object]
    ) -> Estimate:
        layout, experiment = request.layout, request.experiment
        if isinstance(layout, Grid) and not route.per_circuit:
            matrix = exact.grid_means(
                self.backend, route, request, layout, Workspace(self.memory_bytes, advance)
            )
            if self.shots:
                ids = layout.rows.ids
                matrix = self._draw(experiment, matrix, ids[layout.left], ids[layout.right], layout.symmetric)
            return Estimate(request, self.shots, matrix[..., None])
        items = layout.items
        squares = None
        if means is not None:
            means = layout.gather(means)
        else:
            bind = exact.binder(route.program, layout.rows)
            means, squares = np.empty((2, len(items), len(experiment.observables)))
            counted = self.shots and (self.backend_samples or experiment.low is None)
            for start in range(0, len(items), route.batch):
                part = slice(start, start + route.batch)
                angles = bind(items[part])
                if counted:
                    tallies = self._count(experiment, route, angles, items.keys[part])
                    means[part], squares[part] = counts.moments(
                        tallies, experiment.measured, experiment.observables
                    )
                else:
                    means[part] = exact.circuit_means(self.backend, route, request, angles, self.memory_bytes)
                advance(len(angles) / len(items))
            if counted:
                return Estimate(request, self.shots, layout.spread(means), layout.spread(squares))
        if self.shots:
            columns = [
                word(digest(o)) if not experiment.second else np.uint64(0) for o in experiment.observables
            ]
            means = self._draw(experiment, means, items.keys, np.array(columns), False)
        return Estimate(request, self.shots, layout.spread(means))

    def _draw(
        self,
        experiment: Experiment,
        means: np.ndarray,
        rows: np.ndarray,
        columns: np.ndarray,
        symmetric: bool,
    ) -> np.ndarray:
        from qkcore.execution.shots import draw_means

        means = np.ascontiguousarray(means, dtype=float)
        stream = word(digest(self.stream(experiment), self.shots))
        draw_means(means, experiment.low, self.shots, rows + stream, columns, symmetric)
        return means

    def _count(
        self, experiment: Experiment, route: Route, angles: np.ndarray, keys: np.ndarray
    ) -> list[Counts]:
        assert self.shots
        seeds = mix(keys + word(digest(self.stream(experiment), self.shots)))
        rngs = [np.random.default_rng(seed) for seed in seeds]
        if self.backend_samples:
            drawn = self.backend.sample(
                route.program.template, angles, self.shots, (seeds >> np.uint64(33)).astype(int)
            )
            tallies = [counts.check_counts(tally, len(experiment.measured)) for tally in drawn]
        else:
            distributions = exact.probabilities(self.backend, route, angles)
            tallies = [
                counts.draw_counts(p, self.shots, rng) for p, rng in zip(distributions, rngs, strict=True)
            ]
        return [
            counts.misread(tally, experiment.readout, rng) for tally, rng in zip(tallies, rngs, strict=True)
        ]
