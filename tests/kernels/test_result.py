import json

import numpy as np
import pytest
from reference import random_circuit

import qkcore as qk
from qkcore.kernels import kernel_from_dict, kernel_to_dict
from qkcore.storage import atomic_write, save_archive


@pytest.mark.parametrize("kind", [qk.FidelityKernel, qk.ProjectedKernel])
@pytest.mark.parametrize("shots", [None, 50])
def test_a_saved_result_opens_whole(kind, shots, tmp_path, rng):
    result = kind(qk.maps.Z(bandwidth=0.3), shots=shots).evaluate(rng.normal(size=(9, 2)))
    result.save(tmp_path / "result")
    loaded = qk.load_result(tmp_path / "result")
    for name in ("matrix", "raw", "stderr", "repair", "provenance", "circuits_run", "row_ids", "features"):
        np.testing.assert_equal(getattr(loaded, name), getattr(result, name))


def test_cut_foreign_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "result.npz"
    qk.FidelityKernel(qk.maps.Z()).evaluate([[0.0]]).save(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(qk.InputError, match="cut short"):
        qk.load_result(path)
    np.savez(path, header=np.array([object()]))
    with pytest.raises(qk.InputError, match="not a whole qkcore result"):
        qk.load_result(path)
    save_archive(path, "result", 99, {}, {})
    with pytest.raises(qk.InputError, match="Upgrade"):
        qk.load_result(path)


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "kept").write_text("old")

    def write():
        with atomic_write(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_kernels_round_trip_through_json(rng):
    X = rng.normal(size=(4, 3))
    noise = qk.NoiseModel(readout=0.1, rules=[qk.NoiseRule("1q", kraus=[[[1, 0], [0, 1j]]])])
    for kernel in (
        qk.ProjectedKernel(qk.maps.ZZ(3, [(0, 2)], bandwidth=np.float64(0.2)), gamma=0.1, shots=9, seed=1),
        qk.FidelityKernel(random_circuit(rng, 2, 9), noise=noise),
    ):
        np.testing.assert_array_equal(
            kernel_from_dict(json.loads(json.dumps(kernel_to_dict(kernel))))(X), kernel(X)
        )


def test_code_is_not_saved():
    with pytest.raises(qk.InputError, match="only data"):
        kernel_to_dict(qk.ProjectedKernel(qk.maps.Z(), outer=np.inner))


def test_a_notebook_shows_a_heat_map_and_keeps_names_as_text():
    result = qk.FidelityKernel(qk.maps.Z(), shots=10).evaluate([[0.0], [0.1]])
    result.provenance["backend"] = "<script>"
    assert "data:image/png" in result._repr_html_()
    assert "&lt;script&gt;" in result._repr_html_()
