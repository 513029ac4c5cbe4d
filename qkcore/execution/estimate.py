"""A request's means and their errors, from fresh outcomes or from a ledger's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qkcore.execution import counts
from qkcore.execution.keys import word
from qkcore.execution.ledger import Batch, Ledger
from qkcore.execution.plan import orders
from qkcore.execution.rows import Grid, Request
from qkcore.execution.settings import is_device
from qkcore.execution.task import Outcomes, Task


@dataclass(frozen=True)
class Estimate:
    """A request's means, shaped as its layout with one more axis for the observables."""

    request: Request
    shots: int | None
    mean: np.ndarray
    mean_square: np.ndarray | None = None
    samples: tuple[str, ...] = ()
    """Keys of the samples behind it. Two estimates with a key in common are not independent."""
    times: tuple[float, ...] = ()
    """When its stored batches were submitted."""

    def variance(self) -> np.ndarray:
        """The variance of each mean. Added pseudo-counts keep it above 0 when every shot agreed."""
        n, low, layout = self.shots, self.request.experiment.low, self.request.layout
        if n is None:
            return np.broadcast_to(0.0, self.mean.shape)
        if low is None:
            variance = (np.maximum(self.mean_square - self.mean**2, 0) + 1 / n) / n
        else:
            p = ((self.mean - low) / (1 - low) * n + 2) / (n + 4)  # Agresti and Coull
            variance = p * (1 - p) * ((1 - low) ** 2 / (n + 4))
        if isinstance(layout, Grid) and not layout.measure_diagonal:
            variance[layout.same_row()] = 0
        return variance

    def scatter(self) -> np.ndarray:
        """The unbiased estimate of that variance."""
        low = self.request.experiment.low
        squares = self.mean_square if low is None else (1 + low) * self.mean - low
        return (
            (squares - self.mean**2) / (self.shots - 1)
            if self.shots and self.shots > 1
            else np.zeros_like(self.mean)
        )


def afresh(task: Task) -> Estimate:
    layout, shots = task.request.layout, task.settings.shots
    samples = (task.stream,) if shots else ()
    if not task.route.per_circuit and (isinstance(layout, Grid) or not shots):
        return Estimate(task.request, shots, task.matrix() if shots else task.whole(), samples=samples)
    sums, needed = _zeros(task), orders(task)
    for order in needed:
        for part in order.batches():
            sums[:, part] += (order.shots or 1) * task.moments(task.outcomes(part, order.held, order.shots))
            task.advance(task.route.per_circuit * len(part) / order.count / len(needed))
    return _spread(task, sums / max(sum(order.shots or 1 for order in needed), 1), samples)


def from_ledger(task: Task, ledger: Ledger, batches: Sequence[Batch]) -> Estimate:
    """Each entry from its oldest shots. Those beyond the number asked for are left out, at random."""
    items, wanted = task.request.layout.items, task.settings.shots or 1
    sums, missing, used = _zeros(task), np.full(len(items), wanted), []
    for batch in batches:
        places = items.find(batch.keys)
        rows = np.flatnonzero((places >= 0) & (missing[places] > 0))
        if len(rows):
            places, stored = places[rows], ledger.outcomes(batch)
            outcomes = stored[rows] if isinstance(stored, np.ndarray) else [stored[row] for row in rows]
            taken = np.minimum(missing[places], batch.shots)
            for i in np.flatnonzero(taken < batch.shots):
                # With the stream in it, replicates, folds and settings leave out shots independently.
                rng = np.random.default_rng([items.keys[places[i]], word(task.stream)])
                _thin(task, outcomes, int(i), batch.shots, int(taken[i]), rng)
            sums[:, places] += taken[:, None] * task.moments(outcomes)
            missing[places] -= taken
            used.append(batch)
    samples = tuple(b.token for b in used) if is_device(task.settings.backend) else (task.stream,)
    return _spread(
        task, sums / wanted, samples if task.settings.shots else (), tuple(b.created for b in used)
    )


def _thin(task: Task, outcomes: Outcomes, i: int, shots: int, taken: int, rng: np.random.Generator) -> None:
    """Cut the i-th outcome down to `taken` of its `shots`."""
    if isinstance(outcomes, list):
        outcomes[i] = counts.subsample(outcomes[i], taken, rng)
    else:
        low = task.request.experiment.low or 0
        hits = np.rint((outcomes[i] - low) / (1 - low) * shots).astype(int)
        outcomes[i] = low + (1 - low) * rng.hypergeometric(hits, shots - hits, taken) / taken


def _zeros(task: Task) -> np.ndarray:
    return np.zeros((2, len(task.request.layout.items), len(task.request.experiment.observables)))


def _spread(
    task: Task, moments: np.ndarray, samples: tuple[str, ...], times: tuple[float, ...] = ()
) -> Estimate:
    request, shots = task.request, task.settings.shots
    means, squares = moments
    if shots and (low := request.experiment.low) is not None:
        means = low + (1 - low) * (
            np.rint((means - low) / (1 - low) * shots) / shots
        )  # Whole hits, to the last bit.
    spread = request.layout.spread
    return Estimate(
        request,
        shots,
        spread(means),
        spread(squares) if request.experiment.low is None else None,
        samples,
        times,
    )
