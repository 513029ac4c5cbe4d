import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import qkcore as qk
from qkcore.estimators.svc import SupportVectors

pytestmark = pytest.mark.filterwarnings("ignore::qkcore.QkcoreWarning")

FIDELITY = qk.FidelityKernel(qk.maps.Angle(bandwidth=0.5))
PROJECTED = qk.ProjectedKernel(qk.maps.Angle(bandwidth=0.5))
MODELS = [qk.QSVC, qk.QSVR, qk.QKernelRidge, qk.QGPR, qk.QGPC, qk.QOneClassSVM, qk.QKernelPCA]
ON_LANDMARKS = [qk.KernelMatrix, qk.Nystroem, qk.NystroemClassifier, qk.NystroemRegressor]
ON_PROJECTIONS = [qk.ProjectedFeatures, qk.ProjectedClassifier, qk.ProjectedRegressor]


def failed_by_libsvm(estimator):
    reason = "libsvm solves only to its tolerance; scikit-learn's own SVMs fail this too"
    failed = {"check_sample_weight_equivalence_on_dense_data": reason}
    return failed if isinstance(estimator, SupportVectors) else {}


@parametrize_with_checks(
    [cls(FIDELITY) for cls in MODELS + ON_LANDMARKS] + [cls(PROJECTED) for cls in ON_PROJECTIONS],
    expected_failed_checks=failed_by_libsvm,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
