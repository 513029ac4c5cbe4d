"""What a comparison varies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

from qkcore.errors import InputError, check_choice, check_count
from qkcore.kernels.base import MAX_SHOTS
from qkcore.kernels.mitigation import Mitigation
from qkcore.kernels.repair import METHODS
from qkcore.noise import NoiseModel
from qkcore.studies.grid import MAX_CELLS, classifier_kernel
from qkcore.studies.run import Study

NONE = "none"


@dataclass(frozen=True)
class Platform:
    """A backend with its options."""

    name: str = "native"
    options: Mapping[str, Any] = field(default_factory=dict)
    price: Mapping[str, float] | None = None
    """Takes the place of the kernel's."""


@dataclass(frozen=True)
class NoiseLevel:
    model: NoiseModel | None = None
    scale: float | None = None
    """If it is a multiple of one model, that factor, which orders the levels in plots."""


@dataclass(frozen=True, kw_only=True)
class ComparisonStudy:
    """Every combination of these is run. The keys of each mapping are the labels in the results."""

    kernels: Mapping[str, Study]
    """A run for each kernel. The first one's data, split and budget serve them all."""
    backends: Mapping[str, Platform]
    noise: Mapping[str, NoiseLevel]
    shots: Sequence[int | None]
    mitigations: Sequence[str]
    repairs: Sequence[str]
    repeats: int
    n_jobs: int | None = None
    cluster: str | None = None
    """Local processes, or a Dask scheduler's address, to spread the cells over."""

    def __post_init__(self) -> None:
        axes = {
            name: values
            for name, values in vars(self).items()
            if name not in ("repeats", "n_jobs", "cluster")
        }
        for name, values in axes.items():
            if not values or len(set(values)) < len(values):
                raise InputError(f"{name} must list one value or more, and none of them twice.")
        for shots in self.shots:
            if shots is not None:
                check_count("shots", shots, 1, MAX_SHOTS)
        for mitigation in self.mitigations:
            Mitigation.of(mitigation)
        for repair in self.repairs:
            check_choice("repair", repair, (NONE, *METHODS))
        size = check_count("repeats", self.repeats) * prod(map(len, axes.values()))
        check_count("The number of combinations times repeats", size, 1, MAX_CELLS)
        for study in self.kernels.values():
            classifier_kernel(study.estimator)
            if not study.estimator.pairwise:
                raise InputError('A comparison needs whole matrices. Set name = "svc" in [model].')

    @property
    def base(self) -> Study:
        return next(iter(self.kernels.values()))
