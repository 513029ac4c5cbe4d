"""What every benchmark uses. A benchmark is a function marked `@benchmark` in any module of this folder."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

TOLERANCE = 1e-10


@dataclass(frozen=True)
class Timing:
    seconds: float
    """The best warm call."""
    first: float
    result: Any


@dataclass(frozen=True)
class Row:
    """One comparison. It is met if `theirs / ours` reaches `target`, if any, and the results agree."""

    work: str
    peer: str
    ours: float
    theirs: float
    target: float
    first: float | None = None
    error: float | None = None
    """The largest difference between the results, where they should be equal."""
    scaled: bool = False
    """Whether the peer was timed on a sample, and its time scaled up."""
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def agrees(self) -> bool:
        return self.error is None or self.error <= TOLERANCE

    @property
    def met(self) -> bool:
        return self.agrees and self.ratio >= self.target


Benchmark = Callable[[], Iterable[Row]]
BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(function: Benchmark) -> Benchmark:
    """Register a generator of rows under its name, with hyphens for underscores."""
    BENCHMARKS[function.__name__.replace("_", "-")] = function
    return function


def once(call: Callable[[], Any]) -> Timing:
    """Time one call, for work so long that warming up makes no difference."""
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    return Timing(seconds, seconds, result)


def timed(call: Callable[[], Any], patience: float = 0.5) -> Timing:
    """Time a first call, and then warm ones for `patience` seconds, at least one."""
    time.sleep(0.2)  # Lets the spinning threads of the last contestant's BLAS or OpenMP fall asleep.
    first = once(call)
    warm = [once(call).seconds]
    while sum(warm) < patience:
        warm.append(once(call).seconds)
    return Timing(min(warm), first.seconds, first.result)


def difference(ours: Any, theirs: Any) -> float:
    return float(np.abs(np.asarray(ours) - np.asarray(theirs)).max())


def compare(work: str, peer: str, ours: Timing, theirs: Timing, target: float) -> Row:
    """The row for two calls that should give the same array."""
    error = difference(ours.result, theirs.result)
    return Row(work, peer, ours.seconds, theirs.seconds, target, ours.first, error)


def python(*arguments: str) -> str:
    """The output of a new Python process."""
    return subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def table(rows: int, features: int, spread: float = 0.1) -> np.ndarray:
    """Seeded rows near one point. Distant rows overlap so little that any matrix of zeros would agree."""
    rng = np.random.default_rng(0)
    return rng.uniform(0, np.pi, features) + spread * rng.uniform(-1, 1, (rows, features))
