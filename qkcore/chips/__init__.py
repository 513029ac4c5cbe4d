"""Compiles templates for a chip: placement, routing, and one-qubit pulses. It imports no SDK.

Vendors' compilers would cancel U·U† and folded gates, so devices get circuits that need no more compiling.
"""

from qkcore.chips.pulses import Angle, Pulse, pulses
from qkcore.chips.routing import GATES, Placed, Router, as_pinned
from qkcore.chips.runs import CZ_FROM, Run, merge_runs

__all__ = [
    "CZ_FROM",
    "GATES",
    "Angle",
    "Placed",
    "Pulse",
    "Router",
    "Run",
    "as_pinned",
    "merge_runs",
    "pulses",
]
