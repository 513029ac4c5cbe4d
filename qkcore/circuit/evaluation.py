"""Evaluates many angles on many rows, with one NumPy call for each operation at each depth."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qkcore.circuit.expr import UFUNCS, Expr, fold
from qkcore.errors import InputError

_CHUNK_VALUES = 2**16


@dataclass(frozen=True)
class _Schedule:
    """Each distinct node has a line in a table of values. Nodes of one depth and operation lie together."""

    size: int
    steps: list[tuple[str, slice, np.ndarray]]
    """An operation, its lines, and either their operands' lines or, for leaves, their values or indices."""
    results: np.ndarray


@lru_cache(maxsize=256)
def _schedule(exprs: tuple[Expr, ...]) -> _Schedule:
    groups: dict[tuple[int, str], list[Expr]] = defaultdict(list)
    list(fold(exprs, lambda node, _: groups[node.depth, node.op].append(node)))
    lines: dict[Expr, int] = {}
    steps = []
    for (_, op), nodes in sorted(groups.items()):
        inputs = np.array([[lines[arg] for arg in node.args] or node.value for node in nodes]).T
        steps.append((op, slice(len(lines), len(lines) + len(nodes)), inputs))
        lines |= {node: len(lines) + offset for offset, node in enumerate(nodes)}
    return _Schedule(len(lines), steps, np.array([lines[expr] for expr in exprs], dtype=int))


def evaluate(exprs: Sequence[Expr], X: np.ndarray, parameters: Sequence[float] = ()) -> np.ndarray:
    """The value of each expression on each row, as a `(rows, len(exprs))` array."""
    schedule, angles = _schedule(tuple(exprs)), np.empty((len(X), len(exprs)))
    chunk = max(16, _CHUNK_VALUES // max(schedule.size, 1))
    for start in range(0, len(X), chunk):
        leaves = {"x": X[start : start + chunk].T, "t": np.reshape(parameters, (-1, 1))}
        table = np.empty((schedule.size, leaves["x"].shape[1]))
        with np.errstate(all="ignore"):
            for op, lines, inputs in schedule.steps:
                if op in UFUNCS:
                    UFUNCS[op](*table[inputs], out=table[lines])
                else:
                    table[lines] = inputs[:, None] if op == "const" else leaves[op][inputs]
        angles[start : start + chunk] = table[schedule.results].T
    if not np.isfinite(angles).all():
        row, index = np.argwhere(~np.isfinite(angles))[0]
        raise InputError(
            f"The angle {exprs[index]!s:.120} evaluates to {angles[row, index]} on row {row}. "
            "Scale the data into the range where that expression is defined."
        )
    return angles
