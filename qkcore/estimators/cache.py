"""Remembers recent kernel matrices, so that a search over a solver's settings computes each one once.

A key holds the kernel's settings and the exact bytes of the rows, and only copies go in or come out.
"""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from qkcore.circuit import Circuit
from qkcore.execution.registry import make_backend
from qkcore.execution.rows import Rows
from qkcore.execution.settings import is_device
from qkcore.kernels import Kernel, KernelResult, QuantumKernel, checks, spending
from qkcore.kernels.data import as_rows, column_names
from qkcore.noise import NoiseModel
from qkcore.params import Parameterized

MAX_BYTES = 2**28
_ENTRY_BYTES = 2**16  # Stands for an entry's key and provenance, and so bounds the number of entries.

_entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
_lock = threading.Lock()
_enabled = ContextVar("enabled", default=True)


class _UnrepeatableError(Exception):
    """Equal settings do not vouch for an equal matrix."""


def clear() -> None:
    with _lock:
        _entries.clear()


@contextmanager
def disabled() -> Iterator[None]:
    """For work that is known not to repeat."""
    token = _enabled.set(False)
    try:
        yield
    finally:
        _enabled.reset(token)


def evaluate(kernel: Kernel, X: Any) -> KernelResult:
    """`kernel.evaluate(X)`. A remembered result says that it ran no circuit."""
    key = _key("square", kernel, as_rows(X))
    if (result := _recall(key)) is not None:
        warn_if_aliased(kernel, X)
        if isinstance(kernel, QuantumKernel):
            checks.warn_if_concentrated(
                result.raw, kernel.shots, None if result.features is None else result.row_ids
            )
        return _copy(replace(result, circuits_run=0))
    result = kernel.evaluate(X)
    arrays = {id(a): a for a in vars(result).values() if isinstance(a, np.ndarray) and any(a.strides)}
    if key and (size := sum(a.nbytes for a in arrays.values())) <= MAX_BYTES:
        _store(key, _copy(result), size)
    return result


def block(kernel: Kernel, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """`kernel(X, Y)`, computing only the columns that no earlier Y had. Support vectors change with C."""
    worthwhile = len(X) > 1 and 8 * len(X) * len(Y) <= MAX_BYTES / 4
    if not (key := worthwhile and _key("block", kernel, X)):
        return kernel(X, Y)
    places, held = _recall(key) or ({}, np.empty((len(X), 0)))
    names = [row.tobytes() for row in Y]
    if missing := {name: index for index, name in enumerate(names) if name not in places}:
        held = np.hstack([held, kernel(X, Y[list(missing.values())])])
        places = places | {name: len(places) + place for place, name in enumerate(missing)}
        _store(key, (places, held), held.nbytes + len(places) * (len(names[0]) + 100))
    return held.take([places[name] for name in names], axis=1)


def warn_if_aliased(kernel: Kernel, X: Any) -> None:
    """The warning that `kernel(X)` would have given, for callers that do without that call."""
    if isinstance(kernel, QuantumKernel):
        values = as_rows(X)
        width = values.shape[1]
        checks.warn_if_aliased(Rows(values, kernel.circuit(width)), column_names(X, width))


def _copy(result: KernelResult) -> KernelResult:
    """An exact result's errors are one read-only zero, which a copy would spread over a whole matrix."""
    return deepcopy(result, {} if any(result.stderr.strides) else {id(result.stderr): result.stderr})


def _recall(key: Hashable) -> Any:
    with _lock:
        if key not in _entries:
            return None
        _entries.move_to_end(key)
        return _entries[key][0]


def _store(key: Hashable, value: Any, size: int) -> None:
    with _lock:
        _entries[key] = value, size + _ENTRY_BYTES
        _entries.move_to_end(key)
        excess = sum(size for _, size in _entries.values()) - MAX_BYTES
        while excess > 0:
            excess -= _entries.popitem(last=False)[1][1]


def _key(kind: str, kernel: Kernel, X: np.ndarray) -> Hashable:
    """None for work that must not be remembered."""
    try:
        return (kind, _frozen(kernel), _frozen(X)) if _enabled.get() else None
    except _UnrepeatableError:
        return None


def _frozen(value: Any) -> Any:
    """Settings by value. Any other object, such as a function or an SDK's sampler, could change unseen."""
    if value is None or isinstance(value, str | int | float | np.generic | Circuit):
        return type(value), value
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, value.dtype, hashlib.blake2b(value.tobytes()).digest()
    if isinstance(value, list | tuple):
        return tuple(map(_frozen, value))
    if isinstance(value, Mapping):
        return dict, _frozen(list(value.items()))
    if isinstance(value, NoiseModel):
        return _frozen(value.to_dict())
    if not isinstance(value, Parameterized):
        raise _UnrepeatableError
    settings = _frozen(value.get_params(deep=False) | {"cluster": None})
    return type(value), settings, _simulator(value) if isinstance(value, QuantumKernel) else None


def _simulator(kernel: QuantumKernel) -> Any:
    """What the backend's name stands for now. A ledger and a budget must see every call themselves."""
    if (kernel.shots and kernel.seed is None) or any(
        getattr(kernel, o) is not None for o in spending.OPTIONS
    ):
        raise _UnrepeatableError
    backend = make_backend(kernel.backend, kernel.backend_options)
    if is_device(backend):
        raise _UnrepeatableError
    return type(backend), _frozen(backend.describe())
