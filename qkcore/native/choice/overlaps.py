"""The route for a matrix of overlaps: each connected group by dense states or by a sweep."""

from collections.abc import Callable
from functools import lru_cache
from math import inf

from qkcore.backend import Template
from qkcore.errors import UnsupportedError
from qkcore.native.chain.overlaps import sandwich
from qkcore.native.chain.state import line
from qkcore.native.chain.truncated import Drifts, Truncated
from qkcore.native.choice import times
from qkcore.native.choice.options import SWEEPS, Options, Way, best, together
from qkcore.native.dense import least_scratch, native_source
from qkcore.native.factored import group_source, lone_factors, varying_groups
from qkcore.native.fusion import without_fixed_tail
from qkcore.native.gram import state_gram
from qkcore.native.groups import Group
from qkcore.native.overlaps import Factor

_WIDEST_JOINED = 12
"""Up to here, one product of whole states can be quicker than one for each group."""
_WIDEST_CUT = 30


@lru_cache(maxsize=256)
def overlap_way(
    template: Template, shape: tuple[int, int], options: Options
) -> Way[Callable[[Drifts], list[Factor]]]:
    """Equal sides count as one set of rows against itself."""
    if options.method == "cones":
        raise UnsupportedError("An overlap reads every qubit, so it has no light cone. Use another method.")
    groups, device = varying_groups(template), options.device
    lone = [group for group in groups if len(group.qubits) == 1]
    joined = [
        (group, _group_way(group.template, shape, options)) for group in groups if len(group.qubits) > 1
    ]
    ways: list[Way] = [way for _, way in joined]
    if lone:
        row = 24 * len(lone) + 16 * template.n_columns
        seconds = times.lone_overlaps(len(lone), shape)
        ways.append(_tiled("dense", seconds, least_scratch(1, device), 32, row, shape, None))

    def factors(drifts: Drifts) -> list[Factor]:
        return [*(_within(g, way.run(drifts), way.seconds) for g, way in joined), *lone_factors(lone, device)]

    connected = [len(group.qubits) for group in groups] == [template.n_qubits]
    plain = options.method if options.method != "auto" else "dense" if connected else "factored"
    apart: Way[Callable[[Drifts], list[Factor]]] = together(ways, plain, factors)
    joins = (
        options.method == "auto"
        and len(joined)
        and template.n_qubits <= _WIDEST_JOINED
        and not options.max_bond
    )
    if connected or not (joins or options.method == "dense"):
        return apart
    dense = _dense(without_fixed_tail(template), shape, options)
    whole = together([dense], "dense", lambda drifts: [dense.run(drifts)])
    return best([apart, whole]) if joins else whole


def _within(group: Group, own: Factor, seconds: float) -> Factor:
    return Factor(group_source(group, own.source), own.gram, seconds / 1e-4)


GroupWay = Way[Callable[[Drifts], Factor]]


@lru_cache(maxsize=1024)
def _group_way(own: Template, shape: tuple[int, int], options: Options) -> GroupWay:
    if options.truncates(own):
        return _truncated(own, shape, options)
    if options.method in SWEEPS:
        return _swept(own, shape, options)
    dense, pairs = _dense(own, shape, options), times.pairs(shape)
    if options.method != "auto" or dense.beats(
        times.least_sweep(own.n_qubits, 8 * own.n_qubits * pairs, options.device)
    ):
        return dense
    products = sum(4 << min(bits, _WIDEST_CUT) for bits in line(own, fixed_tail=False).cuts)
    if dense.beats(times.least_sweep(own.n_qubits, products * pairs, options.device)):
        return dense
    return best([dense, _swept(own, shape, options)])


def _dense(own: Template, shape: tuple[int, int], options: Options) -> GroupWay:
    device = options.device
    state, scratch = device.complex.itemsize << own.n_qubits, least_scratch(own.n_qubits, device)
    seconds = times.dense_overlaps(own, shape, device)
    row = state + 16 * own.n_columns
    return _tiled(
        "dense", seconds, scratch, state, row, shape, lambda _: Factor(native_source(own, device), state_gram)
    )


def _swept(own: Template, shape: tuple[int, int], options: Options) -> GroupWay:
    state, device = line(own, fixed_tail=False), options.device
    name = options.sweep_name(state.ring)

    def factor(_: Drifts) -> Factor:
        return Factor(sandwich(own).source(own.n_columns, device), sandwich(own).gram)

    if max(state.cuts) > _WIDEST_CUT:  # A lower bound is enough to refuse it.
        return Way(name, inf, 512 << max(state.cuts), 512 << max(state.cuts), factor)
    source = factor([]).source
    seconds = times.chain_overlaps(sandwich(own), shape, device)
    return _tiled(name, seconds, source.least_scratch, source.row_bytes, source.row_bytes, shape, factor)


def _truncated(own: Template, shape: tuple[int, int], options: Options) -> GroupWay:
    assert options.max_bond
    chain, device = Truncated(line(own), options.max_bond), options.device

    def factor(drifts: Drifts) -> Factor:
        drifts.append([])
        return Factor(chain.source(own.n_columns, device, drifts[-1]), chain.gram)

    seconds, row = (
        1e-9 * times.pairs(shape) * chain.entries * max(chain.bonds),
        chain.row_bytes(own.n_columns, device),
    )
    return _tiled("truncated", seconds, chain.building_bytes(own.n_columns), row, row, shape, factor)


def _tiled(
    name: str, seconds: float, scratch: int, state: int, row: int, shape: tuple[int, int], run: object
) -> Way:
    """At least two states are in memory, and at most all rows and some tiles."""
    least = scratch + 2 * state
    ample = scratch + row * sum(shape) + min(2**29, 64 * max(shape) ** 2 + 2 * state * sum(shape))
    return Way(name, seconds, least, max(least, ample), run)
