"""What a study's run would take, without running it."""

from dataclasses import dataclass

from qkcore.errors import BudgetError
from qkcore.kernels import Kernel, Plan
from qkcore.studies.run import Study, first_candidate, open_study, plan_fit, split_study, tuned_estimator
from qkcore.studies.tuning import BANDWIDTH


@dataclass(frozen=True)
class StudyPlan:
    total: Plan
    steps: dict[str, Plan]
    refusal: str | None
    """Why the budget would refuse the run, if it would."""


def within_budget(kernel: Kernel, total: Plan, **steps: Plan) -> StudyPlan:
    try:
        kernel.check_budget(total)
    except BudgetError as error:
        return StudyPlan(total, steps, str(error))
    return StudyPlan(total, steps, None)


def plan_study(study: Study) -> StudyPlan:
    study, data = open_study(study)
    split, validation = split_study(study, data, latest=True)
    estimator = first_candidate(study, split)
    training, test = plan_fit(estimator, split)
    # The bandwidth changes no count, unless a ledger holds some of one bandwidth's entries.
    searched = [name for name in study.search if name.startswith(("kernel__", "n_components"))]
    if any(training.ledger or name != BANDWIDTH for name in searched):
        estimator = tuned_estimator(study, split, validation)[0]
        training, test = plan_fit(estimator, split)
    return within_budget(estimator.kernel, training + test, training=training, test=test)
