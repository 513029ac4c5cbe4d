"""The look of every figure. matplotlib loads with the first one, and pyplot never does."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DPI = 144
INK, GREY = "#1c2430", "#7b8494"

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c564b")
_MARKERS = "osD^vPX"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # Labels are users' text.
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#e8ebf0",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "lines.linewidth": 1.3,
}


@contextmanager
def canvas(
    rows: int, columns: int, width: float, height: float, **shared: Any
) -> Iterator[tuple[Figure, Any]]:
    """A figure of that size in inches, and its two-dimensional array of axes."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        figure._repr_png_ = partial(to_png, figure)  # type: ignore[attr-defined]
        yield figure, figure.subplots(rows, columns, squeeze=False, **shared)


def to_png(figure: Figure) -> bytes:
    from matplotlib import rc_context

    buffer = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(buffer, format="png", dpi=DPI, metadata={"Software": None})
    return buffer.getvalue()


def look(index: int) -> dict[str, Any]:
    """The colour and marker of a series."""
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def add_legend(figure: Figure, looks: Mapping[str, Mapping[str, Any]]) -> None:
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], **style) for style in looks.values()]
    columns = max(1, min(len(looks), int(13 * figure.get_figwidth()) // (max(map(len, looks)) + 8)))
    figure.legend(handles, list(looks), loc="outside lower center", ncols=columns)


def stripe(ax: Any, rows: int) -> None:
    """Shade every other one of the rows, which run from the top."""
    ax.grid(visible=False, axis="y")
    ax.set_ylim(rows - 0.5, -0.5)
    for row in range(0, rows, 2):
        ax.axhspan(row - 0.5, row + 0.5, color="#f4f6f9", zorder=0, linewidth=0)


def log_axis(axis: Any, narrow: bool = False) -> None:
    """Plain numbers on a logarithmic axis, whose usual labels are mathematical text."""
    from matplotlib.ticker import LogLocator, NullFormatter

    wide = np.ptp(np.log10(axis.get_view_interval())) > (1.6 if narrow else 3)
    axis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
