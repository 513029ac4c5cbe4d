import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

import qkcore as qk
from qkcore import diagnostics as dg

K = np.array([[1, 0.5, 0.1], [0.5, 1, 0.3], [0.1, 0.3, 1]])


def test_the_heat_map_is_sorted_by_label():
    (image,) = dg.plot_matrix(K, ["b", "a", "b"]).axes[0].images
    assert np.array_equal(image.get_array(), K[np.ix_([1, 0, 2], [1, 0, 2])])


def test_spectra_are_drawn_with_their_names_as_plain_text():
    figure = dg.plot_spectrum({r"$\nonsense$": K, "_raw": np.diag([2, -1])})
    assert figure.axes[0].lines[1].get_ydata().tolist() == [2, -1]
    assert figure.axes[0].get_legend().get_texts()[1].get_text().startswith("_raw")
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_plots_draw_on_given_axes():
    figure = Figure()
    axes = figure.subplots(1, 4)
    assert dg.plot_concentration(K, shots=101, ax=axes[0]) is figure
    *bars, band = axes[0].patches
    assert sum(bar.get_height() for bar in bars) == 3
    assert band.get_width() == pytest.approx(2 * np.sqrt(np.mean([0.25, 0.09, 0.21]) / 100))
    dg.plot_expressibility(K, 1, bins=4, ax=axes[1])
    assert axes[1].patches[1].get_data().values == pytest.approx([0.25] * 4)
    dg.plot_frequencies(dg.fourier_frequencies(qk.maps.IQP(n_qubits=3), at=[2, 1]), ax=axes[2])
    assert [line[0, 0] for line in axes[2].collections[0].get_segments()] == [0, 1, 2, 3, 4, 5]
    assert len(axes[2].texts) == 1
    dg.plot_concentration(0.3 + 1e-16 * K, ax=axes[3])
    assert sum(bar.get_height() for bar in axes[3].patches) == 3
    with pytest.raises(qk.InputError, match="one matplotlib Axes"):
        dg.plot_matrix(K, ax=axes)


def test_matplotlib_loads_only_to_plot():
    code = "import sys, qkcore as qk; qk.diagnostics.spectrum([[1]]); sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
