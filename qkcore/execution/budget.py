"""Prices, and caps on what a run may spend."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real

from qkcore.errors import BudgetError, InputError, check_choice
from qkcore.execution.plan import Plan

_PRICED = ("per_shot", "per_circuit", "per_job")


@dataclass(frozen=True)
class Spending:
    shots: int = 0
    circuits: int = 0
    cost: float = 0.0


@dataclass(frozen=True)
class Budget:
    max_shots: int | None = None
    max_circuits: int | None = None
    max_cost: float | None = None
    price: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.price, Mapping):
            raise InputError(f"price must be a table with any of {', '.join(_PRICED)}, not {self.price!r}.")
        for key in self.price:
            check_choice("price", key, _PRICED)
        for name, value in {**self._caps, **self.price}.items():
            if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < float("inf"):
                raise InputError(f"{name} must be a finite number of at least 0, not {value!r}.")
        if self.max_cost is not None and not any(self.price.values()):
            raise InputError(
                "max_cost needs a price. Set one, as in price={'per_shot': 0.001, 'per_job': 0.3}."
            )

    @property
    def _caps(self) -> dict[str, float]:
        caps = {"max_shots": self.max_shots, "max_circuits": self.max_circuits, "max_cost": self.max_cost}
        return {name: cap for name, cap in caps.items() if cap is not None}

    @property
    def capped(self) -> bool:
        return bool(self._caps)

    def cost(self, shots: int, circuits: int, jobs: int) -> float | None:
        amounts = zip(_PRICED, (shots, circuits, jobs), strict=True)
        # SQLite would store a NumPy number as bytes, which add up to nothing.
        return sum(float(self.price.get(key, 0)) * n for key, n in amounts) if self.price else None

    def check(self, plan: Plan, spent: Spending, billed: bool) -> None:
        """Refuse a plan that would take the run past a cap, or that is billed and has none."""
        need = f"{'up to ' * plan.upper_bound}{plan.shots:,} shots in {plan.circuits:,} circuits"
        need += "" if plan.cost is None else f", costing {plan.cost:,.2f}"
        if billed and plan.circuits and not self.capped:
            raise BudgetError(
                f"This backend is billed and the job needs {need}. Set max_shots, max_circuits or max_cost "
                "to allow it. Nothing has been submitted."
            )
        for name, cap in self._caps.items():
            used, more = (getattr(amounts, name.removeprefix("max_")) for amounts in (spent, plan))
            if more and used + more > float(cap) * (1 + 1e-12):
                raise BudgetError(
                    f"The job needs {need}, but {name} is {cap:,}"
                    f"{f' and {round(used, 6):,} is already spent' if used else ''}. Raise {name} to "
                    f"{round(used + more, 6):,}, or use fewer rows or shots. None of it has been submitted."
                )
