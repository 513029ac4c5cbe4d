"""Finds repeated rows in a matrix. They hold the same samples, so a repair must count them once."""

import numpy as np

_TOLERANCE = 1e-13  # A matrix product can give equal rows different last bits.


def distinct_rows(*tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One position for each set of rows that are equal in all the tables, and each row's set."""
    scales = [abs(table).max() or 1 for table in tables]
    rng = np.random.default_rng(0)
    # Equal rows have equal fingerprints, so sorting makes them neighbours.
    prints = np.sum(
        [table @ rng.random(table.shape[1]) / scale for table, scale in zip(tables, scales, strict=True)],
        axis=0,
    )
    order = np.argsort(prints)
    close = np.flatnonzero(np.diff(prints[order]) <= _TOLERANCE * sum(t.shape[1] for t in tables))
    for table, scale in zip(tables, scales, strict=True):
        close = close[abs(table[order[close]] - table[order[close + 1]]).max(axis=1) <= _TOLERANCE * scale]
    if not len(close):
        return np.arange(len(order)), np.arange(len(order))
    starts = np.ones(len(order), dtype=bool)
    starts[close + 1] = False
    return order[starts], (np.cumsum(starts) - 1)[np.argsort(order)]
