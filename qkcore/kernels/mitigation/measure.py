"""Runs a kernel's requests at each fold, corrects their readout, and extrapolates them to zero noise."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from qkcore.execution.plan import Plan
from qkcore.execution.rows import Request
from qkcore.execution.runner import Runner
from qkcore.kernels.mitigation.options import Mitigation
from qkcore.kernels.mitigation.reading import Reading, weighted_sum
from qkcore.kernels.mitigation.readout import Correction, calibration_requests, uncalibrated_request
from qkcore.noise import NoiseModel


def plan_measurement(
    runner: Runner, requests: list[Request], mitigation: Mitigation, noise: NoiseModel | None
) -> Plan:
    """What `measure` will run."""
    if not mitigation.readout:
        return runner.plan(requests)
    plan = runner.plan([*map(uncalibrated_request, requests), *_calibrations(requests, noise)])
    # A ledger keeps exact means by their observables, which are known only after the calibration.
    return replace(plan, upper_bound=True) if plan.ledger and not runner.settings.shots else plan


def measure(
    runner: Runner, requests: list[Request], mitigation: Mitigation, noise: NoiseModel | None
) -> list[Reading]:
    """`requests` holds the same list for each fold in turn. Returns one reading for each of that list."""
    if mitigation.readout:
        runner.account.check(plan_measurement(runner, requests, mitigation, noise))
        calibrated = runner.run(_calibrations(requests, noise))
        corrections = list(map(Correction.of, requests, calibrated[::2], calibrated[1::2]))
        estimates = runner.run([c.corrected_request(bool(runner.settings.shots)) for c in corrections])
        readings = list(map(Correction.reading, corrections, estimates))
    else:
        readings = list(map(Reading.of, runner.run(requests)))
    each = len(requests) // len(mitigation.folds)
    return [weighted_sum(_richardson(mitigation.folds), readings[i::each]) for i in range(each)]


def _calibrations(requests: list[Request], noise: NoiseModel | None) -> list[Request]:
    """Two for each request. Requests of one experiment get the same two, which run once."""
    shared = {request.experiment: calibration_requests(request, noise) for request in requests}
    return [calibration for request in requests for calibration in shared[request.experiment]]


def _richardson(folds: Sequence[int]) -> np.ndarray:
    """The weights that evaluate at 0 the polynomial through the values at `folds`."""
    return np.array([prod(other / (other - fold) for other in folds if other != fold) for fold in folds])
