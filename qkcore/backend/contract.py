"""The contract between qkcore and anything that runs circuits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import signature
from typing import Any, Self

import numpy as np

from qkcore.backend.template import Observable, Template

Counts = dict[str, int]
"""How often each bit string of the measured qubits was read."""


@dataclass(frozen=True)
class Capabilities:
    """What a backend can do. The core checks a job against this before anything runs."""

    gates: frozenset[str] | None
    """The gates that it runs, at least ry, rz and cx; the core lowers the rest. None means all."""
    channel_qubits: int = 0
    """The widest Kraus channel that it applies; 0 if it cannot take the core's noise."""
    max_qubits: int | None = None
    max_batch: int | None = None
    """The most circuits in one call or job."""
    max_job_shots: int | None = None
    """The most shots in one call or job, over all its circuits."""
    shot_range: tuple[int, int] | None = None
    """The fewest and the most shots for one circuit."""
    own_noise: str | None = None
    """Names the noise that the backend adds itself, as a device or a vendor's model does."""
    billed: bool = False
    token_lifetime: float = 0
    """For how many seconds submitting a token again returns the first job, and starts no other."""
    tolerance: float = 1e-10
    """How far its exact values can be from the truth, as in single precision."""


def _ignore(share: float) -> None:
    pass


@dataclass(frozen=True)
class Workspace:
    """What a method that takes all rows at once may use."""

    memory_bytes: int
    """The budget for working memory, beyond the arguments and the returned array."""
    advance: Callable[[float], object] = _ignore
    """Call it with the share of this call's work that has just been finished."""


@dataclass(frozen=True)
class Footprint:
    """How a backend would do a piece of work."""

    min_bytes: int
    """The least working memory with which it can run."""
    ample_bytes: int
    """What it would use without a budget."""
    method: str | None = None
    """The backend's name for its method, if it chooses among several."""
    rows_per_circuit: int = 1
    """How many rows it packs side by side into one circuit."""


class Backend:
    """Runs templates. Subclass it, set `capabilities`, and implement `probabilities`, `sample`, or
    `submit` and `fetch`.

    The other methods are optional. A fast path must give what the plain methods imply. Constructor
    keywords are the user's `backend_options`. `angles` is always a `(rows, template.n_columns)` array
    with at least one row.
    """

    capabilities: Capabilities
    name: str | None = None
    """The name under which the registry made it."""
    options: dict[str, Any]
    """The constructor's arguments that differ from their defaults."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        backend = super().__new__(cls)
        defaults = _defaults(cls.__init__)
        given = dict(zip(defaults, args, strict=False)) | kwargs
        backend.options = {
            k: v for k, v in given.items() if k not in defaults or repr(v) != repr(defaults[k])
        }
        return backend

    def probabilities(self, template: Template, angles: np.ndarray) -> np.ndarray:
        """Exact outcome probabilities, `(rows, 2 ** len(template.measured))`."""
        raise NotImplementedError

    def sample(self, template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray) -> list[Counts]:
        """Counts for each row. Row i depends on `seeds[i]` (below 2³¹) alone, where the SDK takes a seed."""
        raise NotImplementedError

    def submit(self, template: Template, angles: np.ndarray, shots: int, token: str) -> str:
        """Start one remote job, marked with `token`, and return its id. Never retry: the core does.

        Raise `ThrottledError` or `JobFailedError` only if no job was started. Raise `TransientError` for
        a passing fault after which one may have been.
        """
        raise NotImplementedError

    def fetch(self, job: str) -> Sequence[Counts | None] | None:
        """A job's counts by row, with None for a row that failed; or None while the job is unfinished.

        It must work in a new process, from the id alone. Raise `JobFailedError` if the job failed or was
        cancelled, and `TransientError` for a passing fault.
        """
        raise NotImplementedError

    def find(self, token: str) -> str | None:
        """The id of the job marked with `token`, or None if there certainly is none."""
        raise NotImplementedError

    def cancel(self, job: str) -> None:
        raise NotImplementedError

    def statevectors(self, template: Template, angles: np.ndarray) -> np.ndarray:
        """Final states of a noiseless template, `(rows, 2 ** n_qubits)`, each up to a global phase."""
        raise NotImplementedError

    def overlaps(
        self, template: Template, left: np.ndarray, right: np.ndarray | None, workspace: Workspace
    ) -> np.ndarray:
        """|⟨left_i|right_j⟩|² for a noiseless template. Without `right`, of `left` with itself."""
        raise NotImplementedError

    def expectations(
        self, template: Template, angles: np.ndarray, observables: Sequence[Observable], workspace: Workspace
    ) -> np.ndarray:
        """The mean of each observable in each row's final state, `(rows, len(observables))`."""
        raise NotImplementedError

    def pair_expectations(
        self,
        template: Template,
        left: np.ndarray,
        right: np.ndarray,
        observable: Observable,
        workspace: Workspace,
    ) -> np.ndarray:
        """The observable's mean for the angles `[*left[i], *right[j]]`, `(len(left), len(right))`."""
        raise NotImplementedError

    def supports(self, method: str) -> bool:
        """Whether the named method can be called. Override it where that depends on the options."""
        return getattr(type(self), method) is not getattr(Backend, method)

    def footprint(
        self, method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable] = ()
    ) -> Footprint:
        """The needs of a call to `method` on `shape[0]` rows, or `shape[0]` by `shape[1]`. Runs nothing.

        By default, those of a dense simulator that keeps two copies of each row's state, or none for a
        remote device. Raise `UnsupportedError` here for a template that cannot run.
        """
        if method == "submit" or self.capabilities.billed:
            return Footprint(0, 0)
        state = 32 * (4 if template.noisy else 2) ** template.n_qubits
        return Footprint(state, state * shape[0])

    def identity(self) -> dict[str, Any]:
        """The options that change outcomes. They key the ledger and the streams of shots."""
        return self.options

    def describe(self) -> dict[str, Any]:
        """What a result should record about this backend, such as SDK versions. Never credentials."""
        return {}

    def __sklearn_clone__(self) -> Self:
        return self


@cache
def _defaults(init: Callable[..., None]) -> dict[str, Any]:
    return {name: p.default for name, p in list(signature(init).parameters.items())[1:]}
