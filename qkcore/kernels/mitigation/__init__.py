"""Error mitigation, the same on every backend."""

from qkcore.kernels.mitigation.measure import Reading, measure, plan_measurement
from qkcore.kernels.mitigation.options import Mitigation, MitigationLike

__all__ = ["Mitigation", "MitigationLike", "Reading", "measure", "plan_measurement"]
