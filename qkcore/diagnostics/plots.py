"""Plots of the diagnostics. Each draws on `ax`, or on a new figure, and returns the figure.

matplotlib loads with the first one, and pyplot never does.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from qkcore.canvas import GREY, canvas, look
from qkcore.diagnostics.fourier import Frequencies
from qkcore.diagnostics.haar import expressibility
from qkcore.diagnostics.inputs import as_matrix, as_symmetric, off_diagonal
from qkcore.diagnostics.shots import concentration, measured
from qkcore.diagnostics.spectral import spectrum
from qkcore.errors import InputError
from qkcore.kernels.targets import encode_targets

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BLUE, _ORANGE = (look(index)["color"] for index in (0, 1))


def plot_matrix(K: Any, y: Any = None, *, ax: Axes | None = None) -> Figure:
    """A heat map. With labels, the rows are sorted by them."""
    matrix = as_matrix(K) if y is None else as_symmetric(K)
    if y is not None:
        order = np.lexsort(encode_targets(y, len(matrix))[0].T)
        matrix = matrix[np.ix_(order, order)]
    figure, ax = _axes(ax, "Row" if y is None else "Row, sorted by label", "Row")
    ax.grid(False)
    image = ax.imshow(matrix, cmap="viridis", vmin=min(0, matrix.min()), interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="Entry")
    return figure


def plot_spectrum(K: Any, *, ax: Axes | None = None) -> Figure:
    """The eigenvalues of a matrix, or of each in a dict by name. The axis is linear near 0 to show signs."""
    named = K if isinstance(K, Mapping) else {"": K}
    if not named:
        raise InputError("There is no matrix to plot. Pass one, or a dict of them by name.")
    spectra = {name: spectrum(matrix) for name, matrix in named.items()}
    figure, ax = _axes(ax, "Index", "Eigenvalue")
    largest = max(abs(found.eigenvalues).max() for found in spectra.values()) or 1
    ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(largest) - 3))
    ax.yaxis.set_major_formatter("{x:g}")
    lines = [ax.plot(np.arange(len(s.eigenvalues)) + 1, s.eigenvalues, ".-")[0] for s in spectra.values()]
    ax.axhline(0, color=GREY, linewidth=0.8)
    labels = [f"{name} (effective rank {s.effective_rank:.1f})".strip() for name, s in spectra.items()]
    for text in ax.legend(lines, labels, frameon=False).get_texts():
        text.set(parse_math=False, usetex=False)  # The names are users' text.
    return figure


def plot_concentration(K: Any, shots: int | None = None, *, ax: Axes | None = None) -> Figure:
    """A histogram of the entries off the diagonal, over the spread that shot noise alone would give."""
    found, entries = concentration(K, shots), off_diagonal(as_symmetric(measured(K)))
    figure, ax = _axes(ax, "Entry off the diagonal", "Pairs")
    low, high = entries.min(), entries.max()
    margin = 0.0 if high - low > 1e-9 * max(abs(high), abs(low)) else abs(high) / 100 or 0.5
    ax.hist(entries, bins=40, range=(low - margin, high + margin), color=_BLUE)
    ax.axvline(found.mean, color=GREY, label=f"Mean {found.mean:.3g}, spread {found.variance**0.5:.3g}")
    if noise := found.shot_variance**0.5:
        label = f"Shot noise ±{noise:.3g}"
        ax.axvspan(found.mean - noise, found.mean + noise, color=_ORANGE, alpha=0.3, label=label)
    ax.legend(frameon=False)
    return figure


def plot_expressibility(
    K: Any, n_qubits: int | None = None, bins: int = 75, *, ax: Axes | None = None
) -> Figure:
    """The histogram of fidelities beside that of Haar-random states."""
    found = expressibility(K, n_qubits, bins)
    figure, ax = _axes(ax, "Fidelity", "Share of pairs")
    edges = np.linspace(0, 1, bins + 1)
    ax.stairs(found.shares, edges, fill=True, color=_BLUE, label=f"Map (divergence {found.divergence:.3g})")
    ax.stairs(found.haar_shares, edges, color=_ORANGE, linewidth=1.5, label="Haar")
    ax.legend(frameon=False)
    return figure


def plot_frequencies(frequencies: Sequence[Frequencies], *, ax: Axes | None = None) -> Figure:
    """A line of ticks for each feature, from what `fourier_frequencies` returns."""
    if not isinstance(frequencies, Sequence) or not all(isinstance(f, Frequencies) for f in frequencies):
        raise InputError("Pass the list that qk.diagnostics.fourier_frequencies returns.")
    figure, ax = _axes(ax, "Frequency", "Feature")
    for found in frequencies:
        if found.values is not None:
            ax.vlines(found.values, found.feature - 0.3, found.feature + 0.3, color=_BLUE)
        elif found.highest is not None:
            ax.barh(found.feature, found.highest, 0.6, color=_BLUE, alpha=0.4)
        else:
            where = ax.get_yaxis_transform()
            ax.text(0.03, found.feature, "No fixed frequencies", color=GREY, va="center", transform=where)
    features = [found.feature for found in frequencies]
    ax.set_ylim(max(features, default=0) + 0.5, min(features, default=0) - 0.5)
    ax.locator_params(axis="y", integer=True, min_n_ticks=1)
    return figure


def _axes(ax: Any, xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    from matplotlib.axes import Axes

    if ax is None:
        with canvas(1, 1, 5, 3.6) as (_, axes):
            ax = axes[0, 0]
    elif not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax.get_figure(root=True), ax
