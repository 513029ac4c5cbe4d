"""A comparison's error and accuracy, by backend and against noise and shots."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from qkcore.canvas import GREY, INK, add_legend, canvas, log_axis, look, stripe
from qkcore.studies.compare import ComparisonResult
from qkcore.studies.compare.findings import ROUNDING, TREATMENT, conditions, harshest, shots_label, treatment
from qkcore.studies.grid import records

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METRICS = {"rmse": "Error against the exact matrix (RMSE)", "accuracy": "Test accuracy"}
_EXACT = {"color": INK, "linestyle": ":", "linewidth": 1.2}
_MEASURED = {"linestyle": "--", "markerfacecolor": "white"}


def plot_backends(result: ComparisonResult) -> Figure:
    """Every treatment on every backend, at its harshest noise and most shots."""
    worst, looks = harshest(result.recovery), _treatment_looks(result)
    kernels = list(dict.fromkeys(worst["kernel"]))
    height = len(worst) * max(0.42, 0.1 * len(looks)) + 0.8 * len(kernels) + 0.6
    with canvas(len(kernels), 2, 10, height, sharey="row", sharex="col") as (figure, axes):
        for kernel, pair in zip(kernels, axes, strict=True):
            settings = worst[worst["kernel"] == kernel]
            for place in range(len(settings)):
                for row in records(
                    _at(result.summary, settings.iloc[[place]], "kernel", "backend", "noise", "shots")
                ):
                    name = treatment(row["mitigation"], row["repair"])
                    y = place + 0.7 * ((list(looks).index(name) + 0.5) / len(looks) - 0.5)
                    for ax, metric in zip(pair, _METRICS, strict=True):
                        ax.errorbar(row[metric], y, xerr=row[f"{metric}_ci"], **looks[name])
            names = [f"{row['backend']}\n{conditions(row, result.own_noise)}" for row in records(settings)]
            pair[0].set_yticks(range(len(names)), names)
            pair[0].set_title(kernel, loc="left", fontweight="bold")
            pair[1].axvline(result.references[kernel].accuracy, **_EXACT)
            for ax in pair:
                stripe(ax, len(names))
        for ax, label in zip(axes[-1], _METRICS.values(), strict=True):
            ax.set_xlabel(label)
        axes[0, 0].set_xlim(left=0)
        _limit_accuracy(axes[0, 1].get_xlim, axes[0, 1].set_xlim)
        add_legend(figure, {k: v | {"linestyle": ""} for k, v in looks.items()} | {"exact kernel": _EXACT})
    return figure


def plot_against_noise(result: ComparisonResult) -> Figure:
    """At each backend's most shots. Backends with noise of their own have no place on this axis."""
    worst = harshest(result.recovery)
    levels = sorted(result.study.noise, key=lambda label: result.study.noise[label].scale or 0)
    if any(level.scale is None for level in result.study.noise.values()):
        levels = list(result.study.noise)
    places = {label: place for place, label in enumerate(levels)}
    worst = worst[~worst["backend"].isin(result.own_noise)]
    return _curves(result, worst, "shots", "noise", places, "Noise level", lambda label: fill(label, 14))


def plot_against_shots(result: ComparisonResult) -> Figure:
    """At each backend's harshest noise. Exact values come last, as if they took more shots."""
    counts = sorted(filter(None, result.study.shots))
    places: dict[Any, Any] = {count: np.log10(count) for count in counts}
    if None in result.study.shots:
        places[None] = max(places.values(), default=0) + 1
    return _curves(result, harshest(result.recovery), "noise", "shots", places, "Shots", shots_label)


def _curves(
    result: ComparisonResult,
    settings: pd.DataFrame,
    held: str,
    varied: str,
    places: dict[Any, Any],
    label: str,
    tick: Callable[[Any], str],
) -> Figure:
    kernels, looks = list(result.references), {}
    span = np.ptp(list(places.values())) or 1
    alone = len(kernels) == 1  # Its two plots then stand side by side.
    size = (1, 2, 10, 4.2) if alone else (2, len(kernels), max(10, 3.3 * len(kernels)), 6.2)
    with canvas(*size, sharex=True, sharey=not alone and "row") as (figure, axes):
        axes = axes.T if alone else axes
        for kernel, pair in zip(kernels, axes.T, strict=True):
            series = list(_series(result, settings[settings["kernel"] == kernel], held))
            for index, (name, style, frame) in enumerate(series):
                rows = sorted(records(frame), key=lambda row: places[row[varied]])
                # Series that agree would hide each other, so they stand a little apart.
                x = np.array([places[row[varied]] for row in rows]) + span * 0.045 * (
                    (index + 0.5) / len(series) - 0.5
                )
                for ax, metric in zip(pair, _METRICS, strict=True):
                    y, half = (np.array([row[n] for row in rows], float) for n in (metric, f"{metric}_ci"))
                    ax.errorbar(x, y, half, elinewidth=0.8, **style)
                if name:
                    looks[name] = style
            pair[0].set_title(kernel, loc="left", fontweight="bold")
            pair[1].axhline(result.references[kernel].accuracy, **_EXACT)
            pair[1].set_xticks(list(places.values()), map(tick, places))
            for ax in pair if alone else pair[1:]:
                ax.set_xlabel(label)
        for ax, name in zip(axes[:, 0], ("RMSE against exact", "Test accuracy"), strict=True):
            ax.set_ylabel(name)
        if varied == "shots" and axes[0, 0].dataLim.y0 > ROUNDING:
            axes[0, 0].set_yscale("log")
            log_axis(axes[0, 0].yaxis)
        else:
            axes[0, 0].set_ylim(bottom=0)
        _limit_accuracy(axes[1, 0].get_ylim, axes[1, 0].set_ylim)
        if settings["backend"].nunique() > 1:
            looks["as measured"] = {"color": GREY, "marker": "o", **_MEASURED}
            looks["best treatment"] = {"color": GREY, "marker": "o"}
        add_legend(figure, looks | {"exact kernel": _EXACT})
    return figure


def _series(
    result: ComparisonResult, settings: pd.DataFrame, held: str
) -> Iterator[tuple[str | None, dict[str, Any], pd.DataFrame]]:
    """For one backend, each treatment. For several, each as measured and at its best."""
    if len(settings) == 1 and result.summary["backend"].nunique() == 1:
        looks = _treatment_looks(result)
        for key, frame in _at(result.summary, settings, "kernel", held).groupby(TREATMENT, sort=False):
            name = treatment(*map(str, key))
            yield name, looks[name], frame
        return
    for place, backend in enumerate(settings["backend"]):
        frame = _at(result.recovery, settings.iloc[[place]], "kernel", "backend", held)
        best = frame.assign(**{n + ci: frame[f"best_{n}{ci}"] for n in _METRICS for ci in ("", "_ci")})
        style = backend_look(result, backend)
        yield None, style | _MEASURED, frame
        yield backend, style, best


def backend_look(result: ComparisonResult, backend: str) -> dict[str, Any]:
    return look(list(result.study.backends).index(backend))


def _treatment_looks(result: ComparisonResult) -> dict[str, dict[str, Any]]:
    """A colour for each mitigation, and a marker for each repair, which is hollow for none."""
    study, ran = result.study, set(result.summary[TREATMENT].itertuples(index=False, name=None))
    return {
        treatment(mitigation, repair): look(i) | {"marker": look(j)["marker"]} | (_MEASURED if j == 0 else {})
        for i, mitigation in enumerate(study.mitigations)
        for j, repair in enumerate(study.repairs)
        if (mitigation, repair) in ran
    }


def _at(frame: pd.DataFrame, setting: pd.DataFrame, *names: str) -> pd.DataFrame:
    return frame.merge(setting[list(names)])


def _limit_accuracy(get: Callable[[], tuple[float, float]], put: Callable[..., Any]) -> None:
    low, high = get()
    put(max(min(low, high - 0.1), 0), min(high, 1.01))
