"""Means over repeats, and their 95% intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit


def half_width(deviation: Any, count: Any, overlap: float = 0.0) -> Any:
    """Half of Student's 95% interval for a mean of `count` values. It is NaN for a single one.

    For scores on splits of one table, `overlap` is test rows over training rows: Nadeau and Bengio's
    correction, without which the interval would shrink to nothing as the same rows are split again.
    """
    return stdtrit(count - 1, 0.975) * deviation * np.sqrt(1 / count + overlap)


def summarise(
    rows: pd.DataFrame, by: Sequence[str], metrics: Sequence[str], overlap: float = 0.0
) -> pd.DataFrame:
    """For each group: `repeats`, and each metric's mean beside `<metric>_ci`, its interval's half-width."""
    groups = rows.astype(dict.fromkeys(metrics, float)).groupby(list(by), sort=False, dropna=False)
    columns: dict[str, Any] = {"repeats": groups.size()}
    for name in metrics:
        columns[name] = groups[name].mean()
        columns[f"{name}_ci"] = half_width(groups[name].std(), groups[name].count(), overlap)
    return pd.DataFrame(columns).reset_index()
