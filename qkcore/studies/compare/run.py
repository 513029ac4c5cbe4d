"""Runs a comparison."""

from concurrent.futures import Executor

import pandas as pd

from qkcore.errors import BackendError
from qkcore.execution.memory import check_fits
from qkcore.execution.workers import open_executor
from qkcore.kernels import KernelResult
from qkcore.storage import PathLike
from qkcore.studies.compare import findings
from qkcore.studies.compare.agreement import Setting, agreements
from qkcore.studies.compare.cell import first_matrix, pooled_result, usable_repairs
from qkcore.studies.compare.design import ComparisonStudy
from qkcore.studies.compare.planning import schedule
from qkcore.studies.compare.reference import Reference, make_reference
from qkcore.studies.compare.result import ComparisonResult
from qkcore.studies.data import Prepared, load_data
from qkcore.studies.grid import Problem, describe_split, run_cells, summarise
from qkcore.studies.grid.budget import check_total
from qkcore.studies.planning import StudyPlan
from qkcore.studies.run import split_study

METRICS = ("rmse", "bias", "alignment", "min_eigenvalue", "accuracy", "changed")

_LABELS = [*findings.SETTING, *findings.TREATMENT]


def run_comparison(
    study: ComparisonStudy, store: PathLike | None = None, executor: Executor | None = None
) -> ComparisonResult:
    """Finished cells are kept in the folder `store`, if one is given, and a rerun reads them from there."""
    split, references = _references(study)
    planned = schedule(study, references)
    check_total(planned.total)
    outcomes = run_cells(
        planned.cells, "Comparing", store, executor or open_executor(study.n_jobs, study.cluster)
    )

    problems, lines, matrices = planned.problems, [], {}
    pooled: dict[Setting, dict[str, KernelResult]] = {}
    for cell, outcome in zip(planned.cells, outcomes, strict=True):
        if outcome.error is not None:
            problems.append(Problem("failed", cell.where, outcome.error))
            continue
        kernel, backend, noise, mitigation = cell.where.values()
        lines += [cell.where | row for row in outcome.data["rows"]]
        for shots in cell.shots:
            if reason := outcome.data["refused"].get(str(shots)):
                problems.append(Problem("failed", cell.where | {"shots": shots or "exact"}, reason))
                continue
            pooled.setdefault((kernel, noise, shots, mitigation), {})[backend] = pooled_result(outcome, shots)
            for repair in usable_repairs(study.repairs, shots):
                matrix = first_matrix(outcome, shots, repair)
                matrices[kernel, backend, noise, shots, mitigation, repair] = matrix
    if not lines:
        raise _nothing_runs(problems)

    order = list(study.kernels)
    rows = pd.DataFrame(sorted(lines, key=lambda line: order.index(line["kernel"])))
    rows = rows[[*_LABELS, *rows.columns.drop(_LABELS)]].astype({"shots": "Int64"})
    summary = summarise(rows, _LABELS, METRICS)
    recovery, found, reused = findings.recovery(summary), agreements(pooled), sum(o.reused for o in outcomes)
    return ComparisonResult(
        verdicts=[
            *findings.on_failures(problems),
            *(findings.on_agreement(found, planned.own_noise) if len(study.backends) > 1 else ()),
            *findings.on_cost(recovery, references, planned.own_noise),
        ],
        rows=rows,
        summary=summary,
        problems=problems,
        data=describe_split(split),
        warnings=list(dict.fromkeys(message for outcome in outcomes for message in outcome.warnings)),
        cells_run=len(outcomes) - reused,
        cells_reused=reused,
        study=study,
        references=references,
        agreements=found,
        recovery=recovery,
        own_noise=planned.own_noise,
        matrices=matrices,
    )


def plan_comparison(study: ComparisonStudy) -> StudyPlan:
    """Of the billed backends or, if there is none, of all."""
    planned = schedule(study, _references(study)[1])
    if planned.total is None:
        raise _nothing_runs(
            [problem for problem in planned.problems if problem.status == "failed"] or planned.problems,
            "be planned",
        )
    return planned.total


def _nothing_runs(problems: list[Problem], verb: str = "run") -> BackendError:
    reasons = dict.fromkeys(f"{problem.where['backend']}: {problem.reason}" for problem in problems)
    return BackendError(f"Nothing in the study could {verb}. {' '.join(list(reasons)[:5])}")


def _references(study: ComparisonStudy) -> tuple[Prepared, dict[str, Reference]]:
    split, validation = split_study(study.base, load_data(study.base.data), latest=True)
    _check_memory(study, len(split.X_train))
    fewest = min(filter(None, study.shots), default=None)
    return split, {
        name: make_reference(run, split, validation, fewest) for name, run in study.kernels.items()
    }


def _check_memory(study: ComparisonStudy, rows: int) -> None:
    settings = len(study.kernels) * len(study.backends) * len(study.noise) * len(study.mitigations)
    kept = settings * len(study.shots) * (2 + len(study.repairs)) + 2 * study.repeats
    check_fits(
        8 * rows**2 * kept, f"Comparing {kept:,} matrices of {rows:,} rows", "Lower max_rows in [split]."
    )
