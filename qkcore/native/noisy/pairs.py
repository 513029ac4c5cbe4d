"""An observable's mean for every pair of a left and a right row, group by group, by the quicker of two ways:
two halves and their product, or one whole circuit for each pair."""

from dataclasses import dataclass

import numpy as np

from qkcore.backend import Footprint, Observable, Template, Workspace
from qkcore.native.device import Device
from qkcore.native.factored import group_means, group_needs, readings, workspace_share
from qkcore.native.groups import Group
from qkcore.native.noisy.halves import Halves, halves
from qkcore.native.outcomes import SCRATCH
from qkcore.native.threads import spans

_MOST_PAIRS = 2**14


@dataclass(frozen=True)
class _Job:
    """One group's factor of the matrix. The side with fewer rows is `held`, and the other `streamed`."""

    group: Group
    part: Observable
    streamed: frozenset[int]
    """Which of the group's own columns the streamed rows fill."""

    @property
    def halves(self) -> Halves | None:
        return halves(self.group.template, self.part, self.streamed)

    def whole_needs(self, device: Device) -> tuple[int, float]:
        return group_needs(self.group.template, (self.part,), device)

    def choose(self, shape: tuple[int, int], device: Device, budget: int) -> tuple[Halves | None, float]:
        """The halves, or None for whole circuits, and the estimated seconds."""
        least, seconds = self.whole_needs(device)
        ways: list[tuple[int, float, Halves | None]] = [(least, seconds * shape[0] * shape[1], None)]
        if cut := self.halves:
            ways.append((cut.least_bytes(device), cut.seconds(shape, device, budget), cut))
        _, seconds, way = min(ways, key=lambda way: (max(way[0], budget), way[1]))
        return way, seconds


def _jobs(template: Template, observable: Observable, split: int, hold_left: bool) -> list[_Job]:
    return [
        _Job(group, part, frozenset(i for i, c in enumerate(group.columns) if (c >= split) == hold_left))
        for (_, (part,)), members in readings(template, (observable,)).items()
        for group, _, _ in members
    ]


def pair_footprint(
    template: Template, shape: tuple[int, ...], observable: Observable, device: Device
) -> Footprint:
    """Takes each row to fill half of the columns, as in the kernels' tests."""
    least = ample = 0
    for job in _jobs(template, observable, template.n_columns // 2, shape[0] <= shape[1]):
        angles = 8 * len(job.group.columns) * sum(shape)
        whole, cut = job.whole_needs(device)[0], job.halves
        least = max(least, angles + (min(whole, cut.least_bytes(device)) if cut else whole))
        way, _ = job.choose((min(shape), max(shape)), device, 2**50)
        wanted = min(whole * shape[0] * shape[1], max(SCRATCH, 16 * whole))
        ample = max(ample, angles + (way.ample_bytes((min(shape), max(shape)), device) if way else wanted))
    return Footprint(least, max(least, ample), "pauli")


def pair_means(
    template: Template,
    left: np.ndarray,
    right: np.ndarray,
    observable: Observable,
    device: Device,
    workspace: Workspace,
) -> np.ndarray:
    out, hold_left, split = np.ones((len(left), len(right))), len(left) <= len(right), left.shape[1]
    into, jobs = out if hold_left else out.T, _jobs(template, observable, split, hold_left)
    columns = max((len(job.group.columns) for job in jobs), default=0)
    budget = max(workspace.memory_bytes - 8 * columns * sum(out.shape), 0)
    ways = [job.choose((len(into), into.shape[1]), device, budget) for job in jobs]
    total = sum(seconds for _, seconds in ways)
    for job, (cut, seconds) in zip(jobs, ways, strict=True):
        sides = _own_angles(left, 0, job.group), _own_angles(right, split, job.group)
        held, streamed = sides if hold_left else sides[::-1]
        inner = workspace_share(workspace, seconds / total, budget)
        if cut:
            cut.multiply(into, held, streamed, device, inner)
        else:
            _multiply_whole(job, into, held, streamed, device, inner)
    if not jobs:
        workspace.advance(1.0)
    return out


def _own_angles(side: np.ndarray, start: int, group: Group) -> np.ndarray:
    """The group's columns, with zeros in those of the other side."""
    columns = np.array(group.columns, np.intp) - start
    filled = (columns >= 0) & (columns < side.shape[1])
    angles = np.zeros((len(side), len(columns)))
    angles[:, filled] = side[:, columns[filled]]
    return angles


def _multiply_whole(
    job: _Job, out: np.ndarray, held: np.ndarray, streamed: np.ndarray, device: Device, workspace: Workspace
) -> None:
    budget = workspace.memory_bytes
    for span in spans(out.size, min(_MOST_PAIRS, budget // (8 * (24 * held.shape[1] + 48)))):
        i, j = np.divmod(np.arange(span.start, span.stop), len(streamed))
        inner = workspace_share(workspace, len(i) / out.size, budget * 7 // 8)
        out[i, j] *= group_means(job.group.template, held[i] + streamed[j], (job.part,), device, inner)[:, 0]
