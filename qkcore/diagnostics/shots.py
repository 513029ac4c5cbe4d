"""Whether the differences between entries stand out from shot noise, and how many shots would make them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from qkcore.diagnostics.inputs import as_matrix, as_symmetric, check_fidelities, off_diagonal
from qkcore.errors import InputError, check_count, check_positive
from qkcore.kernels import KernelResult

_PILOT = "Pass kernel.evaluate(X) from a kernel with shots, which carries its own errors."


@dataclass(frozen=True)
class Concentration:
    """Statistics of the entries off the diagonal."""

    mean: float
    variance: float
    shot_variance: float
    """The part of `variance` that shot noise accounts for."""

    @property
    def signal_variance(self) -> float:
        """The rest, which comes from the data."""
        return max(self.variance - self.shot_variance, 0.0)

    @property
    def signal_to_noise(self) -> float:
        """The ratio of their roots. Below 1, entries differ more by chance than by their rows."""
        return math.sqrt(self.signal_variance / self.shot_variance) if self.shot_variance else math.inf


def concentration(K: Any, shots: int | None = None) -> Concentration:
    """How much the entries vary. Of a result, it takes what was measured, before any repair.

    `shots` says that an array holds the inversion test's frequencies from that many shots.
    """
    matrix = as_symmetric(measured(K))
    entries, noise = off_diagonal(matrix), _shot_variance(K, matrix, shots)
    shot_variance = 0.0 if noise is None else float(off_diagonal(noise).mean())
    return Concentration(float(entries.mean()), float(entries.var(ddof=1)), shot_variance)


def shots_needed(K: Any, error: float, *, relative: bool = False) -> int:
    """The shots for each circuit at which no entry's standard error exceeds `error`.

    K is a result with shots, whose errors are scaled, or exact fidelities. If `relative`, `error` is a share
    of the standard deviation that the data gives the entries off the diagonal.
    """
    error, matrix = check_positive("error", error), as_matrix(measured(K))
    if relative:
        signal = math.sqrt(concentration(K).signal_variance)
        if signal <= 1e-14 * abs(matrix).max():
            raise InputError(
                "The entries of K do not vary beyond rounding or shot noise, so nothing can be resolved. "
                "Use an exact matrix, more shots or another bandwidth."
            )
        error *= signal
    if isinstance(K, KernelResult) and K.provenance["shots"]:
        one_shot = float(K.stderr.max()) ** 2 * K.provenance["shots"]
    elif (low := _low(K)) is None:
        raise InputError(
            f"The errors of a projected, mitigated or combined kernel need a trial run. {_PILOT}"
        )
    else:
        one_shot = float(_one_shot_variance(matrix, low).max())
    if not math.isfinite(needed := one_shot / error / error):
        raise InputError(f"No number of shots reaches an error of {error:.3g}. Allow a larger one.")
    return max(math.ceil(needed * (1 - 1e-12)), 1)


def measured(K: Any) -> Any:
    return K.raw if isinstance(K, KernelResult) else K


def _low(K: Any) -> float | None:
    """If each entry is a plain mean of shots worth this or 1, the value."""
    if not isinstance(K, KernelResult):
        return 0.0
    return K.provenance["sampling"]["low"] if K.provenance["quantity"] == "fidelity" else None


def _one_shot_variance(matrix: np.ndarray, low: float) -> np.ndarray:
    if not low:
        check_fidelities(matrix, _PILOT)
    return np.maximum((matrix - low) * (1 - matrix), 0)


def _shot_variance(K: Any, matrix: np.ndarray, shots: int | None) -> np.ndarray | None:
    if not isinstance(K, KernelResult):
        return None if shots is None else _one_shot_variance(matrix, 0) / (check_count("shots", shots, 2) - 1)
    if shots is not None:
        raise InputError(
            "A result records its own shots. Leave shots out, or see shots_needed for a forecast."
        )
    if not (shots := K.provenance["shots"]):
        return None
    # Error bars stay above 0 when no shot hits, which would overstate the noise of a concentrated kernel.
    low = _low(K)
    return K.stderr**2 if low is None or shots < 2 else _one_shot_variance(matrix, low) / (shots - 1)
