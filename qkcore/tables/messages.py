"""Helpers for telling users what was done with their data."""

import warnings
from collections.abc import Iterable

from qkcore.errors import QkcoreWarning


def warn(message: str) -> None:
    warnings.warn(message, QkcoreWarning, stacklevel=3)


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted, for a message."""
    shown = [repr(item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
