"""A few rows against a long right side, whose states are kept between calls."""

import numpy as np
import pytest
from reference import random_template, template_state

from qkcore.backend import Workspace
from qkcore.native import NativeBackend, dense_arrays

AMPLE = Workspace(2**30)


@pytest.mark.parametrize("method", ["auto", "chain"])
def test_any_order_of_circuits_and_rows_gives_the_reference(rng, method):
    templates = [random_template(rng, n, 14, names=("h", "ry", "rx", "cx", "rzz")) for n in (4, 4, 8)]
    right = rng.normal(size=(16, 5))
    for template in [template for template in templates * 2 for _ in range(4)]:
        if rng.random() < 0.3:
            right[rng.integers(16)] += 1  # In place, as a caller may.
        left = rng.normal(size=(1, 5))
        a, b = (np.array([template_state(template, row) for row in side]) for side in (left, right))
        found = NativeBackend(method=method).overlaps(template, left, right, AMPLE)
        np.testing.assert_allclose(found, abs(a.conj() @ b.T) ** 2, atol=1e-12)


def test_the_right_side_is_simulated_once(rng, monkeypatch):
    simulated, run = [], dense_arrays.run
    monkeypatch.setattr(dense_arrays, "run", lambda *job: simulated.append(len(job[1])) or run(*job))
    template, right = random_template(rng, 3, 30), rng.normal(size=(20, 5))
    for _ in range(3):
        NativeBackend(method="dense").overlaps(template, rng.normal(size=(1, 5)), right, AMPLE)
    assert simulated == [20, 1, 1, 1]
