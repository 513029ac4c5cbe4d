"""A progress bar that shows only for long work on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(label: str, total: float, enabled: bool = True) -> Iterator[Callable[[float], object]]:
    """Yield a function that advances the bar."""
    if not (enabled and sys.stderr and sys.stderr.isatty()):
        yield lambda amount: None
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(desc=label, total=total, delay=1, leave=False, bar_format=layout) as bar:
        yield lambda amount: bar.update(min(amount, total - bar.n))
