"""The conformance suite for backends: a function, and a pytest parametrizer."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from qkcore.backend import Backend
from qkcore.errors import UnsupportedError
from qkcore.execution.registry import make_backend
from qkcore.testing.checks import ConformanceError, checks

__all__ = ["ConformanceError", "check_backend", "parametrize_with_checks", "run_checks"]


def _checks(backend: str | Backend, options: Mapping[str, Any]) -> Iterator[tuple[str, Callable[[], None]]]:
    made = make_backend(backend, options)
    if made.capabilities.billed:
        raise UnsupportedError(
            "The checks run many circuits, and this backend is billed. Check a free device."
        )
    return checks(made)


def run_checks(backend: str | Backend, /, **options: Any) -> Iterator[tuple[str, str | None]]:
    """Each check's name, and its fault or None."""
    for name, check in _checks(backend, options):
        try:
            check()
        except Exception as error:
            yield name, str(error) if isinstance(error, ConformanceError) else repr(error)
        else:
            yield name, None


def check_backend(backend: str | Backend, /, **options: Any) -> list[str]:
    """Run every check and return their names, or raise a `ConformanceError` that lists the failures."""
    outcomes = dict(run_checks(backend, **options))
    if faults := [f"{name}: {fault}" for name, fault in outcomes.items() if fault]:
        raise ConformanceError("\n".join([f"{len(faults)} of {len(outcomes)} checks failed.", *faults]))
    return list(outcomes)


def parametrize_with_checks(backend: str | Backend, /, **options: Any) -> Any:
    """Decorate `def test_backend(check): check()` to get one test for each check."""
    import pytest

    return pytest.mark.parametrize(
        "check", [pytest.param(check, id=name) for name, check in _checks(backend, options)]
    )
