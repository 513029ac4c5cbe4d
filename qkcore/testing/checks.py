"""Compares each method of a backend with the dense reference."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import binom

from qkcore.backend import Backend, Observable, Op, Template, Workspace, pauli_observable
from qkcore.circuit import BASIS
from qkcore.errors import QkcoreError, UnsupportedError
from qkcore.execution.counts import check_counts
from qkcore.execution.routes import SAMPLED
from qkcore.testing import reference
from qkcore.testing.cases import Case, cases

_SHOTS = 2000
_FALSE_ALARM = 1e-9
_DEVICE_ERROR = 0.25
_WORKSPACE = Workspace(10**9)


class ConformanceError(QkcoreError, AssertionError):
    """A backend does not keep the contract."""


def checks(backend: Backend) -> Iterator[tuple[str, Callable[[], None]]]:
    """Each check's name, and a function that raises if it fails."""
    yield "declaration", partial(_declaration, backend)
    for name, case in cases(backend.capabilities):
        yield name, partial(_every_method, backend, case)
    if any(map(backend.supports, SAMPLED)):
        yield "sampling statistics", partial(_sampling_statistics, backend)


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ConformanceError(fault)


def _declaration(backend: Backend) -> None:
    gates = backend.capabilities.gates
    _require(gates is None or BASIS.issubset(gates), "It must declare the gates ry, rz and cx.")
    _require(
        any(map(backend.supports, ("probabilities", *SAMPLED))), "It needs probabilities, sample or submit."
    )


def _every_method(backend: Backend, case: Case) -> None:
    template, compared = case.template, 0
    for method, compare in _COMPARISONS.items():
        if backend.supports(method) and not (template.noisy and method in ("statevectors", "overlaps")):
            try:
                backend.footprint(method, template, (len(case.angles),) * 2, _observables(template))
            except UnsupportedError:
                continue
            compare(backend, template, case.angles.copy())
            compared += 1
    _require(compared, "It declares this, but every method refuses it.")


def _close(backend: Backend, method: str, found: np.ndarray, expected: np.ndarray) -> None:
    can = backend.capabilities
    _require(
        np.shape(found) == expected.shape, f"{method} has the shape {np.shape(found)}, not {expected.shape}."
    )
    error = abs(found - expected).max()
    _require(
        error <= (_DEVICE_ERROR if can.own_noise else can.tolerance),
        f"{method} is off by {error:.2g}: row 0 is {np.round(found[0], 4)}, not {expected[0].round(4)}.",
    )


def _probabilities(backend: Backend, template: Template, angles: np.ndarray) -> None:
    expected = reference.distributions(template, angles)
    _close(backend, "probabilities", backend.probabilities(template, angles), expected)


def _tallies(backend: Backend, template: Template, angles: np.ndarray, shots: int) -> Sequence[Any]:
    if not backend.supports("submit"):
        return backend.sample(template, angles, shots, 7919 * np.arange(1, len(angles) + 1))
    token = uuid.uuid4().hex
    job = backend.submit(template, angles, shots, token)
    _require(not backend.supports("find") or backend.find(token) == job, "find does not return the job.")
    while (tallies := backend.fetch(job)) is None:
        time.sleep(0.1)
    return tallies


def _histograms(backend: Backend, template: Template, angles: np.ndarray, shots: int) -> np.ndarray:
    tallies = _tallies(backend, template, angles, shots)
    _require(len(tallies) == len(angles), f"sample gave {len(tallies)} results for {len(angles)} rows.")
    histograms = np.zeros((len(angles), 2 ** len(template.measured)))
    for histogram, tally in zip(histograms, tallies, strict=True):
        for string, n in check_counts(tally, len(template.measured)).items():
            histogram[int(string, 2)] = n
    _require((histograms.sum(axis=1) == shots).all(), f"sample did not give {shots} shots for each row.")
    return histograms


def _sample(backend: Backend, template: Template, angles: np.ndarray) -> None:
    expected, found = (
        reference.distributions(template, angles),
        _histograms(backend, template, angles, _SHOTS),
    )
    slack = _DEVICE_ERROR if backend.capabilities.own_noise else backend.capabilities.tolerance
    low = binom.ppf(_FALSE_ALARM, _SHOTS, np.maximum(expected - slack, 0))
    high = binom.isf(_FALSE_ALARM, _SHOTS, np.minimum(expected + slack, 1))
    _require(
        ((low <= found) & (found <= high)).all(),
        f"sample is off by more than shot noise: row 0 is {found[0] / _SHOTS}, not {expected[0].round(4)}.",
    )


def _sampling_statistics(backend: Backend) -> None:
    """Equal rows must scatter as independent binomials, which shared seeds and rounded means do not."""
    rows, shots = min(60, backend.capabilities.max_batch or 60), 100
    ones = _histograms(
        backend, Template(1, (Op("ry", (0,), 0),), 1, (0,)), np.full((rows, 1), np.pi / 2), shots
    )
    ratio = np.var(ones[:, 1], ddof=1) / (shots / 4) if rows >= 30 else 1
    _require(0.15 < ratio < 3.5, f"Equal rows scatter with {ratio:.2f} times the binomial variance.")


def _states(template: Template, angles: np.ndarray) -> np.ndarray:
    return np.array([reference.template_state(template, row) for row in angles])


def _statevectors(backend: Backend, template: Template, angles: np.ndarray) -> None:
    expected, found = _states(template, angles), backend.statevectors(template, angles)
    if np.shape(found) == expected.shape:
        found = found * np.exp(-1j * np.angle((expected.conj() * found).sum(axis=1, keepdims=True)))
    _close(backend, "statevectors", found, expected)


def _overlaps(backend: Backend, template: Template, angles: np.ndarray) -> None:
    states = _states(template, angles)
    expected = abs(states.conj() @ states.T) ** 2
    _close(backend, "overlaps", backend.overlaps(template, angles, None, _WORKSPACE), expected)
    _close(backend, "overlaps", backend.overlaps(template, angles[-1:], angles, _WORKSPACE), expected[-1:])


def _observables(template: Template) -> list[Observable]:
    n = template.n_qubits
    mixed = tuple((q, (0.3, 0.2, -0.4, 0.5 + 0.1 * q)) for q in range(n))
    return [mixed, *(pauli_observable(letters[:n]) for letters in ("XII", "YZX", "ZIY"))]


def _expectations(backend: Backend, template: Template, angles: np.ndarray) -> None:
    observables = _observables(template)
    found = backend.expectations(template, angles, observables, _WORKSPACE)
    _close(backend, "expectations", found, reference.means(template, angles, observables))


def _pair_expectations(backend: Backend, template: Template, angles: np.ndarray) -> None:
    observable, split = _observables(template)[0], min(template.n_columns, 1)
    left, right = angles[:, :split], angles[:2, split:]
    joined = np.array([[*a, *b] for a in left for b in right])
    try:
        found = backend.pair_expectations(template, left, right, observable, _WORKSPACE)
    except UnsupportedError:
        return  # This path may need the two rows' gates to be apart.
    expected = reference.means(template, joined, [observable]).reshape(len(left), len(right))
    _close(backend, "pair_expectations", found, expected)


_COMPARISONS = {
    "probabilities": _probabilities,
    "sample": _sample,
    "submit": _sample,
    "statevectors": _statevectors,
    "overlaps": _overlaps,
    "expectations": _expectations,
    "pair_expectations": _pair_expectations,
}
