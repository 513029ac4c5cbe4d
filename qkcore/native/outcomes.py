"""Outcome probabilities and samples of a template, group by group."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from qkcore.backend import Counts, Template, Workspace
from qkcore.native.dense import native_source
from qkcore.native.device import Device
from qkcore.native.factored import group_source
from qkcore.native.groups import Group, connected_groups
from qkcore.native.noisy.means import noisy_marginal
from qkcore.native.threads import spans

SCRATCH = 2**28
"""The working memory of the methods that get no workspace, where the states are small enough for it."""
JOINT_QUBITS = 16


def measured_groups(template: Template) -> list[Group]:
    measured = set(template.measured)
    return [group for group in connected_groups(template) if measured.intersection(group.qubits)]


def measured_places(template: Template, group: Group) -> tuple[int, ...]:
    """The group's own numbers for its measured qubits."""
    return tuple(i for i, qubit in enumerate(group.qubits) if qubit in template.measured)


def _marginals(
    template: Template, angles: np.ndarray, device: Device
) -> Iterator[tuple[list[int], np.ndarray]]:
    """For each measured group, its qubits' places in an outcome, and their probabilities."""
    place = {qubit: i for i, qubit in enumerate(template.measured)}
    for group in measured_groups(template):
        places = [place[qubit] for qubit in group.qubits if qubit in place]
        if group.template.noisy:
            own, read = angles.take(group.columns, axis=1), measured_places(template, group)
            yield places, noisy_marginal(group.template, own, read, device, Workspace(device.usable(SCRATCH)))
            continue
        ignored = tuple(1 + i for i, qubit in enumerate(group.qubits) if qubit not in place)
        out = np.empty((len(angles), 2 ** len(places)))
        source = group_source(group, native_source(group.template, device))
        for rows, planes in source.batches(angles, max(SCRATCH, 2 * source.least_scratch)):
            planes *= planes
            for plane in planes[1:]:
                planes[0] += plane
            squares = planes[0].reshape(-1, *(2,) * len(group.qubits))
            out[rows] = device.to_host(squares.sum(axis=ignored) if ignored else squares).reshape(
                -1, out.shape[1]
            )
        yield places, out


def probabilities(template: Template, angles: np.ndarray, device: Device) -> np.ndarray:
    joint, order = np.ones((len(angles), 1)), []
    for places, marginal in _marginals(template, angles, device):
        joint = (joint[:, :, None] * marginal[:, None]).reshape(len(angles), -1)
        order += places
    axes = 1 + np.argsort(order)
    return joint.reshape(-1, *(2,) * len(order)).transpose(0, *axes).reshape(len(angles), -1)


def sample(
    template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray, device: Device
) -> list[Counts]:
    width, groups = len(template.measured), measured_groups(template)
    joint = width <= JOINT_QUBITS or len(groups) == 1
    row_bytes = 16 * (2**width if joint else sum(2 ** len(group.qubits) for group in groups))
    counts = []
    for rows in spans(len(angles), SCRATCH // row_bytes):
        streams = [np.random.default_rng(seed) for seed in seeds[rows]]
        if joint:
            for stream, row in zip(streams, probabilities(template, angles[rows], device), strict=True):
                hits = stream.multinomial(shots, row / row.sum())
                counts.append({f"{i:0{width}b}"[:width]: int(hits[i]) for i in np.flatnonzero(hits)})
        else:
            marginals = list(_marginals(template, angles[rows], device))
            counts += [_sample_apart(marginals, i, width, shots, stream) for i, stream in enumerate(streams)]
    return counts


def _sample_apart(
    marginals: list[tuple[list[int], np.ndarray]],
    row: int,
    width: int,
    shots: int,
    stream: np.random.Generator,
) -> Counts:
    """Draw each group's bits on their own, since the joint distribution is too long to list."""
    counts: Counter[str] = Counter()
    for span in spans(shots, 2**24 // width):
        digits = np.empty((span.stop - span.start, width), np.uint8)
        for places, marginal in marginals:
            drawn = stream.choice(marginal.shape[1], len(digits), p=marginal[row] / marginal[row].sum())
            digits[:, places] = ord("0") + (drawn[:, None] >> np.arange(len(places))[::-1] & 1)
        counts.update(digits.view(f"S{width}").astype(str).ravel().tolist())
    return dict(counts)
