"""Compiles templates for a chip: placement, routing, and one-qubit pulses. It imports no SDK.

Vendors' compilers would cancel U·U† and folded gates, so devices get circuits that need no more compiling.
"""

from qkcore_cirq.chips.placement import GATES, Chip, Placed, as_pinned
from qkcore_cirq.chips.pulses import Angle, Pulse, pulses
from qkcore_cirq.chips.runs import CZ_FROM, Run, merge_runs

__all__ = ["CZ_FROM", "GATES", "Angle", "Chip", "Placed", "Pulse", "Run", "as_pinned", "merge_runs", "pulses"]
