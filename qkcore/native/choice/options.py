"""What the user asks of the choice of route, and how routes are compared."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from qkcore.backend import Template
from qkcore.errors import InputError, check_choice, check_count
from qkcore.native.chain.state import line
from qkcore.native.device import Device

METHODS = ("auto", "dense", "factored", "chain", "ring", "cones")
SWEEPS = ("chain", "ring")
_USUAL_BYTES = 2 * 10**9

Run = TypeVar("Run")


@dataclass(frozen=True)
class Options:
    device: Device
    method: str = "auto"
    max_bond: int | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        if self.max_bond is not None:
            check_count("max_bond", self.max_bond)
            if self.method not in ("auto", *SWEEPS):
                raise InputError(
                    f"max_bond limits a chain, but method is {self.method!r}. Remove one of them."
                )

    def truncates(self, group: Template) -> bool:
        """It depends on the circuit alone, so an entry is the same in any batch."""
        limit = self.max_bond
        return limit is not None and limit < 2 ** (group.n_qubits // 2) and limit < line(group).bond

    def sweep_name(self, ring: bool) -> str:
        return self.method if self.method in SWEEPS else SWEEPS[ring]


@dataclass(frozen=True, eq=False)
class Way(Generic[Run]):
    """A route for one request, with its needs."""

    name: str
    seconds: float
    least_bytes: int
    ample_bytes: int
    run: Run

    @property
    def rank(self) -> tuple[int, float]:
        """One that fits the default budget comes before a quicker one that does not."""
        return max(self.least_bytes, _USUAL_BYTES), self.seconds

    def beats(self, seconds: float) -> bool:
        """Whether a route that takes at least so long is not worth analysing."""
        return self.rank <= (_USUAL_BYTES, seconds)


def best(ways: Iterable[Way[Run] | None]) -> Way[Run]:
    return min((way for way in ways if way), key=lambda way: way.rank)


def together(ways: list[Way], plain: str, run: Run) -> Way[Run]:
    """The ways of one template's groups, named for the costliest that is not dense, or else `plain`."""
    special = [way for way in ways if way.name != "dense"]
    return Way(
        max(special, key=lambda way: way.rank).name if special else plain,
        sum(way.seconds for way in ways),
        max((way.least_bytes for way in ways), default=0),
        max((way.ample_bytes for way in ways), default=0),
        run,
    )
