"""Plots, tables and HTML reports of studies."""

from qkcore.reports.compare import plot_against_noise, plot_against_shots, plot_backends
from qkcore.reports.encodings import plot_costs, plot_differences, plot_scores
from qkcore.reports.matrices import plot_matrices, plot_spectra
from qkcore.reports.page import Report
from qkcore.reports.studies import report, save_tables

__all__ = [
    "Report",
    "plot_against_noise",
    "plot_against_shots",
    "plot_backends",
    "plot_costs",
    "plot_differences",
    "plot_matrices",
    "plot_scores",
    "plot_spectra",
    "report",
    "save_tables",
]
