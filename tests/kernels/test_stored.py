from functools import partial

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import qkcore as qk
from qkcore.native import NativeBackend

ZZ = qk.maps.ZZ(reps=1, bandwidth=0.4)
X = np.random.default_rng(0).normal(size=(11, 2))


class Counting(NativeBackend):
    calls, stop_at = 0, None

    def overlaps(self, *args):
        self.calls += 1
        if self.calls == self.stop_at:
            raise KeyboardInterrupt
        return super().overlaps(*args)


@pytest.mark.parametrize("name", ["K.npy", "K.zarr"])
@pytest.mark.parametrize(("Y", "tiles"), [(None, 6), (X[3:], 6)], ids=["square", "block"])
def test_a_stopped_write_resumes_by_tile_with_its_seed(name, Y, tiles, tmp_path):
    path, stopped, resumed = tmp_path / name, Counting(), Counting()
    stopped.stop_at = 4
    first = qk.FidelityKernel(ZZ, backend=stopped, shots=100)
    with pytest.raises(KeyboardInterrupt):
        first.write(path, X, Y, tile=4)
    assert not path.exists()
    for _ in range(2):
        written = qk.FidelityKernel(ZZ, backend=resumed, shots=100).write(path, X, Y, tile=4)
        assert resumed.calls == tiles - 3
    np.testing.assert_array_equal(written[:], first.fitted(X)(X, X if Y is None else Y))


def test_another_matrix_is_never_overwritten(tmp_path):
    kernel = qk.ProjectedKernel(ZZ)
    kept = np.array(kernel.write(tmp_path / "K.npy", X))
    np.save(tmp_path / "mine.npy", X)
    for other, name, rows in [(kernel, "K.npy", X + 1), (2 * kernel, "K.npy", X), (kernel, "mine.npy", X)]:
        with pytest.raises(qk.InputError, match="something other"):
            other.write(tmp_path / name, rows)
    np.testing.assert_array_equal(np.load(tmp_path / "K.npy"), kept)


def test_functions_differ_by_their_values_and_a_replaced_file_is_noticed(tmp_path):
    path = tmp_path / "K.npy"
    wide, narrow = (qk.ProjectedKernel(ZZ, outer=partial(rbf_kernel, gamma=gamma)) for gamma in (0.1, 10))
    for _ in range(2):
        np.testing.assert_allclose(wide.write(path, X), wide(X))
    with pytest.raises(qk.InputError, match="something other"):
        narrow.write(path, X)
    np.save(path, np.eye(len(X)))
    with pytest.raises(qk.InputError, match="something other"):
        wide.write(path, X)
