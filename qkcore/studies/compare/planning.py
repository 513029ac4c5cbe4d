"""Which combinations can run, and whether the budget allows them all. Submits nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product

from sklearn.base import clone

from qkcore.backend import Backend
from qkcore.errors import UnsupportedError
from qkcore.estimators.base import total
from qkcore.execution.registry import make_backend
from qkcore.kernels import Plan, QuantumKernel
from qkcore.kernels.mitigation import Mitigation
from qkcore.studies.compare.cell import Measurement, usable_repairs
from qkcore.studies.compare.design import ComparisonStudy, Platform
from qkcore.studies.compare.reference import Reference
from qkcore.studies.grid import Problem, classifier_kernel, explain
from qkcore.studies.grid.budget import CAPS, whole_study
from qkcore.studies.planning import StudyPlan


@dataclass
class Schedule:
    cells: list[Measurement] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    own_noise: dict[str, str] = field(default_factory=dict)
    """Names the noise of each platform that adds its own."""
    bills: dict[bool, list[tuple[QuantumKernel, Plan]]] = field(default_factory=dict)
    """Each measurement's kernel and plan, under whether it is billed."""
    total: StudyPlan | None = None
    """Of the work that the budget counts."""


def schedule(study: ComparisonStudy, references: Mapping[str, Reference]) -> Schedule:
    planned = Schedule()
    all_opened = True
    for label, platform in study.backends.items():
        try:
            backend = make_backend(platform.name, platform.options)
        except Exception as error:
            planned.problems.append(Problem("failed", {"backend": label}, explain(error)))
            all_opened = False
            continue
        if backend.capabilities.own_noise:
            planned.own_noise[label] = backend.capabilities.own_noise
        for kernel, noise, mitigation in product(references, study.noise, study.mitigations):
            where = {"kernel": kernel, "backend": label, "noise": noise, "mitigation": mitigation}
            _add(planned, study, where, references[kernel], backend)
    # The caps are on billed work. A study with none is a rehearsal, and they count all of it.
    if bills := planned.bills.get(True) or (all_opened and planned.bills.get(False)):
        caps = {name: getattr(study.base.estimator.kernel, name) for name in CAPS}
        planned.total = whole_study(clone(bills[0][0]).set_params(**caps), [plan for _, plan in bills])
    return planned


def _add(
    planned: Schedule, study: ComparisonStudy, where: dict[str, str], reference: Reference, backend: Backend
) -> None:
    if reason := _senseless(study, where, backend):
        planned.problems.append(Problem("skipped", where, reason))
        return
    billed, cell, plans = backend.capabilities.billed, None, {}
    for shots in study.shots:
        here = where | {"shots": shots or "exact"}
        try:
            cell = cell or _measurement(study, where, reference, backend)
            plans[shots] = _plan(cell, shots)
        except UnsupportedError as error:
            planned.problems.append(Problem("skipped", here, str(error)))
        except Exception as error:
            planned.problems.append(Problem("failed", here, explain(error)))
        else:
            for method in set(study.repairs) - set(usable_repairs(study.repairs, shots)):
                reason = "Exact values have no shot noise to take out."
                planned.problems.append(Problem("skipped", here | {"repair": method}, reason))
    if cell and plans:
        plan = total(plans.values())
        planned.cells.append(replace(cell, shots=tuple(plans), local=plan.ledger is not None))
        planned.bills.setdefault(billed, []).append((cell.kernel, plan))


def _senseless(study: ComparisonStudy, where: dict[str, str], backend: Backend) -> str | None:
    added, own = study.noise[where["noise"]].model is not None, backend.capabilities.own_noise
    if added and own:
        return "This backend has noise of its own, so it runs only where none is added."
    if not (added or own) and Mitigation.of(where["mitigation"]).active and len(study.mitigations) > 1:
        return "Without noise there is nothing to mitigate."
    return None


def _measurement(
    study: ComparisonStudy, where: dict[str, str], reference: Reference, backend: Backend
) -> Measurement:
    platform: Platform = study.backends[where["backend"]]
    kernel = clone(reference.estimator.kernel)
    kernel.set_params(
        backend=platform.name,
        backend_options=dict(platform.options) or None,
        price=platform.price or kernel.price,
        noise=study.noise[where["noise"]].model,
        mitigation=where["mitigation"],
        psd="none",
        shots=None,
        progress=False,
        **{} if backend.capabilities.billed else dict.fromkeys(CAPS),
    )
    kernel.share_budget(classifier_kernel(study.base.estimator))
    kernel = kernel.fitted(reference.X_train, reference.y_train)
    return Measurement(where, reference, kernel, (), study.repeats, study.repairs, backend.describe(), False)


def _plan(cell: Measurement, shots: int | None) -> Plan:
    X, X_test, plans = cell.reference.X_train, cell.reference.X_test, list[Plan]()
    for kernel in cell.replicates(cell.kernel, shots):
        same = plans and plans[0].ledger is None  # Only a ledger makes one repeat cheaper than another.
        plans.append(plans[0] if same else kernel.plan(X) + kernel.plan(X_test, X))
    return total(plans)
