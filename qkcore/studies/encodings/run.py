"""Runs a study of encodings."""

import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from qkcore.errors import InputError
from qkcore.execution.registry import make_backend
from qkcore.execution.settings import is_device
from qkcore.execution.workers import open_executor
from qkcore.kernels import Plan
from qkcore.storage import PathLike
from qkcore.studies.data import Data, Prepared, load_data
from qkcore.studies.encodings import findings
from qkcore.studies.encodings.cells import Baseline, Encoding
from qkcore.studies.encodings.design import BASELINES, RBF_WITHOUT_PCA, SCORES, EncodingStudy
from qkcore.studies.encodings.qfes import qfes
from qkcore.studies.encodings.result import EncodingResult
from qkcore.studies.grid import Outcome, Problem, classifier_kernel, describe_split, run_cells, summarise
from qkcore.studies.grid.budget import CAPS, check_total, whole_study
from qkcore.studies.planning import StudyPlan
from qkcore.studies.run import first_candidate, plan_fit, split_study
from qkcore.studies.splitting import check_classes
from qkcore.studies.tuning import Validation
from qkcore.tables.messages import warn

METRICS = (*SCORES, "train_accuracy", "gap", "qubits", "gates", "depth", "seconds", "qfes")

Splits = Sequence[tuple[Prepared, Validation]]


def run_encodings(
    study: EncodingStudy, store: PathLike | None = None, executor: Executor | None = None
) -> EncodingResult:
    """Finished cells are kept in the folder `store`, if one is given, and a rerun reads them from there."""
    splits = _splits(study)
    maps = _encodings(study, splits)
    check_total(_planned(study, [cell for cell in maps if cell.local]))
    cells: list[Encoding | Baseline] = [*maps, *_baselines(study, splits)]
    outcomes = run_cells(cells, "Encodings", store, executor or open_executor(study.n_jobs, study.cluster))
    rows, problems = _collect(cells, outcomes)

    sizes = np.array([(len(split.X_train), len(split.X_test)) for split, _ in splits])
    overlap, step = float(np.mean(sizes[:, 1] / sizes[:, 0])), 1 / sizes[:, 1].mean()
    rows.insert(rows.columns.size - 1, "qfes", qfes(rows[rows["kind"] == "quantum"], study.weights))
    summary = summarise(rows, ["model", "kind"], METRICS, overlap)
    summary = findings.rank(summary, rows, study.metric, overlap, step)
    name = SCORES[study.metric]
    said = zip(cells, outcomes, strict=True)
    reused = sum(outcome.reused for outcome in outcomes)
    return EncodingResult(
        verdicts=[
            *findings.on_ranking(summary, study.metric, name if name.isupper() else name.lower()),
            *findings.on_qfes(summary, rows, overlap),
            *findings.on_gaps(rows, problems),
        ],
        rows=rows,
        summary=summary,
        problems=problems,
        data=describe_split(splits[0][0]),
        warnings=[f"{cell.label}: {text}" for cell, o in said if cell.repeat == 0 for text in o.warnings],
        cells_run=len(outcomes) - reused,
        cells_reused=reused,
        study=study,
    )


def plan_encodings(study: EncodingStudy) -> StudyPlan:
    if planned := _planned(study, _encodings(study, _splits(study))):
        return planned
    raise InputError("No map can run with these settings. Plan one without [encodings] to see why.")


def _splits(study: EncodingStudy) -> Splits:
    """Repeat i is the split of `qkcore run` with i added to the seed. Each kind of warning shows once."""
    data = load_data(study.base.data)
    splits = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        for repeat in range(study.repeats):
            run = replace(study.base, seed=(study.base.seed + repeat) % 2**32)
            splits.append(split_study(run, _balanced(data, run.seed) if study.balance else data, repeat == 0))
    kinds: dict[tuple[str, ...], str] = {}
    for text in (str(warning.message) for warning in caught):
        kinds.setdefault(tuple(text.split()[:3]), text)
    for text in kinds.values():
        warn(text)
    return splits


def _balanced(data: Data, seed: int) -> Data:
    check_classes(data.rows)
    y, order = data.rows.y, np.random.default_rng(seed).permutation(len(data.rows.y))
    classes, counts = np.unique(y, return_counts=True)
    kept = np.concatenate([order[y[order] == label][: counts.min()] for label in classes])
    return replace(data, rows=data.rows.take(np.sort(kept)))


def _encodings(study: EncodingStudy, splits: Splits) -> list[Encoding]:
    owner, cells = classifier_kernel(study.base.estimator), []
    for label, run in study.maps.items():
        kernel = classifier_kernel(run.estimator)
        backend = make_backend(kernel.backend, kernel.backend_options)
        spends = is_device(backend) or any(getattr(kernel, name) is not None for name in (*CAPS, "cache"))
        kernel.share_budget(owner)
        for repeat, (split, validation) in enumerate(splits):
            cells.append(
                Encoding(label, repeat, run, split, validation, study.average, backend.describe(), spends)
            )
    return cells


def _planned(study: EncodingStudy, cells: Sequence[Encoding]) -> StudyPlan | None:
    plans: list[Plan] = []
    for cell in cells:
        with suppress(InputError):  # The cell will say why its map cannot run.
            plans += plan_fit(first_candidate(cell.study, cell.split), cell.split)
    return whole_study(classifier_kernel(study.base.estimator), plans) if plans else None


def _baselines(study: EncodingStudy, splits: Splits) -> list[Baseline]:
    reduced = any(split.preprocessor.projection is not None for split, _ in splits)
    return [
        Baseline(label, repeat, study.base, split, validation, study.average)
        for label in BASELINES
        if study.baselines and (reduced or label != RBF_WITHOUT_PCA)
        for repeat, (split, validation) in enumerate(splits)
    ]


def _collect(
    cells: Sequence[Encoding | Baseline], outcomes: Sequence[Outcome]
) -> tuple[pd.DataFrame, list[Problem]]:
    """A model that lacks a split is left out altogether, since its mean would not be comparable."""
    problems: dict[str, Problem] = {}
    lines: list[dict[str, Any]] = []
    for cell, outcome in zip(cells, outcomes, strict=True):
        where = {"model": cell.label}
        if reason := outcome.error or outcome.data.get("refused"):
            problems.setdefault(cell.label, Problem("failed" if outcome.error else "skipped", where, reason))
            continue
        kind = "quantum" if isinstance(cell, Encoding) else "classical"
        tuned = ", ".join(f"{name} = {value}" for name, value in sorted(outcome.data["tuned"].items()))
        lines.append(where | {"kind": kind, "repeat": cell.repeat} | outcome.data | {"tuned": tuned})
    lines = [line for line in lines if line["model"] not in problems]
    if not any(line["kind"] == "quantum" for line in lines):
        reasons = [f"{label}: {problem.reason}" for label, problem in problems.items()]
        raise InputError(f"No map could run. {' '.join(reasons[:3])}")
    return pd.DataFrame(lines), list(problems.values())
