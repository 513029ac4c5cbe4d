"""Measures of whether a kernel is valid, measurable, suited to the labels, and unlike a classical one."""

from qkcore.diagnostics.ad_hoc import ad_hoc_data
from qkcore.diagnostics.fourier import Frequencies, fourier_frequencies
from qkcore.diagnostics.haar import Expressibility, expressibility
from qkcore.diagnostics.learning import alignment, geometric_difference, model_complexity
from qkcore.diagnostics.plots import (
    plot_concentration,
    plot_expressibility,
    plot_frequencies,
    plot_matrix,
    plot_spectrum,
)
from qkcore.diagnostics.shots import Concentration, concentration, shots_needed
from qkcore.diagnostics.spectral import Spectrum, Validity, check_psd, spectrum
from qkcore.diagnostics.thresholds import MinimumAccuracy, minimum_accuracy

__all__ = [
    "Concentration",
    "Expressibility",
    "Frequencies",
    "MinimumAccuracy",
    "Spectrum",
    "Validity",
    "ad_hoc_data",
    "alignment",
    "check_psd",
    "concentration",
    "expressibility",
    "fourier_frequencies",
    "geometric_difference",
    "minimum_accuracy",
    "model_complexity",
    "plot_concentration",
    "plot_expressibility",
    "plot_frequencies",
    "plot_matrix",
    "plot_spectrum",
    "shots_needed",
    "spectrum",
]
