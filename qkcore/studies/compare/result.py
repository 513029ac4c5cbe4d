"""A finished comparison."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from qkcore.studies.compare.agreement import Agreement
from qkcore.studies.compare.design import ComparisonStudy
from qkcore.studies.compare.findings import shots_label, treatment
from qkcore.studies.compare.reference import Reference
from qkcore.studies.grid import StudyResult, records
from qkcore.studies.grid.wording import with_interval


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ComparisonResult(StudyResult):
    kind: ClassVar[str] = "comparison"

    study: ComparisonStudy
    references: dict[str, Reference]
    agreements: list[Agreement]
    recovery: pd.DataFrame
    """For each kernel, backend, noise and shots: the figures as measured, and at best."""
    own_noise: dict[str, str]
    matrices: dict[tuple[str, str, str, int | None, str, str], np.ndarray]
    """The first repeat's training matrix, by kernel, backend, noise, shots, mitigation and repair."""

    @property
    def agree(self) -> bool | None:
        """Whether the backends agree in every setting. None if no two shared one."""
        return all(found.agree for found in self.agreements) if self.agreements else None

    def overview(self) -> pd.DataFrame:
        def line(row: dict[str, Any]) -> dict[str, str]:
            def figure(name: str, style: str) -> str:
                return with_interval(row[name], row[f"{name}_ci"], style)

            return {
                "Kernel": row["kernel"],
                "Backend": row["backend"],
                "Noise": "own" if row["backend"] in self.own_noise else row["noise"],
                "Shots": shots_label(row["shots"]),
                "RMSE": figure("rmse", ".4f"),
                "Accuracy": figure("accuracy", ".3f"),
                "Best treatment": treatment(row["best_mitigation"], row["best_repair"]),
                "RMSE after": figure("best_rmse", ".4f"),
                "Accuracy after": figure("best_accuracy", ".3f"),
            }

        return pd.DataFrame(map(line, records(self.recovery)))

    def _findings(self) -> dict[str, Any]:
        return {
            "agree": self.agree,
            "reference": {
                kernel: {"accuracy": reference.accuracy, "tuned": reference.tuned}
                for kernel, reference in self.references.items()
            },
            "own_noise": self.own_noise,
            "agreement": [asdict(found) for found in self.agreements],
            "recovery": records(self.recovery),
        }
