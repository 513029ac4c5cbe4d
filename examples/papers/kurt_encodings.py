"""Kurt (arXiv:2608.27764): eleven encodings compared on five tables, with nothing tuned."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import parser, read_numbers, save, summarise
from sklearn.datasets import make_classification

import qkcore as qk

MEASURES = ("pearson", "spearman", "kendall", "mutual_information", "distance_correlation")
MAPS = {
    "Z": {"name": "z", "reps": 1},
    **{f"ZZ {e}": {"name": "zz", "reps": 1, "entanglement": e} for e in ("linear", "circular", "full")},
    "Angle-RY": {"name": "angle"},
    "H+RY": {"name": "angle", "hadamard": True},
    **{measure: {"name": "dependency", "measure": measure} for measure in MEASURES},
}

EEG = {"path": "eeg_eye_state.csv", "target": -1}
# GradeClass leaks the label, but the published figures fit only with it. See "Students, no leak".
STUDENTS = {"path": "student_performance.csv", "target": "GPA >= 2.5", "drop": ["StudentID"]}
TABLES = {
    "EEG": {"data": EEG},
    "Heart": {"data": {"path": "heart.csv", "target": "HeartDisease"}},
    "Students": {"data": STUDENTS | {"keep": ["GradeClass"]}},
    "Alzheimer's": {
        "data": {
            "path": "alzheimers_disease_data.csv",
            "target": "Diagnosis",
            "drop": ["PatientID", "DoctorInCharge"],
        }
    },
    "Credit": {"data": {"path": "german_credit.csv", "target": "Risk"}, "average": "weighted"},
}
VARIANTS = {
    "EEG, balanced": {"data": EEG, "balance": True},
    "EEG, [0, 1]": {"data": EEG, "top": 1},
    "Students, [0, 1]": TABLES["Students"] | {"top": 1},
    "Students, no leak": {"data": STUDENTS | {"drop": ["StudentID", "GradeClass"]}},
}


def compare(data, maps, splits, top=np.pi, **options):
    """The same study as `qkcore encodings` runs from a config. Features are scaled from 0 to `top`."""
    study = {
        "data": data,
        "split": {"max_rows": 2000, "test_size": 0.25},
        "preprocess": {
            "qubits": 14,
            "pca": "plain",
            "categories": "ordinal",
            "scale": "minmax",
            "range": [0, top],
            "clip": False,
        },
        "feature_map": {"bandwidth": 1},
        "model": {"C": 1},
        "encodings": {"maps": [MAPS[m] | {"label": m} for m in maps], "repeats": splits} | options,
    }
    return qk.run_encodings(qk.load_encodings(study))


def without_spikes(path, scratch):
    """A copy of the EEG without the few rows that lie over 1,000 from a channel's median."""
    table = read_numbers(path)
    calm = (abs(table - np.median(table, axis=0)) <= 1000).all(axis=1)
    print(f"Left out {np.count_nonzero(~calm)} spiking rows of {path.name}.")
    return write(table[calm], scratch / "eeg.csv")


def generate(scratch):
    X, y = make_classification(160, 6, n_informative=3, n_clusters_per_class=1, class_sep=2, random_state=0)
    return write(np.column_stack([X, y]), scratch / "generated.csv")


def write(table, path):
    pd.DataFrame(table).add_prefix("column ").to_csv(path, index=False)
    return path


def studies(args, scratch):
    """The name and settings of each table to run."""
    if args.small:
        yield "Generated", {"data": {"path": generate(scratch), "target": -1}}
        return
    for name in args.tables:
        settings = (TABLES | VARIANTS)[name]
        path = args.data / settings["data"]["path"]
        path = without_spikes(path, scratch) if settings["data"] is EEG else path
        yield name, settings | {"data": settings["data"] | {"path": path}}


def main(argv=None):
    options = parser(__doc__, data="the folder that holds the five tables")
    options.add_argument("--tables", nargs="+", choices=[*TABLES, *VARIANTS], default=TABLES)
    options.add_argument("--maps", nargs="+", choices=MAPS, default=MAPS)
    options.add_argument("--splits", type=int, default=3)
    options.add_argument("--no-baselines", dest="baselines", action="store_false")
    args = options.parse_args(argv)
    started, frames = time.perf_counter(), []
    with TemporaryDirectory() as scratch:
        for name, settings in studies(args, Path(scratch)):
            result = compare(maps=args.maps, splits=args.splits, baselines=args.baselines, **settings)
            print(f"\n{name}", *result.verdicts, sep="\n  ", flush=True)
            frames.append(result.rows.assign(table=name))
    rows = pd.concat(frames)
    print(
        f"\nMean ± standard deviation over {args.splits} split(s), in {time.perf_counter() - started:.0f} s"
    )
    for value in ("accuracy", "train_accuracy", "f1", "auc", "qfes"):
        print(f"\n{value}\n{summarise(rows.dropna(subset=value), ['model', 'table'], value, error='std')}")
    save(args.out, "kurt_encodings", rows)
    return rows


if __name__ == "__main__":
    main()
