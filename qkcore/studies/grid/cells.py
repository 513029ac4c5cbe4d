"""A cell is one picklable piece of a study's work. Its outcome is plain data."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

import numpy as np

import qkcore
from qkcore.errors import InputError, QkcoreError, QkcoreWarning
from qkcore.estimators import KernelEstimator
from qkcore.execution.keys import digest
from qkcore.kernels import QuantumKernel, kernel_to_dict


@dataclass(frozen=True, eq=False)
class Outcome:
    data: dict[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold."""
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    error: str | None = None
    reused: bool = False
    """Whether it was read from the store."""


class Cell(Protocol):
    @property
    def key(self) -> str | None:
        """A hash of all that decides the outcome, or None if the outcome is not to be stored."""

    @property
    def local(self) -> bool:
        """Whether it must run in this process, as one that spends from a ledger must."""

    def run(self) -> Outcome: ...


@dataclass(frozen=True)
class Problem:
    """A part of a study that has no result."""

    status: Literal["skipped", "failed"]
    where: dict[str, Any]
    reason: str


def attempt(cell: Cell) -> Outcome:
    """The cell's outcome, with its warnings, or else its error."""
    with warnings.catch_warnings(record=True, action="always", category=QkcoreWarning) as caught:
        try:
            outcome = cell.run()
        except Exception as error:  # An SDK can raise anything, and the other cells must go on.
            outcome = Outcome(error=explain(error))
    ours = (str(warning.message) for warning in caught if issubclass(warning.category, QkcoreWarning))
    return replace(outcome, warnings=tuple(dict.fromkeys(ours)))


def explain(error: BaseException) -> str:
    return str(error) if isinstance(error, QkcoreError) else f"{type(error).__name__}: {error}"


def classifier_kernel(estimator: KernelEstimator) -> QuantumKernel:
    """The kernel of a model that a study can score."""
    if estimator.task != "classification" or not isinstance(estimator.kernel, QuantumKernel):
        raise InputError('This study scores a classifier on one quantum kernel. Set name = "svc" in [model].')
    return estimator.kernel


def content_key(estimator: KernelEstimator, arrays: Iterable[np.ndarray], *settings: Any) -> str | None:
    """A cell's key. It is None if the kernel holds an object, whose behaviour a hash cannot vouch for."""
    try:
        kernel = kernel_to_dict(estimator.kernel)
    except InputError:
        return None
    model = estimator.get_params(deep=False) | {"kernel": kernel}
    contents = [np.array(array, order="C") for array in arrays]
    return digest(qkcore.__version__, type(estimator).__name__, model, contents, settings)
