"""What drawing shots adds to an exact matrix, beside NumPy's binomial on as many entries."""

from collections.abc import Iterator

import numpy as np

import qkcore as qk
from benchmarks.harness import Row, benchmark, table, timed


def _row(shots: int, spread: float) -> Row:
    X, rng = table(2000, 8, spread), np.random.default_rng(0)
    kernel = qk.FidelityKernel(qk.maps.Angle(), psd="none", seed=0, progress=False)
    exact = timed(lambda: kernel(X))
    kernel.set_params(shots=shots)
    sampled = timed(lambda: kernel(X))
    entries = exact.result[np.triu_indices(len(X), 1)]
    theirs = timed(lambda: rng.binomial(shots, entries))
    work = f"{shots:,} shots on 2,000 rows, mean entry {entries.mean():.2f}"
    added, first = sampled.seconds - exact.seconds, sampled.first - exact.seconds
    return Row(work, "Generator.binomial", added, theirs.seconds, 0.5, first)


@benchmark
def shots() -> Iterator[Row]:
    yield _row(100, spread=1.5)
    yield _row(1000, spread=0.8)
