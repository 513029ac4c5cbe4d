"""One call of a quantum kernel, and what it measured."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qkcore.execution.rows import Rows
from qkcore.execution.runner import Runner
from qkcore.kernels.mitigation import Mitigation, Reading
from qkcore.noise import NoiseModel


@dataclass(frozen=True)
class Job:
    """One call of a kernel: the rows of X and then of Y, and how to run them."""

    rows: Rows
    n_left: int
    noise: NoiseModel | None
    mitigation: Mitigation
    runner: Runner

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_left, len(self.rows) - self.n_left or self.n_left

    @property
    def noisy(self) -> bool:
        return bool(self.noise or self.runner.settings.backend.capabilities.own_noise)


@dataclass(frozen=True)
class Measured:
    """A raw matrix. Its variance is computed only for callers that need it."""

    raw: np.ndarray
    variance: Callable[[], np.ndarray]
    low: float | None = None
    """If set, each value is the plain mean of draws worth `low` or 1."""
    unit_diagonal: bool = False
    features: Reading | None = None
    """What a projected kernel's entries are computed from. `low` then describes these."""
