"""What each kind of study puts in its report and its files."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import singledispatch
from pathlib import Path

import pandas as pd

from qkcore.errors import InputError
from qkcore.reports.compare import plot_against_noise, plot_against_shots, plot_backends
from qkcore.reports.encodings import plot_costs, plot_differences, plot_scores
from qkcore.reports.matrices import plot_matrices, plot_spectra
from qkcore.reports.page import Report, Section
from qkcore.storage import PathLike, write_text
from qkcore.studies.compare import ComparisonResult
from qkcore.studies.compare.agreement import ALPHA
from qkcore.studies.compare.findings import shots_label
from qkcore.studies.encodings import EncodingResult
from qkcore.studies.grid import StudyResult, records
from qkcore.tables.text import to_csv


def save_tables(result: StudyResult, folder: PathLike) -> None:
    """Write results.csv, with a row for each repeat, and summary.csv."""
    for name, frame in (("results.csv", result.rows), ("summary.csv", result.summary)):
        rows = (list(row.values()) for row in records(frame))
        write_text(Path(folder, name), to_csv([list(frame.columns), *rows]))


@singledispatch
def report(result: StudyResult) -> Report:
    """The page for a study's result. Save it, or show it in a notebook."""
    raise InputError(f"A report is made from the result of a study, not from a {type(result).__name__}.")


@report.register
def _comparison_report(result: ComparisonResult) -> Report:
    sections = [*_comparison_sections(result), *_caveats(result)]
    return Report("Backends and noise compared", _subtitle(result), result.verdicts, sections)


def _comparison_sections(result: ComparisonResult) -> Iterator[Section]:
    study, simulated = result.study, result.recovery[~result.recovery["backend"].isin(result.own_noise)]
    yield Section(
        "Error and accuracy",
        f"Each backend at its harshest noise and most shots. Bars are 95% intervals over {study.repeats} "
        "repeat(s) with new shots on the same rows, so they leave out the luck of the split. One test row is "
        f"worth {1 / result.data['test_rows']:.1%} of accuracy.",
        [plot_backends(result)],
    )
    if simulated["noise"].nunique() > 1:
        yield Section("Against noise", "At the most shots.", [plot_against_noise(result)])
    if len(study.shots) > 1:
        yield Section("Against shots", "At each backend's harshest noise.", [plot_against_shots(result)])
    yield Section(
        "Matrices",
        "The first repeat's training matrix, with the rows sorted by class. The best treatment is the "
        "mitigation and repair that come nearest the exact matrix.",
        [plot_matrices(result, kernel) for kernel in dict.fromkeys(result.recovery["kernel"])],
    )
    yield Section(
        "Spectra", "Of the same matrices. A valid kernel has no eigenvalue below 0.", [plot_spectra(result)]
    )
    if result.agreements:
        yield Section(
            "Agreement",
            "Each backend's repeats are pooled, and tested against the others' before any repair. Over the "
            f"whole table, a false alarm has a chance of at most {ALPHA:.0%}.",
            table=pd.DataFrame(
                {
                    "Kernel": found.kernel,
                    "Added noise": found.noise,
                    "Shots": shots_label(found.shots),
                    "Mitigation": found.mitigation,
                    "Backends": len(found.backends),
                    "Verdict": "agree" if found.agree else "differ",
                    "p": f"{found.p_value:.2g}" if found.p_value > 1e-6 else "< 1e-6",
                    "Odd ones out": ", ".join(found.odd_ones_out),
                }
                for found in result.agreements
            ),
        )
    exact = [
        f"The exact {kernel} kernel scores {reference.accuracy:.3f}"
        + "".join(f", {name} = {value}" for name, value in reference.tuned.items())
        for kernel, reference in result.references.items()
    ]
    yield Section("All settings", f"Means with 95% intervals. {'. '.join(exact)}.", table=result.overview())


@report.register
def _encodings_report(result: EncodingResult) -> Report:
    sections = [*_encodings_sections(result), *_caveats(result)]
    return Report("Feature maps compared", _subtitle(result), result.verdicts, sections)


def _encodings_sections(result: EncodingResult) -> Iterator[Section]:
    study = result.study
    yield Section(
        "Ranking",
        f"Means over {study.repeats} {study.base.split.method} split(s). All that is learned or tuned "
        "comes from each split's training rows. Bars are 95% intervals, widened for the overlap between "
        "splits (Nadeau and Bengio).",
        [plot_scores(result)],
        result.overview(),
    )
    if study.repeats > 1:
        yield Section(
            "Differences",
            "Paired by split, which takes out the luck that the models share. The verdicts also allow for "
            "the number of maps, so a bar can miss 0 and still be within the noise.",
            [plot_differences(result)],
        )
    others = [
        name for name in ("accuracy", "precision", "recall", "f1", "auc", "gap") if name != study.metric
    ]
    yield Section("Other scores", "The gap is training less test accuracy.", [plot_scores(result, others)])
    weights = ", ".join(f"{name} {weight:g}" for name, weight in asdict(study.weights).items())
    yield Section(
        "Cost and QFES",
        "Gates and depth are of one state's circuit, lowered to one-qubit gates and cx. Seconds are for "
        "fitting and predicting, without tuning. The Quantum Feature Encoding Score takes its terms from "
        "Kurt (arXiv:2608.27764), but its scaling and default weights are qkcore's own. The weights here: "
        f"{weights}.",
        [plot_costs(result)],
    )


def _subtitle(result: StudyResult) -> str:
    data = result.data
    return (
        f"{data['source']}: {data['train_rows']:,} training rows, {data['test_rows']:,} test rows and "
        f"{data['features']} features."
    )


def _caveats(result: StudyResult) -> Iterator[Section]:
    if result.problems:
        yield Section("Not run", table=result.gaps(), prose=True)
    if result.warnings:
        yield Section("Warnings", table=pd.DataFrame({"Warning": result.warnings}), prose=True)
