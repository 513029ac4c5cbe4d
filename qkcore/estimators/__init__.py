"""scikit-learn estimators over any qkcore kernel."""

from qkcore.estimators.base import KernelEstimator, load_estimator
from qkcore.estimators.svc import QSVC

__all__ = ["QSVC", "KernelEstimator", "load_estimator"]
