"""What every kernel offers, and their sums, products and multiples."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import reduce
from numbers import Real
from typing import Any, Self

import numpy as np

from qkcore.errors import InputError, check_positive
from qkcore.execution.plan import Plan, total
from qkcore.kernels.data import as_rows
from qkcore.kernels.provenance import combined_provenance
from qkcore.kernels.result import KernelResult
from qkcore.kernels.settings import describe
from qkcore.kernels.stored import write_matrix
from qkcore.params import Parameterized
from qkcore.storage import PathLike

_SQUARE_ROWS = 256


class Kernel(Parameterized, ABC):
    @abstractmethod
    def __call__(self, X: Any, Y: Any = None) -> np.ndarray:
        """The matrix of X with itself, repaired, or of X against Y, never repaired."""

    @abstractmethod
    def evaluate(self, X: Any, Y: Any = None) -> KernelResult:
        """The same matrix, with what was measured, its standard errors and its provenance."""

    @abstractmethod
    def plan(self, X: Any, Y: Any = None) -> Plan:
        """The circuits, shots, jobs and memory that `evaluate` would take. Runs nothing."""

    @abstractmethod
    def check_budget(self, plan: Plan) -> None:
        """Refuse now a plan of several steps that the budget would stop midway."""

    @abstractmethod
    def fitted(self, X: Any, y: Any = None) -> Self:
        """A clone with its seed fixed, and with whatever it learns from training rows."""

    @abstractmethod
    def rehearsal(self, X: Any = None) -> Self:
        """A clone on the native engine with the same shots, noise and repair. It costs nothing.

        Given rows, a typical device's noise stands in for the backend's own, if that is quick to simulate.
        """

    def diagonal(self, X: Any) -> np.ndarray:
        """k(x, x) for each row, as in `kernel(X, X)`, with no circuit between two rows."""
        return np.concatenate([self(few, few.copy()).diagonal() for few in _squares(X)])

    def plan_diagonal(self, X: Any) -> Plan:
        return total(self.plan(few, few) for few in _squares(X))

    def _purse(self) -> Hashable:
        """Equal for kernels whose caps count each other's spending."""
        return id(self)

    def write(self, path: PathLike, X: Any, Y: Any = None, tile: int = 4096) -> Any:
        """Write the unrepaired matrix to a .npy or .zarr file, tile by tile, and open it for reading.

        The same call again resumes, or just opens a file that is whole.
        """
        return write_matrix(self, path, X, Y, tile)

    def __add__(self, other: Kernel) -> Kernel:
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Kernel):
            return Product(self, other)
        return (
            Scaled(self, check_positive("A kernel's factor", other))
            if isinstance(other, Real)
            else NotImplemented
        )

    __rmul__ = __mul__
    __array_ufunc__ = None  # So that a NumPy number times a kernel comes here.


def _squares(X: Any) -> list[np.ndarray]:
    rows = as_rows(X)
    return np.split(rows, range(_SQUARE_ROWS, len(rows), _SQUARE_ROWS))


class _Composite(Kernel):
    """Combines its parts entry by entry. Each repairs its own matrix, which keeps the result PSD."""

    @abstractmethod
    def _value(self, *matrices: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _errors(self, *results: KernelResult) -> list[np.ndarray]:
        """What each part's standard error does to the value."""

    def _parts(self) -> dict[str, Kernel]:
        parts = {name: part for name, part in self.get_params(deep=False).items() if name != "factor"}
        if not all(isinstance(part, Kernel) for part in parts.values()):
            raise InputError(f"The parts of {self} must be qkcore kernels.")
        return parts

    def _leaves(self) -> list[Kernel]:
        parts = self._parts().values()
        return [leaf for p in parts for leaf in (p._leaves() if isinstance(p, _Composite) else [p])]

    def _affordable_parts(self, plan: Callable[[Kernel], Plan]) -> list[Kernel]:
        """Refuse before any part runs. Parts that spend from one budget must fit in it together."""
        leaves = self._leaves()
        if len(leaves) > 1:
            purses = [leaf._purse() for leaf in leaves]
            needs: dict[Hashable, dict[Hashable, Plan]] = {purse: {} for purse in purses}
            for index, (leaf, purse) in enumerate(zip(leaves, purses, strict=True)):
                need = plan(leaf)  # A ledger runs equal parts once.
                needs[purse][repr(describe(leaf)) if need.ledger else index] = need
            for leaf, purse in zip(leaves, purses, strict=True):
                leaf.check_budget(total(needs[purse].values()))
        return list(self._parts().values())

    def __call__(self, X: Any, Y: Any = None) -> np.ndarray:
        return self._value(*(part(X, Y) for part in self._affordable_parts(lambda k: k.plan(X, Y))))

    def diagonal(self, X: Any) -> np.ndarray:
        return self._value(*(p.diagonal(X) for p in self._affordable_parts(lambda k: k.plan_diagonal(X))))

    def plan_diagonal(self, X: Any) -> Plan:
        return total(part.plan_diagonal(X) for part in self._parts().values())

    def evaluate(self, X: Any, Y: Any = None) -> KernelResult:
        results = [part.evaluate(X, Y) for part in self._affordable_parts(lambda k: k.plan(X, Y))]
        reports = [result.repair for result in results if result.repair]
        raw = self._value(*(result.raw for result in results))
        matrix = self._value(*(result.matrix for result in results)) if reports else raw
        provenance = combined_provenance(self, [result.provenance for result in results])
        shared = len(provenance["sample_keys"]) < sum(len(r.provenance["sample_keys"]) for r in results)
        stderr = (
            reduce(np.add if shared else np.hypot, self._errors(*results))
            if provenance["shots"]
            else results[0].stderr
        )
        report = max(reports, key=lambda report: report.change, default=None)
        return KernelResult(
            matrix, raw, stderr, report, provenance, provenance["spent"]["circuits"], results[0].row_ids
        )

    def plan(self, X: Any, Y: Any = None) -> Plan:
        return total(part.plan(X, Y) for part in self._parts().values())

    def check_budget(self, plan: Plan) -> None:
        """A plan does not say whose circuits it holds, so each part's budget must cover it."""
        for part in self._parts().values():
            part.check_budget(plan)

    def fitted(self, X: Any, y: Any = None) -> Self:
        return self.__sklearn_clone__().set_params(
            **{name: part.fitted(X, y) for name, part in self._parts().items()}
        )

    def rehearsal(self, X: Any = None) -> Self:
        return self.__sklearn_clone__().set_params(
            **{name: part.rehearsal(X) for name, part in self._parts().items()}
        )


@dataclass(eq=False, repr=False)
class Sum(_Composite):
    k1: Kernel
    k2: Kernel

    def _value(self, *matrices: np.ndarray) -> np.ndarray:
        return matrices[0] + matrices[1]

    def _errors(self, *results: KernelResult) -> list[np.ndarray]:
        return [result.stderr for result in results]


@dataclass(eq=False, repr=False)
class Product(_Composite):
    k1: Kernel
    k2: Kernel

    def _value(self, *matrices: np.ndarray) -> np.ndarray:
        return matrices[0] * matrices[1]

    def _errors(self, *results: KernelResult) -> list[np.ndarray]:
        return [
            own.stderr * np.hypot(other.raw, other.stderr / 2**0.5) for own, other in (results, results[::-1])
        ]


@dataclass(eq=False, repr=False)
class Scaled(_Composite):
    kernel: Kernel
    factor: float

    def _parts(self) -> dict[str, Kernel]:
        check_positive("factor", self.factor)
        return super()._parts()

    def _value(self, *matrices: np.ndarray) -> np.ndarray:
        return self.factor * matrices[0]

    def _errors(self, *results: KernelResult) -> list[np.ndarray]:
        return [self.factor * results[0].stderr]
