"""A comparison's matrices: heat maps and spectra of the first repeat, at each backend's harshest setting."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from qkcore.canvas import GREY, INK, add_legend, canvas
from qkcore.errors import check_choice
from qkcore.reports.compare import backend_look
from qkcore.studies.compare import ComparisonResult
from qkcore.studies.compare.findings import SETTING, TREATMENT, conditions, harshest, treatment
from qkcore.studies.grid import records

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_matrices(result: ComparisonResult, kernel: str | None = None) -> Figure:
    """One kernel's matrices, by default the first's, and how they differ from exact. Rows go by class."""
    kernel = kernel or result.recovery["kernel"].iloc[0]
    check_choice("kernel", kernel, set(result.recovery["kernel"]))
    reference, shown = result.references[kernel], list(_shown(result, kernel))
    order, exact = np.argsort(reference.y_train, kind="stable"), reference.matrix
    levels = {"cmap": "viridis", "vmin": min(0, exact.min()), "vmax": exact.max()}
    reach = max(max(abs(matrix - exact).max() for _, *both in shown for matrix in both), 1e-9)
    gaps = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    tall = len(shown) < 3  # A few backends get a row each, and many get a column each.
    shape = (len(shown), 4) if tall else (3, len(shown) + 1)
    size = (10, 2.9 * len(shown) + 0.5) if tall else (1.55 * shape[1] + 1, 5.8)
    with canvas(*shape, *size) as (figure, axes):

        def draw(ax: Any, matrix: np.ndarray, title: str, scale: dict[str, Any]) -> Any:
            ax.set_title("\n".join(fill(line, 36 if tall else 22) for line in title.split("\n")), fontsize=8)
            return ax.imshow(matrix[np.ix_(order, order)], interpolation="nearest", **scale)

        for ax in axes.flat:
            ax.set_axis_off()
        level = draw(axes[0, 0], exact, "Exact", levels)
        for (row, plain, best), panel in zip(shown, axes[:, 1:] if tall else axes.T[1:], strict=True):
            draw(panel[0], plain, f"{row['backend']}\n{conditions(row, result.own_noise)}", levels)
            gap = draw(panel[1], plain - exact, "Measured − exact", gaps)
            draw(
                panel[2],
                best - exact,
                f"{treatment(row['best_mitigation'], row['best_repair'])} − exact",
                gaps,
            )
        bar: dict[str, Any] = {"location": "bottom", "shrink": 0.6, "aspect": 35} if tall else {"shrink": 0.8}
        figure.colorbar(level, ax=axes[:, :2] if tall else axes[0], label="Entry", **bar)
        figure.colorbar(gap, ax=axes[:, 2:] if tall else axes[1:], label="Difference", **bar)
        figure.suptitle(kernel, x=0.01, ha="left", fontweight="bold", fontsize=10)
    return figure


def plot_spectra(result: ComparisonResult) -> Figure:
    """Eigenvalues in falling order, on an axis that is linear near 0 so that negative ones show."""
    kernels = list(dict.fromkeys(result.recovery["kernel"]))
    looks: dict[str, dict[str, Any]] = {"exact": {"color": INK, "linewidth": 2.2}}
    with canvas(len(kernels), 2, 10, 2.8 * len(kernels) + 0.7, sharex=True, sharey="row") as (figure, axes):
        for kernel, pair in zip(kernels, axes, strict=True):
            exact = result.references[kernel].matrix
            ranks = np.arange(1, len(exact) + 1)
            for ax, title in zip(pair, ("as measured", "after the best treatment"), strict=True):
                ax.axhline(0, color=GREY, linewidth=0.8)
                ax.plot(ranks, np.linalg.eigvalsh(exact)[::-1], **looks["exact"])
                ax.set_title(f"{kernel}, {title}", loc="left", fontweight="bold")
            for row, *both in _shown(result, kernel):
                style = looks[row["backend"]] = backend_look(result, row["backend"]) | {"markersize": 2.5}
                for ax, matrix in zip(pair, both, strict=True):
                    ax.plot(ranks, np.linalg.eigvalsh(matrix)[::-1], linewidth=0.9, **style)
            pair[0].set_yscale("symlog", linthresh=0.01)
            pair[0].yaxis.set_major_formatter("{x:g}")
            pair[0].set_ylabel("Eigenvalue")
        for ax in axes[-1]:
            ax.set_xlabel("Rank")
        add_legend(figure, looks)
    return figure


def _shown(result: ComparisonResult, kernel: str) -> Iterator[tuple[dict[str, Any], np.ndarray, np.ndarray]]:
    """Each backend's setting, with its matrix as measured and after the best treatment."""
    for row in records(harshest(result.recovery)):
        if row["kernel"] == kernel:
            keys: list[Any] = [
                (*(row[n] for n in SETTING), *(row[p + n] for n in TREATMENT)) for p in ("", "best_")
            ]
            yield row, result.matrices[keys[0]], result.matrices[keys[1]]
