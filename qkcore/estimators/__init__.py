"""scikit-learn estimators and transformers over any qkcore kernel."""

from qkcore.estimators.base import KernelEstimator
from qkcore.estimators.common import NAMED, load_estimator
from qkcore.estimators.gaussian import QGPC, QGPR
from qkcore.estimators.linear import (
    NystroemClassifier,
    NystroemRegressor,
    ProjectedClassifier,
    ProjectedRegressor,
)
from qkcore.estimators.regression import QSVR, QKernelRidge
from qkcore.estimators.svc import QSVC
from qkcore.estimators.transformers import KernelMatrix, Nystroem, ProjectedFeatures
from qkcore.estimators.unsupervised import QKernelPCA, QOneClassSVM

MODELS: dict[str, type[KernelEstimator]] = {
    name: cls for name, cls in NAMED.items() if issubclass(cls, KernelEstimator)
}
"""Each model by the name that a config uses."""

__all__ = [
    "MODELS",
    "QGPC",
    "QGPR",
    "QSVC",
    "QSVR",
    "KernelEstimator",
    "KernelMatrix",
    "Nystroem",
    "NystroemClassifier",
    "NystroemRegressor",
    "ProjectedClassifier",
    "ProjectedFeatures",
    "ProjectedRegressor",
    "QKernelPCA",
    "QKernelRidge",
    "QOneClassSVM",
    "load_estimator",
]
