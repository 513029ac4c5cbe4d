"""`reconcile`: from pairwise tests to a verdict on several results."""

import html
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from qkcore.errors import InputError, check_count, check_positive
from qkcore.kernels import KernelResult, load_result
from qkcore.reconciliation.compare import Comparison, Figures, compare
from qkcore.reconciliation.consensus import pool
from qkcore.storage import PathLike

MAX_RESULTS = 200

Source = KernelResult | PathLike


@dataclass(frozen=True, repr=False)
class Reconciliation:
    agree: bool
    """Whether no two results differ by more than shot noise."""
    p_value: float
    alpha: float
    """The most often that results which do agree are said not to."""
    consensus: KernelResult | None
    """Pooled from all the results or, if they disagree, from a majority that agrees. Otherwise None."""
    pooled: list[str]
    odd_ones_out: list[str]
    """Those outside that majority."""
    duplicates: list[str]
    """Those that share samples with another, and so are neither pooled nor counted towards a majority."""
    figures: dict[str, Figures]
    """Each result against the consensus or, without one, against the first result."""
    comparisons: dict[tuple[str, str], Comparison]

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def __repr__(self) -> str:
        verdict = "agree within shot noise" if self.agree else "disagree"
        roles = dict.fromkeys(self.pooled, "pooled") | dict.fromkeys(self.odd_ones_out, "odd one out")
        roles |= dict.fromkeys(self.duplicates, "shares samples")
        width = max(map(len, self.figures))
        lines = [
            f"{label:{width}}  bias {f.bias:+.2e}  RMSE {f.rmse:.2e}  "
            f"alignment {f.alignment:.4f}  {roles.get(label, '')}"
            for label, f in self.figures.items()
        ]
        return "\n".join([f"The results {verdict} (p = {self.p_value:.2g}).", *map(str.rstrip, lines)])


def reconcile(results: Iterable[Source] | Mapping[str, Source], alpha: float = 0.01) -> Reconciliation:
    """Test results, or their saved files, against each other, and pool those that agree.

    A mapping names them; otherwise they are named by backend.
    """
    if check_positive("alpha", alpha) >= 1:
        raise InputError(f"alpha is a rate of false alarms, so it must be below 1, not {alpha}.")
    named = _labelled(results)
    _check_comparable(named)
    comparisons = {(a, b): compare(named[a], named[b]) for a, b in combinations(named, 2)}
    p_values = {frozenset(pair): min(1, len(comparisons) * c.p_value) for pair, c in comparisons.items()}
    independent = _independent(named)
    majority = _majority(independent, lambda a, b: p_values[frozenset((a, b))] <= alpha)
    agree = min(p_values.values()) > alpha
    if not agree and len(majority) < 2:
        majority = []
    consensus = pool({label: named[label] for label in majority}) if majority else None
    reference = (consensus or next(iter(named.values()))).raw
    return Reconciliation(
        agree=agree,
        p_value=min(p_values.values()),
        alpha=alpha,
        consensus=consensus,
        pooled=consensus.provenance["pooled"] if consensus else [],
        odd_ones_out=[label for label in independent if majority and label not in majority],
        duplicates=[label for label in named if label not in independent],
        figures={label: Figures.of(result.raw, reference) for label, result in named.items()},
        comparisons=comparisons,
    )


def _labelled(results: Iterable[Source] | Mapping[str, Source]) -> dict[str, KernelResult]:
    if isinstance(results, KernelResult | str | os.PathLike):
        results = [results]
    given = list(results.values() if isinstance(results, Mapping) else results)
    check_count("The number of results to reconcile", len(given), 2, MAX_RESULTS)
    loaded = [load_result(item) if isinstance(item, str | os.PathLike) else item for item in given]
    if not all(isinstance(result, KernelResult) for result in loaded):
        raise InputError(
            "reconcile needs errors and provenance. Pass what kernel.evaluate returns, or its file."
        )
    if isinstance(results, Mapping):
        return dict(zip(map(str, results), loaded, strict=True))
    names = [result.provenance["backend"] for result in loaded]
    labels = [
        name if names.count(name) == 1 else f"{name} #{names[: i + 1].count(name)}"
        for i, name in enumerate(names)
    ]
    return dict(zip(labels, loaded, strict=True))


def _check_comparable(named: Mapping[str, KernelResult]) -> None:
    (first_label, first), *others = named.items()
    for label, other in others:
        same = {
            "circuits": first.provenance["circuit_key"] == other.provenance["circuit_key"],
            "kinds of kernel": first.provenance["quantity"] == other.provenance["quantity"],
            "data": first.raw.shape == other.raw.shape and np.array_equal(first.row_ids, other.row_ids),
        }
        for what in (what for what, equal in same.items() if not equal):
            raise InputError(
                f"{first_label} and {label} were made from different {what}, so they cannot be reconciled. "
                "Run one kernel on the same rows in the same order, changing only how it is executed."
            )


def _independent(named: Mapping[str, KernelResult]) -> list[str]:
    """Of those that share samples, keep the one with most shots."""
    seen: set[str] = set()
    kept = set()
    for label in sorted(named, key=lambda label: -(named[label].provenance["shots"] or 0)):
        if seen.isdisjoint(keys := named[label].provenance["sample_keys"]):
            seen.update(keys)
            kept.add(label)
    return [label for label in named if label in kept]


def _majority(labels: list[str], differ: Callable[[str, str], bool]) -> list[str]:
    """Drop those in most disputes until the rest agree. Empty unless over half remain."""
    rest = labels
    while disputes := Counter(label for pair in combinations(rest, 2) if differ(*pair) for label in pair):
        most = max(disputes.values())
        rest = [label for label in rest if disputes[label] < most]
    return rest if 2 * len(rest) > len(labels) else []
