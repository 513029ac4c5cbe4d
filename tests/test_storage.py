import numpy as np
import pytest

import qkcore as qk
from qkcore.storage import load_archive, save_archive


def test_an_archive_with_any_byte_spoilt_is_refused_or_reads_the_same(tmp_path):
    path, values = tmp_path / "a.npz", np.arange(1000.0)
    save_archive(path, "thing", 1, {"name": "a"}, {"values": values})
    whole, refused = path.read_bytes(), 0
    for index in (*range(500), *range(-200, 0)):
        spoilt = bytearray(whole)
        spoilt[index] ^= 1
        path.write_bytes(spoilt)
        try:
            header, arrays = load_archive(path, "thing", 1)
        except qk.InputError:
            refused += 1
            continue
        assert header["name"] == "a"
        np.testing.assert_array_equal(arrays["values"], values)
    assert refused > 300


def test_a_cut_newer_or_other_archive_says_so(tmp_path):
    path = tmp_path / "a.npz"
    save_archive(path, "thing", 2, {}, {})
    with pytest.raises(qk.InputError, match="Upgrade"):
        load_archive(path, "thing", 1)
    with pytest.raises(qk.InputError, match="not a qkcore other"):
        load_archive(path, "other", 2)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(qk.InputError, match="cut short"):
        load_archive(path, "thing", 2)
