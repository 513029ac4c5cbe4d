"""The record of how a result was made."""

import time
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import qkcore
from qkcore.circuit import Circuit
from qkcore.execution.keys import digest, steps_digest
from qkcore.kernels.job import Job, Measured
from qkcore.kernels.settings import describe

_SPENT = ("circuits", "shots", "jobs", "cost")
BOUND = "truncation_error_bound"


def truncation(provenance: dict[str, Any]) -> str | None:
    """How far truncation can have moved a result, in words, if its backend was allowed to truncate."""
    if BOUND not in (details := provenance.get("backend_details", {})):
        return None
    return "truncated, with " + (
        "no known error bound" if details[BOUND] is None else f"errors up to {details[BOUND]:.2g}"
    )


def job_provenance(kernel: Any, quantity: str, job: Job, measured: Measured) -> dict[str, Any]:
    runner, settings = job.runner, job.runner.settings
    assert runner.ran
    times = [moment for estimate in runner.estimates for moment in estimate.times] or [time.time()]
    details, tolerance = describe(settings.backend.describe()), settings.backend.capabilities.tolerance
    if BOUND in details and min(times) < runner.started:  # A ledger's values come without their bound.
        details[BOUND], tolerance = None, max(tolerance, 1.0)
    return {
        "qkcore": qkcore.__version__,
        "measured": [
            datetime.fromtimestamp(t, UTC).isoformat("T", "seconds") for t in (min(times), max(times))
        ],
        "kernel": describe(kernel),
        "backend": settings.name,
        "backend_details": details,
        "backend_noise": settings.backend.capabilities.own_noise,
        "route": runner.ran.route,
        "spent": {name: getattr(runner.ran, name) for name in _SPENT},
        "n_qubits": job.rows.circuit.n_qubits,
        "circuit_key": _circuit_key(job.rows.circuit),
        "quantity": quantity,
        "tolerance": tolerance,
        "sampling": {
            "low": measured.low,
            "unit_diagonal": measured.unit_diagonal,
            "joint": settings.backend_samples,
        },
        "shots": settings.shots,
        "seed": settings.seed if settings.shots else describe(kernel.seed),
        "sample_keys": sorted({key for estimate in runner.estimates for key in estimate.samples}),
    }


def combined_provenance(kernel: Any, parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Of a sum, product or multiple of kernels."""

    def each(key: str) -> list[Any]:
        return [part[key] for part in parts]

    return {
        "qkcore": qkcore.__version__,
        "kernel": describe(kernel),
        "parts": parts,
        **{key: " and ".join(dict.fromkeys(each(key))) for key in ("backend", "route")},
        **{key: max(each(key)) for key in ("n_qubits", "tolerance")},
        "spent": {name: sum(spent[name] or 0 for spent in each("spent")) for name in _SPENT},
        "circuit_key": digest(each("circuit_key")),
        "quantity": digest(type(kernel).__name__, getattr(kernel, "factor", None), each("quantity")),
        "sampling": {"low": None, "unit_diagonal": False, "joint": True},
        "shots": min(filter(None, each("shots")), default=None),
        "sample_keys": sorted(set().union(*each("sample_keys"))),
    }


@lru_cache(maxsize=32)
def _circuit_key(circuit: Circuit) -> str:
    return digest(circuit.n_qubits, steps_digest(circuit.gates))
