import math

import pytest

from qkcore.native import dense_arrays, dense_lanes, device, gram


@pytest.fixture(params=["arrays", "doubled", "compiled", "chunked", "shared"])
def engine(request, monkeypatch):
    """Send small jobs down each of the paths that size would choose."""
    monkeypatch.setattr(device, "COMPILE_ABOVE", math.inf if request.param in ("arrays", "doubled") else -1)
    if request.param == "doubled":
        monkeypatch.setattr(dense_arrays, "_DIRECT_SIZE", 2)
    if request.param in ("chunked", "shared"):
        monkeypatch.setattr(dense_lanes, "CHUNK_QUBITS", 3 if request.param == "shared" else 2)
        monkeypatch.setattr(gram, "_THREADED_ABOVE", -1)
        monkeypatch.setattr(gram, "_CACHED_SIDE", 4)
    if request.param == "shared":
        monkeypatch.setattr(dense_lanes, "SHARED_FROM", 1)
        monkeypatch.setattr(gram, "_LONG_SHARE", 1)
        monkeypatch.setattr(gram, "_LONG_SIDE", 7)
    return request.param
