"""A finished study of encodings."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import pandas as pd

from qkcore.studies.encodings.design import SCORES, EncodingStudy
from qkcore.studies.encodings.ranking import ALPHA
from qkcore.studies.grid import StudyResult, records
from qkcore.studies.grid.wording import with_interval


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EncodingResult(StudyResult):
    """`summary` has the best model first."""

    kind: ClassVar[str] = "encodings"

    study: EncodingStudy

    @property
    def maps(self) -> pd.DataFrame:
        """The summary without the baselines."""
        return self.summary[self.summary["kind"] == "quantum"]

    @property
    def best(self) -> str:
        return self.maps["model"].iloc[0]

    @property
    def within_noise(self) -> list[str]:
        """The other maps that are not shown to be behind the best."""
        return self.maps[~(self.maps["vs_best_p"] <= ALPHA)]["model"].tolist()[1:]

    def standing(self, model: str) -> str:
        if model not in set(self.maps["model"]):
            return "classical"
        tied = "within the noise" if self.study.repeats > 1 else "untested"
        return "best map" if model == self.best else tied if model in self.within_noise else "behind"

    def overview(self) -> pd.DataFrame:
        scores = {k: v for k, v in SCORES.items() if k != "balanced_accuracy" or k == self.study.metric}
        styles = {"gap": ".3f", "qubits": ".0f", "gates": ".0f", "depth": ".0f", "seconds": ".2f"}

        def line(row: dict[str, Any]) -> dict[str, str]:
            def figure(name: str, style: str = ".3f") -> str:
                half = row[f"{name}_ci"] if name in (self.study.metric, "qfes") else None
                return with_interval(row[name], half, style)

            return {
                "Model": row["model"],
                "Standing": self.standing(row["model"]),
                **{title: figure(name) for name, title in scores.items()},
                **{name.capitalize(): figure(name, style) for name, style in styles.items()},
                "QFES": figure("qfes", ".2f"),
            }

        return pd.DataFrame(map(line, records(self.summary)))

    def _findings(self) -> dict[str, Any]:
        return {
            "metric": self.study.metric,
            "best": self.best,
            "within_noise": self.within_noise,
            "weights": asdict(self.study.weights),
        }
