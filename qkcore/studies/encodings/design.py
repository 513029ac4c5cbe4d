"""What a study of encodings compares, and how."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from typing import Literal

from qkcore.errors import InputError, check_choice, check_count
from qkcore.studies.grid import MAX_CELLS, classifier_kernel
from qkcore.studies.run import Study

SCORES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc": "AUC",
}
RBF, RBF_WITHOUT_PCA, LOGISTIC, MAJORITY = BASELINES = (
    "RBF kernel",
    "RBF kernel, no PCA",
    "Logistic regression",
    "Majority class",
)


@dataclass(frozen=True, kw_only=True)
class Weights:
    """Of the terms of QFES. Only their ratios matter. These values are qkcore's, and not Kurt's."""

    accuracy: float = 0.2
    precision: float = 0.1
    recall: float = 0.1
    f1: float = 0.15
    auc: float = 0.15
    gap: float = 0.15
    gates: float = 0.05
    depth: float = 0.05
    seconds: float = 0.05

    def __post_init__(self) -> None:
        if not (min(astuple(self)) >= 0 and 0 < sum(astuple(self)) < float("inf")):
            raise InputError("Weights must be finite and at least 0, and one must be above 0.")


@dataclass(frozen=True, kw_only=True)
class EncodingStudy:
    maps: Mapping[str, Study]
    """A run for each label. The first one's data, split, preprocessing and budget serve them all."""
    repeats: int = 10
    metric: str = "accuracy"
    """The score that ranks them."""
    average: Literal["auto", "macro", "weighted"] = "auto"
    """Of precision, recall and F1 over classes. "auto" takes the last of two classes, or else "macro"."""
    balance: bool = False
    """Whether each class is first cut to the size of the smallest."""
    baselines: bool = True
    weights: Weights = field(default_factory=Weights)
    n_jobs: int | None = None
    cluster: str | None = None
    """Local processes, or a Dask scheduler's address, to spread the cells over."""

    def __post_init__(self) -> None:
        if not self.maps:
            raise InputError("maps must list one feature map or more.")
        if taken := set(self.maps) & set(BASELINES):
            raise InputError(f"{min(taken)!r} names a baseline. Give the map another label.")
        check_choice("metric", self.metric, SCORES)
        check_choice("average", self.average, ("auto", "macro", "weighted"))
        size = check_count("repeats", self.repeats, 1, 1000) * len(self.maps)
        check_count("The number of maps times repeats", size, 1, MAX_CELLS)
        for study in self.maps.values():
            classifier_kernel(study.estimator)

    @property
    def base(self) -> Study:
        return next(iter(self.maps.values()))
