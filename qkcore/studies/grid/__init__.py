"""Runs the cells of a study, here or on an executor, and keeps each so that a stopped study resumes."""

from qkcore.studies.grid.cells import Cell, Outcome, Problem, attempt, classifier_kernel, content_key, explain
from qkcore.studies.grid.intervals import half_width, summarise
from qkcore.studies.grid.results import StudyResult, describe_split, records
from qkcore.studies.grid.runner import MAX_CELLS, run_cells

__all__ = [
    "MAX_CELLS",
    "Cell",
    "Outcome",
    "Problem",
    "StudyResult",
    "attempt",
    "classifier_kernel",
    "content_key",
    "describe_split",
    "explain",
    "half_width",
    "records",
    "run_cells",
    "summarise",
]
