"""The route for means: each connected group whole, by its light cones or by a sweep."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import inf

import numpy as np

from qkcore.backend import Observable, Template, Workspace
from qkcore.backend.template import PAULI_FACTORS
from qkcore.errors import TooLargeError, UnsupportedError
from qkcore.native.chain.means import reader, reader_bits
from qkcore.native.chain.state import line
from qkcore.native.chain.truncated import Drifts, Truncated
from qkcore.native.choice import times
from qkcore.native.choice.options import SWEEPS, Options, Way, best, together
from qkcore.native.cones import cones
from qkcore.native.factored import (
    Reading,
    group_means,
    group_needs,
    multiply_means,
    readings,
    workspace_share,
)
from qkcore.native.footprint import ample_bytes
from qkcore.native.paths import PathSet, paths

Parts = tuple[Observable, ...]
MeansWay = Way[Callable[..., np.ndarray]]
"""It runs from rows of angles, a workspace and `drifts` to `(rows, observables)`."""

_NOISY_ROWS = 256
"""The core plans a noisy circuit for one row and runs it in batches, whose size must not pick the route."""
_NOT_WORTH_ANALYSING = 5e-4
_WIDEST_CUT = 16
_WIDEST_NOISY_CONE = 12
_HOPELESS_BYTES = 2**42


@lru_cache(maxsize=256)
def means_way(template: Template, observables: Parts, rows: int, options: Options) -> MeansWay:
    if options.max_bond and template.noisy:
        raise UnsupportedError("max_bond truncates only noiseless states. Remove it, or the noise.")
    if options.method == "dense":
        return _named(_dense(template, observables, rows, options), template)
    alike = readings(template, observables)
    steps = [
        (_group_way(own, parts, rows * len(members), options), members)
        for (own, parts), members in alike.items()
    ]
    connected = [own.n_qubits for own, _ in alike] == [template.n_qubits]
    plain = options.method if options.method != "auto" else "dense" if connected else "factored"
    return _named(_product(steps, None, len(observables), rows, plain, options), template)


def _named(way: MeansWay, template: Template) -> MeansWay:
    noisy = template.noisy and way.name in ("dense", "factored")
    return Way("pauli" if noisy else way.name, way.seconds, way.least_bytes, way.ample_bytes, way.run)


def _product(
    steps: Sequence[tuple[MeansWay, Sequence[Reading]]],
    summed: PathSet | None,
    count: int,
    rows: int,
    plain: str,
    options: Options,
) -> MeansWay:
    """An observable's mean is the product of its parts' means."""
    ways: list[Way] = [way for way, _ in steps]
    if summed:
        ways.append(
            _way("dense", times.path_means(summed, rows, options.device), summed.row_bytes, rows, None)
        )
    total = sum(way.seconds for way in ways)

    def run(angles: np.ndarray, workspace: Workspace, drifts: Drifts) -> np.ndarray:
        out = np.ones((count, len(angles)))
        shares = [workspace_share(workspace, way.seconds / total, workspace.memory_bytes) for way in ways]
        for (way, members), share in zip(steps, shares, strict=False):
            batches: Drifts = []
            multiply_means(out, angles, members, partial(way.run, drifts=batches), share)
            if batches:  # An observable is moved by each of these groups that it acts on.
                touched = np.bincount(np.concatenate([owners for _, owners, _ in members])).max()
                drifts.append([int(touched) * max(map(max, batches))])
        if summed:
            summed.multiply(out, angles, options.device, shares[-1])
        if not ways:
            workspace.advance(1.0)
        return out.T

    return together(ways, plain, run)


def _group_way(own: Template, parts: Parts, rows: int, options: Options) -> MeansWay:
    if options.truncates(own):
        return _truncated(own, parts, rows, options)
    if own.n_qubits == 1 or options.method == "factored":
        return _dense(own, parts, rows, options)
    if options.method != "auto":
        name = options.method
    elif own.noisy:
        name = _quickest(own, parts, _NOISY_ROWS, options)
    else:
        name = _quickest(own, _with_bloch_vectors(parts), rows, options)
    way = (_swept if name in SWEEPS else _dense if name == "dense" else _coned)(own, parts, rows, options)
    assert way
    return way


def _with_bloch_vectors(parts: Parts) -> Parts:
    """The core plans each measurement setting apart, and runs them together. Both must get one route."""
    lone = sorted({part[0][0] for part in parts if len(part) == 1})
    vectors = (((qubit, factor),) for qubit in lone for factor in PAULI_FACTORS.values())
    return (*vectors, *(part for part in parts if len(part) > 1))


@lru_cache(maxsize=256)
def _quickest(own: Template, parts: Parts, rows: int, options: Options) -> str:
    """Each route is analysed only for as long as it can still win."""
    way = _dense(own, parts, rows, options)
    if way.beats(_NOT_WORTH_ANALYSING):
        return way.name
    least_sweep = times.least_sweep(own.n_qubits, 1000 * own.n_qubits * rows, options.device)
    if not own.noisy:
        way = best([way, _coned(own, parts, rows, options, way)])
    if not way.beats(least_sweep):
        way = best([way, _swept(own, parts, rows, options)])
    if own.noisy:  # Damping can make every cone as long as the chain, so the sweep sets their limit.
        way = best([way, _coned(own, parts, rows, options, way)])
    return way.name


def _dense(own: Template, parts: Parts, rows: int, options: Options) -> MeansWay:
    device = options.device
    least, seconds = group_needs(own, parts, device)
    if own.noisy:
        seconds = times.contractions(seconds, len(own.ops), rows, device)
    else:
        flips = len({tuple(qubit for qubit, (_, x, y, _) in part if x or y) for part in parts})
        seconds = times.dense_means(own, flips, rows, device)
    return _way(
        "dense", seconds, least, rows, lambda angles, w, drifts: group_means(own, angles, parts, device, w)
    )


def _coned(
    own: Template, parts: Parts, rows: int, options: Options, rival: Way | None = None
) -> MeansWay | None:
    """None once it is sure to lose to the rival."""
    summed, spent = [], 0.0
    simulated: dict[tuple[Template, Parts], list[Reading]] = defaultdict(list)
    for cone in cones(own, parts):
        template = cone.group.template
        if template.noisy and template.n_qubits > _WIDEST_NOISY_CONE and rival and rival.beats(inf):
            return None  # Even to order such a cone's contraction takes long.
        state = _dense(template, cone.parts, _NOISY_ROWS, options) if not template.noisy else None
        found = paths(template, cone.parts)
        seconds = times.path_products(len(found.lines)) if found else inf
        if found and (state is None or seconds < state.seconds / _NOISY_ROWS):
            summed.append((found, cone.group.columns, cone.owners))
        else:
            state = state or _dense(template, cone.parts, _NOISY_ROWS, options)
            seconds = state.seconds / _NOISY_ROWS / 2
            simulated[template, cone.parts].append(
                (cone.group, np.array(cone.owners), np.arange(len(cone.parts)))
            )
            if rival and state.rank > (rival.rank[0], inf):
                return None
            if state.least_bytes > _HOPELESS_BYTES:  # A lower bound is enough to refuse it.
                return _way("cones", inf, state.least_bytes, rows, _too_wide)
        spent += rows * seconds
        if rival and rival.beats(spent):
            return None
    steps = [(_dense(*key, rows * len(members), options), members) for key, members in simulated.items()]
    return _product(steps, PathSet.of(summed) if summed else None, len(parts), rows, "cones", options)


def _swept(own: Template, parts: Parts, rows: int, options: Options) -> MeansWay:
    device = options.device

    def run(angles: np.ndarray, workspace: Workspace, drifts: Drifts) -> np.ndarray:
        return reader(own, parts).means(angles, device, workspace)

    if (bits := reader_bits(own)) > 2 * _WIDEST_CUT:  # A lower bound is enough to refuse it.
        return _way(options.sweep_name(False), inf, 512 << bits, rows, run)
    sweep = reader(own, parts)
    return _way(
        options.sweep_name(sweep.ring),
        times.chain_means(sweep, rows, device),
        sweep.least_bytes(device),
        rows,
        run,
    )


def _truncated(own: Template, parts: Parts, rows: int, options: Options) -> MeansWay:
    assert options.max_bond
    chain, device = Truncated(line(own), options.max_bond), options.device
    least = chain.building_bytes(own.n_columns) + 4 * chain.row_bytes(own.n_columns, device)

    def run(angles: np.ndarray, workspace: Workspace, drifts: Drifts) -> np.ndarray:
        drifts.append([])
        return chain.means(angles, parts, device, workspace, drifts[-1])

    return _way("truncated", 1e-7 * rows * chain.entries * max(chain.bonds), least, rows, run)


def _too_wide(*_: object, **__: object) -> np.ndarray:
    raise TooLargeError("The circuit's light cones are far too wide to simulate. Use fewer repetitions.")


def _way(name: str, seconds: float, least: int, rows: int, run: Callable | None) -> Way:
    return Way(name, seconds, least, ample_bytes(least, rows), run)
