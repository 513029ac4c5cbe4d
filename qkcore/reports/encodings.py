"""The scores and costs of feature maps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from qkcore.canvas import GREY, add_legend, canvas, log_axis, look, stripe
from qkcore.errors import check_choice
from qkcore.studies.encodings import EncodingResult
from qkcore.studies.encodings.design import SCORES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COSTS = {"gates": "Gates", "depth": "Depth", "seconds": "Seconds"}
_TITLES = SCORES | _COSTS | {"train_accuracy": "Training accuracy", "gap": "Train-test gap", "qfes": "QFES"}
_LOOKS = {
    "best map": look(1) | {"marker": "D"},
    "within the noise": look(0),
    "untested": look(0),
    "behind": look(0) | {"markerfacecolor": "white"},
    "classical": {"color": GREY, "marker": "s"},
}


def plot_scores(result: EncodingResult, metrics: Sequence[str] | None = None) -> Figure:
    """Each model's mean and 95% interval, best first. By default, of the score that ranks them."""
    for metric in metrics or ():
        check_choice("metric", metric, _TITLES)
    return _panels(result, result.summary, {name: _TITLES[name] for name in metrics or [result.study.metric]})


def plot_differences(result: EncodingResult) -> Figure:
    """The ranking score less the best map's, and less the best classical model's, paired by split."""
    rivals = {"vs_best": result.summary[result.summary["kind"] == "quantum"]}
    rivals["vs_classical"] = result.summary[result.summary["kind"] == "classical"]
    score = SCORES[result.study.metric]
    titles = {
        name: f"{score} less that of {rows['model'].iloc[0]}" for name, rows in rivals.items() if len(rows)
    }
    frame = result.maps.rename(columns={f"{name}_difference": name for name in titles})
    figure = _panels(result, frame.fillna({"vs_best": 0}), titles)
    for ax in figure.axes:
        ax.axvline(0, color=GREY, linewidth=1, zorder=1)
    return figure


def plot_costs(result: EncodingResult) -> Figure:
    return _panels(result, result.maps, {name: _TITLES[name] for name in (*_COSTS, "qfes")})


def _panels(result: EncodingResult, frame: pd.DataFrame, titles: Mapping[str, str]) -> Figure:
    standings = [result.standing(model) for model in frame["model"]]
    with canvas(1, len(titles), 10, 0.25 * len(frame) + 1.1, sharey=True) as (figure, (axes,)):
        for ax, (name, title) in zip(axes, titles.items(), strict=True):
            for y, (mean, half) in enumerate(zip(frame[name], frame[f"{name}_ci"], strict=True)):
                ax.errorbar(mean, y, xerr=None if name in _COSTS else half, **_LOOKS[standings[y]])
            if name in _COSTS:
                ax.set_xscale("log")
                log_axis(ax.xaxis, narrow=True)
            elif name in SCORES:
                ax.set_xlim(max(ax.get_xlim()[0], -0.02), min(ax.get_xlim()[1], 1.02))
            ax.set_xlabel(title)
            stripe(ax, len(frame))
        axes[0].set_yticks(range(len(frame)), frame["model"])
        add_legend(figure, {k: v | {"linestyle": ""} for k, v in _LOOKS.items() if k in standings})
    return figure
