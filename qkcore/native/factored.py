"""Overlaps and means of a template, from those of its connected groups."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from qkcore.backend import Observable, Template, Workspace
from qkcore.native.dense import Source, least_scratch, native_source
from qkcore.native.device import Array, Device
from qkcore.native.fusion import without_fixed_tail
from qkcore.native.gram import bloch_gram
from qkcore.native.groups import Group, connected_groups
from qkcore.native.noisy.means import means_needs, noisy_means
from qkcore.native.observables import COPIES, source_means
from qkcore.native.overlaps import Factor
from qkcore.native.threads import spans

_LONE_QUBITS_A_FACTOR = 256
_SECONDS_AN_AMPLITUDE = 4e-10


def varying_groups(template: Template) -> list[Group]:
    """The groups that matter to an overlap. The rest are the same for every row."""
    return [group for group in connected_groups(without_fixed_tail(template)) if group.columns]


def lone_factors(groups: Sequence[Group], device: Device) -> list[Factor]:
    """The factors of groups of one qubit."""
    return [
        Factor(_bloch_source(groups[span], device), bloch_gram, len(groups[span]))
        for span in spans(len(groups), _LONE_QUBITS_A_FACTOR)
    ]


def group_source(group: Group, own: Source) -> Source:
    """From a source for the group's own template, one that takes the angles of the whole template."""

    def load(angles: np.ndarray, scratch: int) -> Array:
        return own.load(angles.take(group.columns, axis=1), scratch)

    return Source(load, own.row_bytes + 8 * len(group.columns), own.least_scratch)


def _stacked(angles: np.ndarray, groups: Sequence[Group]) -> np.ndarray:
    """The angles of groups that are built alike, as further rows of one template, group after group."""
    columns = np.array([group.columns for group in groups], dtype=np.intp)
    return angles[:, columns].transpose(1, 0, 2).reshape(len(groups) * len(angles), columns.shape[1])


def _bloch_source(groups: Sequence[Group], device: Device) -> Source:
    alike = defaultdict(list)
    for group in groups:
        alike[group.template].append(group)
    per_state = 96 + 24 * max(template.n_columns for template in alike)

    def load(angles: np.ndarray, scratch: int) -> Array:
        vectors, done = device.xp.empty((len(groups), 3, len(angles)), device.real), 0
        for template, members in alike.items():
            source = native_source(template, device)
            for span in spans(len(members), scratch // (2 * per_state * len(angles))):
                count = len(members[span])
                planes = source.load(_stacked(angles, members[span]), scratch // 2)
                planes = planes.reshape(-1, count, len(angles), 2)
                low, high, into = planes[..., 0], planes[..., 1], vectors[done : done + count]
                into[:, 0] = 2 * (low * high).sum(axis=0)
                into[:, 1] = 2 * (low[0] * high[1] - low[1] * high[0]) if len(planes) == 2 else 0
                into[:, 2] = (low * low - high * high).sum(axis=0)
                done += count
        return vectors.reshape(-1, len(angles))

    return Source(load, 3 * len(groups) * device.real.itemsize + per_state, 2**16)


Reading = tuple[Group, np.ndarray, np.ndarray]
"""A group, the observables that act on it, and for each the index of its part among the distinct parts."""


@lru_cache(maxsize=16)
def readings(
    template: Template, observables: tuple[Observable, ...]
) -> dict[tuple[Template, tuple[Observable, ...]], list[Reading]]:
    """The observed groups, gathered by their template and the distinct parts that are observed on them."""
    groups = connected_groups(template)
    home = {qubit: (g, place) for g, group in enumerate(groups) for place, qubit in enumerate(group.qubits)}
    parts: dict[int, dict[int, Observable]] = defaultdict(lambda: defaultdict(tuple))
    for index, observable in enumerate(observables):
        for qubit, factor in observable:
            g, place = home[qubit]
            parts[g][index] += ((place, factor),)
    alike = defaultdict(list)
    for g, own in parts.items():
        number = {part: i for i, part in enumerate(sorted(set(own.values())))}
        reading = groups[g], np.array(list(own)), np.array([number[part] for part in own.values()])
        alike[groups[g].template, tuple(number)].append(reading)
    return dict(alike)


def group_needs(own: Template, parts: Sequence[Observable], device: Device) -> tuple[int, float]:
    """The least bytes for `group_means`, and its estimated seconds a row. Every state counts as complex."""
    if own.noisy:
        return means_needs(own, parts, device)
    least = least_scratch(own.n_qubits, device) + ((COPIES + 1) * device.complex.itemsize << own.n_qubits)
    return least, _SECONDS_AN_AMPLITUDE * (len(own.ops) + 32) * (2 ** min(own.n_qubits, 64) + 16)


def group_means(
    own: Template, angles: np.ndarray, parts: Sequence[Observable], device: Device, workspace: Workspace
) -> np.ndarray:
    if own.noisy:
        return noisy_means(own, angles, parts, device, workspace)
    return source_means(native_source(own, device), angles, parts, device, workspace)


Means = Callable[[np.ndarray, Workspace], np.ndarray]
"""From rows of a group's angles to the means of its parts, `(rows, parts)`."""


def multiply_means(
    out: np.ndarray, angles: np.ndarray, members: Sequence[Reading], means: Means, workspace: Workspace
) -> None:
    """Multiply `out`, `(observables, rows)`, by the means of the parts on groups that are built alike."""
    parts, columns = 1 + max(which.max() for _, _, which in members), len(members[0][0].columns)
    room = min(workspace.memory_bytes // 8, 2**26) // (8 * int(parts + 2 * columns))
    for rows in spans(len(angles), room // 4):
        count = rows.stop - rows.start
        for span in spans(len(members), room // count):
            stacked = _stacked(angles[rows], [group for group, _, _ in members[span]])
            share = len(stacked) / (len(angles) * len(members))
            found = means(stacked, workspace_share(workspace, share, workspace.memory_bytes * 7 // 8))
            for values, (_, owners, which) in zip(
                found.reshape(-1, count, parts), members[span], strict=True
            ):
                out[owners, rows] *= values.T[which]


def workspace_share(workspace: Workspace, share: float, memory_bytes: int) -> Workspace:
    """A workspace for a piece that is `share` of the work."""
    return Workspace(memory_bytes, lambda done: workspace.advance(done * share))
