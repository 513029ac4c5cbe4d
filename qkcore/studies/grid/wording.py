"""Figures and names as they stand in verdicts and tables."""

from collections.abc import Iterable

import pandas as pd


def with_interval(mean: float | None, half: float | None, style: str = ".3f") -> str:
    if pd.isna(mean):
        return "-"
    return f"{mean:{style}}" if pd.isna(half) else f"{mean:{style}} ± {half:{style}}"


def listed(names: Iterable[str]) -> str:
    """Each name once, as in "a, b and c"."""
    *first, last = list(dict.fromkeys(names)) or [""]
    return f"{', '.join(first)} and {last}" if first else last
