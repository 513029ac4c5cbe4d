"""Estimated seconds, fitted on two cores of one x86 machine. Only their ratios matter.

Those for a card are the CPU's array costs, with the work on elements scaled down. They were never measured.
"""

from math import inf

from qkcore.backend import Template
from qkcore.native.chain.means import Reader
from qkcore.native.chain.overlaps import THREADED_PRODUCTS, Sandwich
from qkcore.native.chain.tables import Effort
from qkcore.native.dense import compiles
from qkcore.native.dense_arrays import step_counts
from qkcore.native.device import Device
from qkcore.native.fusion import fuse
from qkcore.native.observables import compiles_strings
from qkcore.native.paths import PathSet
from qkcore.native.program import Mix

WIDEST_STATE = 40
"""No machine holds a wider state, so its gates are not even fused."""
_CARD_GAIN = 50


def _total(calls: float, elements: float, device: Device) -> float:
    return calls + elements / (1 if device.on_host else _CARD_GAIN)


def _sides(shape: tuple[int, int]) -> tuple[int, ...]:
    """The sets of rows to simulate. Equal sides count as one set against itself."""
    return shape[:1] if shape[0] == shape[1] else shape


def pairs(shape: tuple[int, int]) -> float:
    """A symmetric matrix saves half of its entries, less those in the tiles on its diagonal."""
    return shape[0] * (shape[1] if shape[0] != shape[1] else (shape[0] + min(shape[0], 32)) / 2)


def _states(template: Template, rows: int, device: Device) -> float:
    program, size = fuse(template), 2**template.n_qubits
    if compiles(program, rows, device):
        passes = sum(1 if isinstance(step, Mix) else 2 for step in program.steps)
        each = size * program.parts * (9.2e-11 * passes + 2.5e-9) + 1.9e-8 * program.size
        return 6.5e-5 + 1.2e-3 * (rows > 4) + max(rows, 8) * each
    passes, mixes, diagonals = step_counts(program)
    each = 2.1e-7 * mixes + 1.9e-9 * size * passes + 3.2e-8 * min(size, 256) * diagonals
    return _total(5e-6 * passes + 2.8e-5 * mixes, rows * each, device)


def lone_overlaps(n_qubits: int, shape: tuple[int, int]) -> float:
    return 2e-4 + pairs(shape) * (8e-9 + 3e-10 * n_qubits)


def dense_overlaps(template: Template, shape: tuple[int, int], device: Device) -> float:
    if template.n_qubits > WIDEST_STATE:
        return inf
    size, rows = 2**template.n_qubits, sum(_sides(shape))
    each = 2.3e-11 * size + 1.2e-8 if fuse(template).real else 1e-10 * size + 1.6e-8
    simulating = sum(_states(template, side, device) for side in _sides(shape))
    return simulating + _total(1e-4, pairs(shape) * each + 5.7e-10 * rows * size, device)


def dense_means(template: Template, flips: int, rows: int, device: Device) -> float:
    """`flips` counts the sets of qubits on which the observables hold X or Y."""
    if template.n_qubits > WIDEST_STATE:
        return inf
    size, states = 2**template.n_qubits, _states(template, rows, device)
    if compiles_strings(flips, rows, size, device):
        return states + 2.7e-4 + max(rows, 8) * (size * (4.1e-10 * flips + 9.9e-10) + 1.8e-8 * flips)
    return states + _total(4e-5 * flips + 5e-4, flips * rows * (5.8e-9 * size + 2e-8), device)


def least_sweep(n_qubits: int, products: float, device: Device) -> float:
    """A bound that needs no analysis of the tables."""
    return _total(3e-5 * n_qubits, 1e-10 * products, device)


def _tabulating(effort: Effort, rows: int, device: Device) -> float:
    calls = 1.6e-5 * effort.pieces + 1.7e-5 * effort.waves
    return _total(calls, rows * (1.6e-7 * effort.waves + 8e-10 * effort.products), device)


def chain_overlaps(sandwich: Sandwich, shape: tuple[int, int], device: Device) -> float:
    tables = sum(_tabulating(sandwich.effort, side, device) for side in _sides(shape))
    steps, entries = len(sandwich.sweep.steps), shape[0] * shape[1]
    if not sandwich.compiles(entries, device):
        return tables + _total(1e-4 + 9.6e-6 * steps, 8.4e-9 * entries * sandwich.products, device)
    padded, products = pairs(shape) * (1 + 8 / max(shape)), sandwich.products + 2 * steps
    if entries * sandwich.products > THREADED_PRODUCTS and max(shape) > 16:
        return tables + 2.2e-3 + 2.5e-9 * sum(shape) * sandwich.entries + padded * (2e-10 * products + 1.6e-8)
    return tables + 1.5e-4 + 3.5e-9 * sum(shape) * sandwich.entries + padded * (3.2e-10 * products + 2.2e-8)


def chain_means(reader: Reader, rows: int, device: Device) -> float:
    (products, steps, ends), count = reader.work, len(reader.observables)
    if products > 2**WIDEST_STATE * steps:
        return inf
    tables = _tabulating(reader.effort, rows, device)
    if reader.compiles(rows, device):
        return tables + 8.2e-5 * count + (rows + 8) * (1.1e-9 * products + 1.5e-8 * ends)
    return tables + _total(2.5e-5 * steps + 2.3e-5 * count, 4.6e-9 * rows * products, device)


def path_means(paths: PathSet, rows: int, device: Device) -> float:
    waves, lines = 2e-8 * len(paths.columns), sum(len(own.lines) for own, _, _ in paths.programs)
    if paths.compiles(rows, device):
        return (
            1e-4
            + 2.9e-5 * len(paths.programs) * (1 + rows // 128)
            + rows * (waves + path_products(paths.products))
        )
    return _total(
        1.2e-4 + 4.5e-5 * len(paths.programs) + 5e-6 * lines, rows * (waves + 4.9e-9 * paths.products), device
    )


def path_products(count: float) -> float:
    return 5.7e-10 * count


def contractions(seconds_a_row: float, operations: int, rows: int, device: Device) -> float:
    """From the noisy engine's own estimate, which is for one core."""
    return _total(9.7e-5 + 1.7e-6 * operations, rows * seconds_a_row, device)
