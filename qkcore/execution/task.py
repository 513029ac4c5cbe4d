"""One request on one backend: its keys, and the outcomes of any of its items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from qkcore.backend import Counts, Workspace
from qkcore.errors import BackendError
from qkcore.execution import counts, exact
from qkcore.execution.keys import digest, mix, word
from qkcore.execution.routes import EXACT, SAMPLED, Route, choose_route
from qkcore.execution.rows import Grid, Items, Request
from qkcore.execution.settings import Settings, is_device

Outcomes = np.ndarray | list[Counts]
"""For each item, either the mean of each observable or the counts."""

Advance = Callable[[float], object]


@dataclass(frozen=True, eq=False)
class Task:
    settings: Settings
    request: Request
    route: Route
    advance: Advance
    """Reports a share of this task as done."""
    whole: Callable[[], np.ndarray]
    """The exact means in the layout's shape, for a route that takes all rows at once."""

    @property
    def counted(self) -> bool:
        """Whether outcomes are counts of bit strings."""
        return _counted(self.settings, self.request)

    @cached_property
    def stream(self) -> str:
        """The key of the randomness behind the shots. A device has its own, so the seed is no part of it."""
        s = self.settings
        source = s.name, s.backend.identity(), s.backend_samples, self.counted
        randomness = (None if is_device(s.backend) else s.seed, s.replicate) if s.shots else None
        return digest(source, self.request.experiment.key, randomness)

    @cached_property
    def key(self) -> str:
        """The ledger's key. Counts serve any observables, but means serve only their own."""
        return self.stream if self.counted else digest(self.stream, self.request.experiment.observables)

    @cached_property
    def angles(self) -> Callable[[Items], np.ndarray]:
        return exact.binder(self.route.program, self.request.layout.rows)

    def matrix(self) -> np.ndarray:
        """All of a grid at once. It draws the same shots as `outcomes`, without listing the pairs."""
        grid, means = self.request.layout, self.whole()
        assert isinstance(grid, Grid)
        if not self.settings.shots:
            return means
        ids, shots = grid.rows.ids, self.settings.shots
        return self._draw(means[..., 0], ids[grid.left], ids[grid.right], 0, shots, grid.symmetric)[..., None]

    def outcomes(self, part: np.ndarray | slice, held: int, shots: int | None) -> Outcomes:
        """Run some of the layout's items for `shots` more shots, after the `held` that they have."""
        s, experiment, items = self.settings, self.request.experiment, self.request.layout.items[part]
        if shots and self.counted:
            seeds = mix(items.keys + self._block(held, shots))
            return self._count(self.angles(items), seeds, shots)
        if self.route.per_circuit:
            means = exact.circuit_means(
                s.backend, self.route, self.request, self.angles(items), s.memory_bytes
            )
        else:
            means = self._item_means[part]
        if not shots:
            return means
        columns = [
            0 if experiment.second else word(digest(observable)) for observable in experiment.observables
        ]
        return self._draw(means, items.keys, np.array(columns, np.uint64), held, shots, False)

    def read(self, tallies: Sequence[Counts], seeds: np.ndarray) -> list[Counts]:
        """A backend's counts, checked, with the core's readout error."""
        experiment = self.request.experiment
        checked = [counts.check_counts(tally, len(experiment.measured)) for tally in tallies]
        if not experiment.readout:
            return checked
        rngs = (np.random.default_rng([seed, 1]) for seed in seeds)
        return [
            counts.misread(tally, experiment.readout, rng) for tally, rng in zip(checked, rngs, strict=True)
        ]

    def moments(self, outcomes: Outcomes) -> np.ndarray:
        """The means and the mean squares, `(2, items, observables)`."""
        experiment = self.request.experiment
        if isinstance(outcomes, np.ndarray):
            return np.array([outcomes, outcomes**2])
        return np.array(counts.moments(outcomes, experiment.measured, experiment.observables))

    @cached_property
    def _item_means(self) -> np.ndarray:
        return self.request.layout.gather(self.whole())

    def _block(self, held: int, shots: int) -> np.uint64:
        return word(digest(self.stream, held, shots))

    def _draw(
        self, means: np.ndarray, rows: np.ndarray, columns: np.ndarray, held: int, shots: int, symmetric: bool
    ) -> np.ndarray:
        from qkcore.execution.shots import draw_means  # Numba loads only when shots are drawn.

        means, low = np.ascontiguousarray(means, dtype=float), self.request.experiment.low
        assert low is not None
        draw_means(means, low, shots, rows + self._block(held, shots), columns, symmetric)
        return means

    def _count(self, angles: np.ndarray, seeds: np.ndarray, shots: int) -> list[Counts]:
        backend = self.settings.backend
        if not self.settings.backend_samples:
            true = exact.probabilities(backend, self.route, angles)
            pairs = zip(counts.confused(true, self.request.experiment.readout), seeds, strict=True)
            return [counts.draw_counts(p, shots, np.random.default_rng(seed)) for p, seed in pairs]
        tallies = backend.sample(
            self.route.program.template, angles, shots, (seeds >> np.uint64(33)).astype(int)
        )
        if len(tallies) != len(angles):
            raise BackendError(
                f"{self.settings.name} returned {len(tallies)} results for {len(angles)} rows."
            )
        found = self.read(tallies, seeds)
        # A device's ledger keeps short rows and buys the rest. A simulator has no reason to lose shots.
        if not is_device(backend) and (fewest := min(counts.shots_held(c, shots) for c in found)) < shots:
            raise BackendError(
                f"{self.settings.name} returned {fewest} of {shots} shots for a row. "
                "Check it with qkcore check-backend."
            )
        return found


def _counted(settings: Settings, request: Request) -> bool:
    return settings.backend_samples or (bool(settings.shots) and request.experiment.low is None)


def make_tasks(
    settings: Settings, requests: Sequence[Request], advance: Advance = lambda share: None
) -> list[Task]:
    """Route each request. Those that read one noiseless state share one simulation of it."""
    backend, budget = settings.backend, settings.memory_bytes

    def route(request: Request) -> Route:
        methods = (
            SAMPLED
            if settings.backend_samples
            else ("probabilities",)
            if _counted(settings, request)
            else EXACT
        )
        return choose_route(backend, settings.name, request, methods, settings.route, budget)

    routes = {request: route(request) for request in requests}
    sharing = [request for request in requests if routes[request].from_states and request.experiment.paulis]

    @cache
    def shared_means() -> dict[Request, np.ndarray]:
        paulis = [pauli for request in sharing for pauli in request.experiment.paulis]
        workspace = Workspace(budget, lambda share: advance(share * len(sharing)))
        means = exact.state_means(backend, routes[sharing[0]], sharing[0].layout.rows, paulis, workspace)
        ends = np.cumsum([len(request.experiment.paulis) for request in sharing])
        return dict(zip(sharing, np.split(means, ends[:-1], axis=1), strict=True))

    def task(request: Request) -> Task:
        def whole() -> np.ndarray:
            layout, workspace = request.layout, Workspace(budget, advance)
            if isinstance(layout, Grid):
                return exact.grid_means(backend, routes[request], request, layout, workspace)[..., None]
            if layout.paired:
                return exact.diagonal_means(backend, routes[request].program, request, workspace)[:, None]
            return shared_means()[request]

        return Task(settings, request, routes[request], advance, whole)

    return [task(request) for request in requests]
