"""Means and outcome probabilities of a template with channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from qkcore.backend import Observable, Template, Workspace
from qkcore.backend.template import Factor
from qkcore.native.device import Array, Device
from qkcore.native.noisy.contraction import Contraction
from qkcore.native.noisy.network import IDENTITY, Leg, network

_OUTCOMES: tuple[Factor, ...] = (0.5, 0.0, 0.0, 0.5), (0.5, 0.0, 0.0, -0.5)


@dataclass(frozen=True, eq=False)
class _Pass:
    """One contraction, which gives the means of the observables numbered `members`."""

    contraction: Contraction
    members: list[int]
    picks: dict[Leg, np.ndarray]
    """For each open leg, which of its factors each member has."""


@lru_cache(maxsize=256)
def _passes(template: Template, observables: tuple[Observable, ...]) -> list[_Pass]:
    """Observables share a pass while no qubit has over four factors, as holds for any Pauli strings."""
    qubits = sorted({qubit for observable in observables for qubit, _ in observable})
    batches: list[tuple[list[dict[Factor, int]], dict[int, list[int]]]] = []
    for index, observable in enumerate(map(dict, observables)):
        factors = [observable.get(qubit, IDENTITY) for qubit in qubits]
        fitting = (
            b for b in batches if all(f in s or len(s) < 4 for f, s in zip(factors, b[0], strict=True))
        )
        if (batch := next(fitting, None)) is None:
            batches.append(([{} for _ in qubits], {}))
            batch = batches[-1]
        batch[1][index] = [seen.setdefault(f, len(seen)) for f, seen in zip(factors, batch[0], strict=True)]
    passes = []
    for seen, members in batches:
        readouts = dict(zip(qubits, map(tuple, seen), strict=True))
        legs = (Leg(~qubit, len(factors)) for qubit, factors in readouts.items())
        picks = dict(zip(legs, np.array(list(members.values())).T, strict=True))
        passes.append(_Pass(Contraction(network(template, readouts)), list(members), picks))
    return passes


def means_needs(template: Template, observables: Sequence[Observable], device: Device) -> tuple[int, float]:
    """The bytes and the estimated seconds for one row."""
    contractions = [each.contraction for each in _passes(template, tuple(observables))]
    return max((c.row_bytes(device) for c in contractions), default=0), sum(c.seconds for c in contractions)


def noisy_means(
    template: Template,
    angles: np.ndarray,
    observables: Sequence[Observable],
    device: Device,
    workspace: Workspace,
) -> np.ndarray:
    """`(rows, len(observables))`."""
    out = np.empty((len(angles), len(observables)))
    passes = _passes(template, tuple(observables))

    def emit(members: list[int], entries: Array, rows: slice, tensors: Array) -> None:
        out[rows, members] = device.to_host(tensors.reshape(len(tensors), -1)[:, entries])

    inner = Workspace(workspace.memory_bytes, lambda share: workspace.advance(share / len(passes)))
    for each in passes:
        legs, entries = each.contraction.legs, np.zeros(len(each.members), np.intp)
        for leg in legs:
            entries = entries * leg.size + each.picks[leg]
        each.contraction.run(
            angles, legs, device, inner, partial(emit, each.members, device.xp.asarray(entries))
        )
    return out


@lru_cache(maxsize=256)
def _measurement(template: Template, qubits: tuple[int, ...]) -> Contraction:
    return Contraction(network(template, dict.fromkeys(qubits, _OUTCOMES)))


def marginal_bytes(template: Template, qubits: tuple[int, ...], device: Device) -> int:
    return _measurement(template, qubits).row_bytes(device)


def noisy_marginal(
    template: Template, angles: np.ndarray, qubits: tuple[int, ...], device: Device, workspace: Workspace
) -> np.ndarray:
    """The probabilities of these qubits' outcomes, `(rows, 2 ** len(qubits))`."""
    out = np.empty((len(angles), *(2,) * len(qubits)))

    def emit(rows: slice, tensors: Array) -> None:
        out[rows] = device.to_host(tensors)

    _measurement(template, qubits).run(angles, tuple(Leg(~q, 2) for q in qubits), device, workspace, emit)
    return out.clip(0, 1, out=out).reshape(len(angles), -1)
