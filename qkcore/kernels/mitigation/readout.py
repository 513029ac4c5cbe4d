"""Readout correction, qubit by qubit, from circuits that prepare all zeros and all ones.

A qubit whose true Z is z reads offset + contrast · z on average, so (read − offset) / contrast has the
true mean. Putting that into each factor of an observable corrects it without inverting a 2ⁿ matrix.
"""

from dataclasses import dataclass, replace

import numpy as np

from qkcore.backend import Observable
from qkcore.circuit import Circuit
from qkcore.errors import InputError
from qkcore.execution.estimate import Estimate
from qkcore.execution.rows import Request, Rows, Singles
from qkcore.kernels.circuits import calibration
from qkcore.kernels.mitigation.reading import Reading
from qkcore.noise import NoiseModel

_NO_DATA = Singles(Rows(np.zeros((1, 1)), Circuit(1)))
_LEAST_CONTRAST = 0.05


def calibration_requests(request: Request, noise: NoiseModel | None) -> list[Request]:
    return [Request(calibration(request.experiment, noise, bit), _NO_DATA) for bit in (0, 1)]


@dataclass(frozen=True)
class Correction:
    request: Request
    reads: dict[int, np.ndarray]
    """Each measured qubit's mean Z after preparing 0 and after preparing 1."""
    variances: dict[int, np.ndarray]

    @classmethod
    def of(cls, request: Request, zeros: Estimate, ones: Estimate) -> "Correction":
        qubits = request.experiment.measured
        reads = dict(zip(qubits, np.vstack([zeros.mean, ones.mean]).T, strict=True))
        for qubit, (zero, one) in reads.items():
            if abs(zero - one) / 2 < _LEAST_CONTRAST:
                raise InputError(
                    f"Qubit {qubit} reads nearly the same for 0 and 1, so its readout cannot be corrected. "
                    "Use more shots or other qubits, or remove this mitigation."
                )
        return cls(
            request, reads, dict(zip(qubits, np.vstack([zeros.variance(), ones.variance()]).T, strict=True))
        )

    def corrected_request(self, sampled: bool) -> Request:
        """With shots, each observable is measured without each of its factors too, for the errors."""
        if _affine(self.request):
            return self.request
        whole = [self._corrected(observable) for observable in self.request.experiment.observables]
        rests = [o[:k] + o[k + 1 :] for o in whole for k in range(len(o))] if sampled else []
        return _with_observables(self.request, (*whole, *rests))

    def _corrected(self, observable: Observable) -> Observable:
        lines = {q: ((zero + one) / 2, (zero - one) / 2) for q, (zero, one) in self.reads.items()}
        return tuple(
            (q, (float(i - z * lines[q][0] / lines[q][1]), 0.0, 0.0, float(z / lines[q][1])))
            for q, (i, _, _, z) in observable
        )

    def reading(self, estimate: Estimate) -> Reading:
        observables = self.request.experiment.observables
        factors = [(k, q, factor) for k, observable in enumerate(observables) for q, factor in observable]
        kept, gain = slice(len(observables)), np.ones(len(observables))
        mean, rests = estimate.mean[..., kept], np.moveaxis(estimate.mean[..., kept.stop :], -1, 0)
        if _affine(self.request):
            read, true = (
                np.array([f for ((_, f),) in side]).T
                for side in (observables, map(self._corrected, observables))
            )
            gain, rests = true[3] / read[3], np.ones(len(factors))
            mean = true[0] + gain * (mean - read[0])

        def variance() -> np.ndarray:
            total = estimate.variance()[..., kept] * gain**2
            for (k, q, (i, _, _, z)), rest in zip(factors, rests, strict=False):
                (zero, one), (var_zero, var_one) = self.reads[q], self.variances[q]
                by_offset, by_contrast = z * rest, mean[..., k] - i * rest
                spread = (by_offset + by_contrast) ** 2 * var_zero + (by_offset - by_contrast) ** 2 * var_one
                total[..., k] += spread / (zero - one) ** 2
            return total

        return Reading(mean, variance, lambda: estimate.scatter()[..., kept] * gain**2)


def uncalibrated_request(request: Request) -> Request:
    """Stands for the corrected request in a plan. It shares counts with it, and exact means with none."""
    if _affine(request):
        return request
    halved = (
        tuple((q, (i, 0.0, 0.0, z / 2)) for q, (i, _, _, z) in observable)
        for observable in request.experiment.observables
    )
    return _with_observables(request, tuple(halved))


def _affine(request: Request) -> bool:
    """Observables on one qubit each are corrected from their plain means, so they work at any width."""
    return all(len(observable) == 1 for observable in request.experiment.observables)


def _with_observables(request: Request, observables: tuple[Observable, ...]) -> Request:
    """The same circuits, for observables that take many values and so need whole counts."""
    experiment = replace(request.experiment, observables=observables, low=None, state=None, paulis=())
    return Request(experiment, request.layout)
