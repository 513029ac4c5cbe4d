"""The errors and warnings that qkcore raises. Each message names a cause and a remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from math import isfinite
from numbers import Integral, Real


class QkcoreError(Exception):
    """Base of every qkcore error."""


class InputError(QkcoreError, ValueError):
    """Data, a circuit, a setting or a file cannot be used as given."""


class TooLargeError(InputError):
    """A job is past a stated limit, or cannot fit in memory."""


class UnsupportedError(InputError):
    """The chosen backend cannot honour a setting."""


class BudgetError(InputError):
    """A job would spend more than its budget, or is billed and has none."""


class BackendError(QkcoreError):
    """A backend is missing, broken, or failed while running."""


class TransientError(BackendError):
    """A passing fault, such as a dropped connection. The request may have reached the service."""


class ThrottledError(TransientError):
    """The service turned a request away for now, and did not act on it."""


class JobFailedError(BackendError):
    """A job was refused, failed or was cancelled. If it may be `billed` anyway, it counts as spent."""

    def __init__(self, message: str, billed: bool = False) -> None:
        super().__init__(message)
        self.billed = billed


class QkcoreWarning(UserWarning):
    """A result is as requested, but probably not what was wanted."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest match if there is one."""
    choices = sorted(known)
    close = get_close_matches(str(name).lower(), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")


def check_choice(kind: str, name: object, known: Iterable[str]) -> None:
    choices = list(known)
    if name not in choices:
        raise unknown(kind, name, choices)


def check_count(name: str, value: object, low: int = 1, high: int | None = None) -> int:
    """Return `value` as an int, refusing anything but a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise InputError(f"{name} must be a whole number of at least {low}, not {value!r}.")
    if high is not None and int(value) > high:
        raise TooLargeError(f"{name} is {value}, past the limit of {high:,}. Use a smaller value.")
    return int(value)


def check_positive(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < float("inf"):
        raise InputError(f"{name} must be a positive, finite number, not {value!r}.")
    return float(value)


def check_number(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
