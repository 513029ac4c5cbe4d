"""From the figures of a study of encodings to what they say."""

from collections.abc import Iterator, Sequence

import pandas as pd

from qkcore.studies.encodings.design import MAJORITY
from qkcore.studies.encodings.ranking import ALPHA, against
from qkcore.studies.grid import Problem
from qkcore.studies.grid.wording import listed, with_interval


def rank(summary: pd.DataFrame, rows: pd.DataFrame, metric: str, overlap: float, step: float) -> pd.DataFrame:
    """The summary, best first, with each map held against the best map and the best classical model."""
    ranked = summary.sort_values(metric, ascending=False, kind="stable").set_index("model")
    scores = rows.pivot(index="repeat", columns="model", values=metric).astype(float)
    maps, classical = (ranked.index[ranked["kind"] == kind] for kind in ("quantum", "classical"))
    ranked = ranked.join(against(scores[maps[1:]], scores[maps[0]], overlap, step).add_prefix("vs_best_"))
    if len(classical):
        tests = against(scores[maps], scores[classical[0]], overlap, step)
        ranked = ranked.join(tests.add_prefix("vs_classical_"))
    return ranked.reset_index()


def on_ranking(summary: pd.DataFrame, metric: str, name: str) -> Iterator[str]:
    maps = summary[summary["kind"] == "quantum"]
    best, rest = maps.iloc[0], maps.iloc[1:]
    lead = f"{best['model']} has the best {name}, {with_interval(best[metric], best[f'{metric}_ci'])}."
    tied = rest[~(rest["vs_best_p"] <= ALPHA)]["model"]
    if best["repeats"] == 1:
        yield f"{lead} One split cannot tell a real lead from noise: raise repeats."
    elif len(tied) == len(rest) > 1:
        yield f"{lead} The whole ranking is within the noise: no other map is clearly behind it."
    elif len(tied):
        yield f"{lead} Within the noise of it: {listed(tied)}."
    else:
        yield f"{lead} It is ahead of every other map by more than the noise." if len(rest) else lead
    if "vs_classical_p" in summary:
        rival = summary[summary["kind"] == "classical"].iloc[0]
        named = f"the best classical model ({rival['model']}, {rival[metric]:.3f})"
        gap = f"{best['model']} differs from it by {best['vs_classical_difference']:+.3f}"
        clear = maps[maps["vs_classical_p"] <= ALPHA]
        if winners := listed(clear[clear["vs_classical_difference"] > 0]["model"]):
            yield f"Ahead of {named} by more than the noise: {winners}."
        elif best["model"] in set(clear["model"]):
            yield f"No map beats {named}. {gap}, which is more than the noise."
        else:
            doubt = ", which is within the noise" if best["repeats"] > 1 else ""
            yield f"No map is shown to beat {named}. {gap}{doubt}."


def on_qfes(summary: pd.DataFrame, rows: pd.DataFrame, overlap: float) -> Iterator[str]:
    maps = summary.dropna(subset="qfes").sort_values("qfes", ascending=False, kind="stable")["model"].tolist()
    if len(maps) > 1:
        scores = rows.pivot(index="repeat", columns="model", values="qfes")
        tests = against(scores[maps[1:]], scores[maps[0]], overlap, 1e-9)
        tied = listed(tests.index[tests["p"] > ALPHA])
        doubt = f" Within the noise of it: {tied}." if tied else ""
        score = scores[maps[0]].mean()
        yield f"{maps[0]} has the best QFES, {score:.2f}, which also counts overfitting and cost.{doubt}"


def on_gaps(rows: pd.DataFrame, problems: Sequence[Problem]) -> Iterator[str]:
    always = rows[rows["model"] != MAJORITY].groupby("model", sort=False)["one_class"].all()
    if idle := listed(always.index[always]):
        yield f"These give every test row the same label, and so have learned nothing: {idle}."
    for status, words in (("skipped", "These cannot take this table"), ("failed", "These failed")):
        if names := listed(problem.where["model"] for problem in problems if problem.status == status):
            yield f"{words}, and are left out: {names}."
