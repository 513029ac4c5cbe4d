"""Means of product observables in dense states."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod

import numpy as np

from qkcore.backend import Observable, Workspace
from qkcore.circuit.gates import PAULIS
from qkcore.native.dense import Source
from qkcore.native.dense_arrays import parity_signs
from qkcore.native.device import Array, Device
from qkcore.native.threads import spans, team, thread_count

COPIES = 6
"""The most copies of a row's state that are alive while its means are taken."""
_MOST_STRINGS = 64
_BLOCK = 128


@dataclass(frozen=True, eq=False)
class _Expansion:
    """Observables as sums of Pauli strings, apart from the `wide` ones, which would need too many."""

    by_flip: dict[int, list[int]]
    """For the bits that a string flips, the bits that decide its sign. Strings are numbered in this order."""
    owners: np.ndarray
    strings: np.ndarray
    weights: np.ndarray
    wide: tuple[int, ...]

    @cached_property
    def tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The operands of `loops.pauli_sums`, and the factor that turns each sum into the mean."""
        strings, scales = [], []
        for flip, masks in self.by_flip.items():
            below = (flip & -flip) - 1
            for signs in masks:
                ys = (flip & signs).bit_count()
                strings.append((signs & below | signs >> 1 & ~below, ys % 2))
                scales.append((2 if flip else 1) * (1, -1, -1, 1)[ys % 4])
        ends = np.cumsum([0, *map(len, self.by_flip.values())])
        return np.array(list(self.by_flip), np.int64), ends, np.array(strings, np.int64), np.array(scales)


def source_means(
    source: Source,
    angles: np.ndarray,
    observables: Sequence[Observable],
    device: Device,
    workspace: Workspace,
) -> np.ndarray:
    """`(rows, len(observables))`. Each row is loaded once."""
    observables = tuple(observables)
    out = np.empty((len(angles), len(observables)))
    copies = COPIES + 64 * len(observables) // source.row_bytes
    for rows, planes in source.batches(angles, workspace.memory_bytes, copies):
        out[rows] = _means(planes, observables, device)
        workspace.advance(planes.shape[1] / len(angles))
    return out


def compiles_strings(flips: int, rows: int, size: int, device: Device) -> bool:
    return size >= 8 and device.compiles(flips * (2 * rows * size + 10_000))


def _means(planes: Array, observables: tuple[Observable, ...], device: Device) -> np.ndarray:
    _, rows, size = planes.shape
    expansion = _expand(observables, size.bit_length() - 1)
    out = np.zeros((len(observables), rows))
    if expansion.by_flip:
        compiled = compiles_strings(len(expansion.by_flip), rows, size, device)
        means = (
            _compiled_strings(planes, expansion) if compiled else _array_strings(planes, expansion, device)
        )
        owners, starts = np.unique(expansion.owners, return_index=True)
        terms = means[expansion.strings] * expansion.weights[:, None]
        out[owners] = terms if len(owners) == len(terms) else np.add.reduceat(terms, starts)
    for index in expansion.wide:
        out[index] = device.to_host(_product_mean(as_complex(planes), observables[index], device))
    return out.T


@lru_cache(maxsize=256)
def _expand(observables: tuple[Observable, ...], n_qubits: int) -> _Expansion:
    terms, wide = [], []
    for index, observable in enumerate(observables):
        if prod(sum(map(bool, factor)) for _, factor in observable) > _MOST_STRINGS:
            wide.append(index)
            continue
        strings = [(0, 0, 1.0)]
        for qubit, factor in observable:
            bit = 1 << n_qubits - 1 - qubit
            letters = [
                (f, s, c) for f, s, c in zip((0, bit, bit, 0), (0, 0, bit, bit), factor, strict=True) if c
            ]
            strings = [
                (flip | f, signs | s, weight * c) for flip, signs, weight in strings for f, s, c in letters
            ]
        terms += [(index, *string) for string in strings]
    number = {key: i for i, key in enumerate(sorted({term[1:3] for term in terms}))}
    by_flip = defaultdict(list)
    for flip, signs in number:
        by_flip[flip].append(signs)
    owners, weights = np.array([term[0] for term in terms]), np.array([term[3] for term in terms])
    return _Expansion(
        dict(by_flip), owners, np.array([number[term[1:3]] for term in terms]), weights, tuple(wide)
    )


def as_complex(planes: Array) -> Array:
    return planes[0] + 1j * planes[1] if len(planes) == 2 else planes[0] + 0j


def _array_strings(planes: Array, expansion: _Expansion, device: Device) -> np.ndarray:
    """⟨P⟩ = i^ys Σ ±conj(ψ[i ^ flip]) ψ[i], with the strings of one flip in one product."""
    xp, states = device.xp, as_complex(planes)
    rows, size = states.shape
    index, means = xp.arange(size), []
    for flip, masks in expansion.by_flip.items():
        products = states[:, index ^ flip].conj()
        products *= states
        for span in spans(len(masks), max(rows // 2, 2**12 // size)):
            columns = [1j ** ((flip & m).bit_count() % 4) * parity_signs(index, m, xp) for m in masks[span]]
            means.append((xp.stack(columns).astype(states.dtype) @ products.T).real)
    return device.to_host(xp.concatenate(means))


def _compiled_strings(planes: np.ndarray, expansion: _Expansion) -> np.ndarray:
    from qkcore.native import loops
    from qkcore.native.dense_lanes import VECTOR_BYTES, aligned

    _, rows, size = planes.shape
    width, block = VECTOR_BYTES // planes.itemsize, min(_BLOCK, size // 2)
    flips, ends, strings, scales = expansion.tables
    index = np.arange(block)
    walsh = (1.0 - 2 * (np.bitwise_count(index[:, None] & index) & 1)).astype(planes.dtype)
    sums = np.zeros((-(-rows // width), len(strings), width), planes.dtype)

    def fill(packs: slice) -> None:
        state, products = aligned((size, 2, width), planes.dtype), aligned((block, 2, width), planes.dtype)
        state[:] = 0
        halves = products.reshape(-1, width)
        loops.pauli_sums(
            planes, packs.start, packs.stop, flips, ends, strings, walsh, state, products, halves, sums
        )

    threads = min(thread_count(), len(sums))
    with team(threads) as each_of:
        list(each_of(fill, spans(len(sums), -(-len(sums) // threads))))
    return sums.transpose(1, 0, 2).reshape(len(strings), -1)[:, :rows] * scales[:, None]


def _product_mean(states: Array, observable: Observable, device: Device) -> Array:
    if not any(x or y for _, (_, x, y, _) in observable):
        levels = {qubit: (i + z, i - z) for qubit, (i, _, _, z) in observable}
        diagonal = device.xp.ones(1, device.real)
        for qubit in reversed(range(states.shape[1].bit_length() - 1)):
            diagonal = device.xp.concatenate([float(level) * diagonal for level in levels.get(qubit, (1, 1))])
        return (states.real**2 + states.imag**2) @ diagonal
    turned = states
    for qubit, factor in observable:
        (a, b), (c, d) = np.tensordot(factor, list(PAULIS.values()), 1).tolist()
        pairs = turned.reshape(len(states) << qubit, 2, -1)
        low, high = pairs[:, 0], pairs[:, 1]
        turned = device.xp.stack([a * low + b * high, c * low + d * high], axis=1).reshape(states.shape)
    return (states.conj() * turned).sum(axis=1).real
