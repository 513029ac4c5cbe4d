"""Keeps tuning from wasting a device's counts: a few more shots can make another bandwidth win by a hair."""

from typing import Any

import numpy as np
from sklearn.base import clone

from qkcore.estimators import KernelEstimator
from qkcore.execution.keys import digest
from qkcore.execution.ledger import Ledger
from qkcore.execution.registry import make_backend
from qkcore.execution.settings import is_device
from qkcore.kernels import Plan, QuantumKernel
from qkcore.studies.data import Prepared
from qkcore.studies.tuning import Search

_MOST_LEFT = 0.75
"""A small pilot run saves too little to decide the settings of a large one."""


def paid_settings(
    estimator: KernelEstimator, search: Search, tuned: dict[str, Any], split: Prepared, y: np.ndarray | None
) -> dict[str, Any]:
    """The kernel's settings from an earlier tuning on these rows, if their counts save much of the bill."""
    kernel = estimator.kernel
    chosen = {name: value for name, value in tuned.items() if name.startswith("kernel__")}
    if not (chosen and isinstance(kernel, QuantumKernel)):
        return {}
    if not is_device(make_backend(kernel.backend, kernel.backend_options)):
        return {}

    def plan(settings: dict[str, Any]) -> Plan:
        return clone(estimator).set_params(**tuned | settings).plan(split.X_train, y, split.X_test)[0]

    fresh = plan(chosen)
    if not (fresh.ledger and fresh.shots):
        return {}
    key = digest(split.X_train.round(6).tolist(), {name: search[name] for name in chosen})
    earlier = [(plan(s).shots, s) for s in Ledger(fresh.ledger).note_choice(key, chosen) if s != chosen]
    shots, settings = min(earlier, key=lambda pair: pair[0], default=(fresh.shots, {}))
    return settings if shots <= _MOST_LEFT * fresh.shots else {}
