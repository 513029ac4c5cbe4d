"""Spread work over the cores.

We use as many threads as BLAS is allowed, so OMP_NUM_THREADS, threadpoolctl and joblib's workers limit us
too. Threads last for one call, so none is lost in a fork.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasHold:
    """Holds BLAS to one thread, a process-wide setting, while any of our teams is running."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.allowed = 1
        self.limit: Any = None

    def threads(self) -> int:
        with self.lock:
            if not self.holders:
                # Aer brings a BLAS built without threads, whose count of 1 is nobody's wish.
                counts = (
                    library["num_threads"]
                    for library in _blas().info()
                    if library.get("threading_layer") != "disabled"
                )
                self.allowed = min(counts, default=os.cpu_count() or 1)
            return self.allowed

    def __enter__(self) -> None:
        with self.lock:
            if not self.holders:
                self.limit = _blas().limit(limits=1)
            self.holders += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self.limit.restore_original_limits()

    def after_fork(self) -> None:
        if self.holders:
            self.limit.restore_original_limits()
        self.lock, self.holders = threading.Lock(), 0


_HOLD = _BlasHold()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_HOLD.after_fork)


def thread_count() -> int:
    return _HOLD.threads()


@contextmanager
def team(size: int) -> Iterator[Callable[[Callable[[Task], Result], Sequence[Task]], Iterator[Result]]]:
    """A `map` that runs on `size` threads, in place of those of BLAS.

    BLAS is held even for one thread: once woken, its threads spin, and would take a core from our next step.
    """
    with _HOLD:
        if size <= 1:
            yield map
            return
        pool = ThreadPoolExecutor(size, "qkcore")
        try:
            yield pool.map
        finally:
            pool.shutdown(cancel_futures=True)


def spans(total: int, most: int, start: int = 0) -> list[slice]:
    """Cut `start` to `total` into the fewest near-equal slices of at most `most`, and at least 1."""
    length = total - start
    count = -(-length // max(most, 1))
    return [slice(start + length * i // count, start + length * (i + 1) // count) for i in range(count)]
