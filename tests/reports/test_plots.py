import numpy as np
import pytest
from numpy.testing import assert_allclose

import qkcore as qk


@pytest.fixture(scope="module")
def result():
    config = {
        "data": {"dataset": "iris"},
        "split": {"max_rows": 12},
        "feature_map": {"bandwidth": 0.1},
        "model": {"C": 1},
        "noise": {"readout": 0.05},
        "compare": {"backends": [{"name": "native", "label": "<b>"}], "noise": [2, 0, 1], "shots": [10, 100]},
    }
    return qk.run_comparison(qk.load_comparison(config))


def test_curves_show_the_means_and_intervals_in_order_of_noise(result):
    line, _, (bars,) = qk.reports.plot_against_noise(result).axes[0].containers[0]
    rows = (
        result.summary.query("shots == 100 and repair == 'none'").set_index("noise").loc[["none", "×1", "×2"]]
    )
    assert_allclose(line.get_ydata().astype(float), rows["rmse"])
    assert_allclose([np.ptp(bar[:, 1]) / 2 for bar in bars.get_segments()], rows["rmse_ci"])


def test_heat_maps_show_the_harshest_setting(result):
    exact, measured, gap, _ = (ax.images[0].get_array() for ax in qk.reports.plot_matrices(result).axes[:4])
    shown = result.matrices["fidelity", "<b>", "×2", 100, "none", "none"]
    assert_allclose(np.sort(measured, axis=None), np.sort(shown, axis=None))
    assert_allclose(gap, measured - exact)


def test_results_and_figures_show_in_a_notebook(result):
    assert "&lt;b&gt;" in result._repr_html_()
    assert "<b>" not in result._repr_html_()
    assert qk.reports.plot_spectra(result)._repr_png_().startswith(b"\x89PNG")
