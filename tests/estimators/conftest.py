import pytest

import qkcore as qk
from qkcore.estimators import cache


@pytest.fixture(autouse=True)
def _empty_cache():
    cache.clear()


@pytest.fixture
def runs(monkeypatch):
    """The shape of each matrix that any fidelity kernel computes."""
    shapes, combine = [], qk.FidelityKernel._combine

    def counted(self, job, estimates):
        shapes.append(job.shape)
        return combine(self, job, estimates)

    monkeypatch.setattr(qk.FidelityKernel, "_combine", counted)
    return shapes


@pytest.fixture
def zz():
    return lambda **options: qk.FidelityKernel(qk.maps.ZZ(bandwidth=0.05), **options)
