"""One budget for all the kernels of a study."""

from collections.abc import Sequence
from dataclasses import replace

from qkcore.errors import BudgetError
from qkcore.estimators.base import total
from qkcore.kernels import Plan, QuantumKernel

CAPS = ("max_shots", "max_circuits", "max_cost")


def check_total(kernel: QuantumKernel, plans: Sequence[Plan]) -> None:
    """Plans can share counts, so their sum is an upper bound."""
    try:
        kernel.check_budget(replace(total(plans), upper_bound=True))
    except BudgetError as error:
        raise BudgetError(f"The budget covers the whole study, with its repeats. {error}") from None
