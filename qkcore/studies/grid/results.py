"""What the results of all studies share."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from html import escape
from typing import Any, ClassVar

import pandas as pd

import qkcore
from qkcore.storage import stamp
from qkcore.studies.data import Prepared
from qkcore.studies.grid.cells import Problem

VERSION = 1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StudyResult(ABC):
    kind: ClassVar[str]

    verdicts: list[str]
    """The findings, in words."""
    rows: pd.DataFrame
    """Tidy: one row for each repeat of each combination."""
    summary: pd.DataFrame
    """Means over the repeats. `<metric>_ci` is half of the 95% interval."""
    problems: list[Problem]
    data: dict[str, Any]
    """The table's source and sizes."""
    warnings: list[str]
    cells_run: int
    cells_reused: int

    @abstractmethod
    def overview(self) -> pd.DataFrame:
        """The main figures, as text."""

    @abstractmethod
    def _findings(self) -> dict[str, Any]:
        """This kind of study's own part of `to_dict`."""

    def to_dict(self) -> dict[str, Any]:
        """Everything but the matrices, as JSON can hold it."""
        return {
            **stamp(self.kind, VERSION),
            "qkcore": qkcore.__version__,
            "verdicts": self.verdicts,
            **self._findings(),
            "data": self.data,
            **{
                status: [asdict(problem) for problem in self.problems if problem.status == status]
                for status in ("failed", "skipped")
            },
            "cells": {"run": self.cells_run, "reused": self.cells_reused},
            "warnings": self.warnings,
            "summary": records(self.summary),
            "rows": records(self.rows),
        }

    def gaps(self) -> pd.DataFrame:
        """One line for each reason that something failed or was skipped, with the settings that it hit."""
        hit: dict[tuple[str, str], list[dict[str, Any]]] = {}
        for problem in sorted(self.problems, key=lambda problem: problem.status):
            hit.setdefault((problem.status, problem.reason), []).append(problem.where)

        def settings(places: list[dict[str, Any]]) -> str:
            names = dict.fromkeys(name for place in places for name in place)
            values = {n: dict.fromkeys(str(place[n]) for place in places if n in place) for n in names}
            return "; ".join(f"{name} {', '.join(values[name])}" for name in names)

        lines = [(status, settings(places), reason) for (status, reason), places in hit.items()]
        return pd.DataFrame(lines, columns=["Status", "Where", "Why"])

    def __repr__(self) -> str:
        return "\n".join([*self.verdicts, "", self.overview().to_string(index=False)])

    def _repr_html_(self) -> str:
        verdicts = "".join(f"<li>{escape(verdict)}</li>" for verdict in self.verdicts)
        return f"<ul>{verdicts}</ul>{self.overview().to_html(index=False, escape=True)}"


def records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """The rows as dictionaries, with None for what is missing."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def describe_split(split: Prepared) -> dict[str, Any]:
    return {
        "source": split.train.table.source,
        "train_rows": len(split.X_train),
        "test_rows": len(split.X_test),
        "features": split.X_train.shape[1],
    }
