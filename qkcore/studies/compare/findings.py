"""From a comparison's figures to what they say."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from qkcore.studies.compare.agreement import Agreement
from qkcore.studies.compare.design import NONE
from qkcore.studies.compare.reference import Reference
from qkcore.studies.grid import Problem, records
from qkcore.studies.grid.wording import listed

SETTING = ["kernel", "backend", "noise", "shots"]
TREATMENT = ["mitigation", "repair"]
ROUNDING = 1e-9
"""An error below this is none."""

_SHOWN = [*TREATMENT, "rmse", "rmse_ci", "accuracy", "accuracy_ci"]


def recovery(summary: pd.DataFrame) -> pd.DataFrame:
    """For each setting, the least treated result and, as `best_…`, the one nearest the exact matrix.

    The test rows play no part in that choice.
    """
    lines = []
    for _, group in summary.groupby(SETTING, sort=False, dropna=False):
        options = sorted(records(group), key=lambda row: [row[name] != NONE for name in TREATMENT])
        plain, best = options[0], min(options, key=lambda row: round(row["rmse"] / ROUNDING))
        lines.append({n: plain[n] for n in (*SETTING, *_SHOWN)} | {f"best_{n}": best[n] for n in _SHOWN})
    return pd.DataFrame(lines).astype({"shots": "Int64"})


def harshest(recovered: pd.DataFrame) -> pd.DataFrame:
    """For each kernel and backend: at its most shots, the noise that takes it farthest from exact."""
    ranked = recovered.sort_values(["shots", "rmse"], ascending=False, na_position="first")
    return ranked.drop_duplicates(["kernel", "backend"]).sort_index()


def treatment(mitigation: str, repair: str) -> str:
    steps = [
        f"{name} {kind}" for name, kind in ((mitigation, "mitigation"), (repair, "repair")) if name != NONE
    ]
    return " + ".join(steps) or "as measured"


def shots_label(shots: Any) -> str:
    return "exact" if pd.isna(shots) else f"{int(shots):,}"


def conditions(row: Mapping[Any, Any], own_noise: Collection[str]) -> str:
    noise = "no noise" if row["noise"] == NONE else f"noise {row['noise']}"
    shots = "exact" if pd.isna(row["shots"]) else f"{row['shots']:,} shots"
    return f"{'own noise' if row['backend'] in own_noise else noise}, {shots}"


def on_agreement(found: Sequence[Agreement], own_noise: Collection[str]) -> Iterator[str]:
    if not found:
        yield "No two backends ran the same setting, so their agreement was not tested."
    among = [a for a in found if len(set(a.backends) - set(own_noise)) > 1]
    disputes = [[pair for pair in a.differing if not set(pair) & set(own_noise)] for a in among]
    names = listed(name for a in among for name in a.backends if name not in own_noise)
    if any(disputes):
        odd = listed(name for a in among for name in a.odd_ones_out if name not in own_noise)
        yield f"{names} disagree beyond shot noise in {sum(map(bool, disputes))} of {_settings(among)}." + (
            f" Odd one out: {odd}." if odd else ""
        )
    elif among:
        within = "within shot noise" if any(a.shots for a in among) else "to their numerical precision"
        yield f"{names} agree {within}, in {_settings(among)}."
    for name in own_noise:
        if ran := [a for a in found if name in a.backends]:
            apart = [[pair for pair in a.differing if name in pair] for a in ran]
            others = listed(other for pairs in apart for pair in pairs for other in pair if other != name)
            yield f"{name} has noise of its own, " + (
                f"and differs from {others} in {sum(map(bool, apart))} of {_settings(ran)}."
                if others
                else f"but agrees with the others within shot noise, in {_settings(ran)}."
            )
    if copies := listed(name for a in found for name in a.duplicates):
        yield f"The shots of {copies} are those of another backend here, so that agreement shows nothing."


def on_cost(
    recovered: pd.DataFrame, references: Mapping[str, Reference], own_noise: Collection[str]
) -> Iterator[str]:
    """A sentence for each backend with its own noise, and one for the worst of the others."""
    worst = harshest(recovered).sort_values("rmse", ascending=False)
    for kernel, reference in references.items():
        rows = records(worst[worst["kernel"] == kernel])
        simulated = [row for row in rows if row["backend"] not in own_noise]
        for row in [*simulated[:1], *(row for row in rows if row["backend"] in own_noise)]:
            place = "the simulators" if row in simulated[:1] and len(simulated) > 1 else row["backend"]
            subject = f"The {kernel} kernel on {place} ({conditions(row, own_noise)})"
            if row["rmse"] < ROUNDING:
                yield f"{subject} matches the exact one, and scores {row['accuracy']:.1%}."
                continue
            most = "up to " * (place != row["backend"])
            yield (
                f"{subject} has an error (RMSE) of {most}{row['rmse']:.2g}, and an accuracy of "
                f"{row['accuracy']:.1%} against the exact kernel's {reference.accuracy:.1%}. {_won_back(row)}"
            )


def on_failures(problems: Sequence[Problem]) -> Iterator[str]:
    if failed := listed(problem.where["backend"] for problem in problems if problem.status == "failed"):
        yield f"The study is incomplete: {failed} failed, wholly or in part."


def _won_back(row: Mapping[Any, Any]) -> str:
    if all(row[name] == row[f"best_{name}"] for name in TREATMENT):
        return "No mitigation or repair in the study brings it nearer."
    return (
        f"With {treatment(row['best_mitigation'], row['best_repair'])} the error falls by "
        f"{1 - row['best_rmse'] / row['rmse']:.0%}, to {row['best_rmse']:.2g}, and the accuracy is "
        f"{row['best_accuracy']:.1%}."
    )


def _settings(found: Sequence[Agreement]) -> str:
    return "1 setting" if len(found) == 1 else f"{len(found)} settings"
