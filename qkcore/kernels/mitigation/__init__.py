"""Error mitigation, the same on every backend."""

from qkcore.kernels.mitigation.measure import Reading, all_requests, measure
from qkcore.kernels.mitigation.options import Mitigation, MitigationLike

__all__ = ["Mitigation", "MitigationLike", "Reading", "all_requests", "measure"]
