"""One budget for all the kernels of a study."""

from collections.abc import Sequence
from dataclasses import replace

from qkcore.errors import BudgetError
from qkcore.execution.plan import total
from qkcore.kernels import Plan, QuantumKernel
from qkcore.studies.planning import StudyPlan, within_budget

CAPS = ("max_shots", "max_circuits", "max_cost")


def whole_study(kernel: QuantumKernel, plans: Sequence[Plan]) -> StudyPlan:
    """Plans can share counts, so their sum is an upper bound."""
    return within_budget(kernel, replace(total(plans), upper_bound=True))


def check_total(planned: StudyPlan | None) -> None:
    if planned and planned.refusal:
        raise BudgetError(f"The budget covers the whole study, with its repeats. {planned.refusal}")
