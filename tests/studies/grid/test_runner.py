import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import qkcore as qk
from qkcore.studies.grid import Outcome, content_key, run_cells, summarise


@dataclass
class Square:
    n: int
    fault: BaseException | None = None
    local: bool = False

    @property
    def key(self):
        return str(self.n)

    def run(self):
        if self.fault:
            raise self.fault
        warnings.warn(f"about {self.n}", qk.QkcoreWarning, stacklevel=1)
        return Outcome({"square": self.n**2}, {"a": np.arange(self.n)})


def test_a_stopped_run_resumes_with_data_arrays_and_warnings(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run_cells([Square(1), Square(2), Square(3, KeyboardInterrupt())], "", tmp_path)
    outcomes = run_cells([Square(1), Square(2, RuntimeError("ran again")), Square(3)], "", tmp_path)
    assert [(o.data["square"], o.reused) for o in outcomes] == [(1, True), (4, True), (9, False)]
    assert outcomes[1].arrays["a"].tolist() == [0, 1]
    assert outcomes[1].warnings == ("about 2",)


def test_failed_and_damaged_cells_run_again(tmp_path):
    first = run_cells([Square(1, RuntimeError("no")), Square(2), Square(3)], "", tmp_path)
    assert [o.error for o in first] == ["RuntimeError: no", None, None]
    (tmp_path / "2.npz").write_bytes((tmp_path / "2.npz").read_bytes()[:50])
    second = run_cells([Square(1), Square(2), Square(3)], "", tmp_path)
    assert [(o.data["square"], o.reused) for o in second] == [(1, False), (4, False), (9, True)]


def test_a_broken_executor_loses_neither_local_cells_nor_the_run():
    with ProcessPoolExecutor(1, get_context("spawn"), initializer=os._exit, initargs=(1,)) as pool:
        away, here = run_cells([Square(2), Square(3, local=True)], "", executor=pool)
    assert away.error
    assert here.data == {"square": 9}


def test_keys_follow_content_and_are_withheld_for_objects(rng):
    X, model = rng.random((4, 2)), qk.QSVC(qk.ProjectedKernel(qk.maps.ZZ()))
    key = content_key(model, [X])
    assert key == content_key(qk.QSVC(qk.ProjectedKernel(qk.maps.ZZ())), [np.asfortranarray(X)])
    assert key != content_key(model, [X + 1e-12])
    assert key != content_key(model.set_params(kernel__feature_map__reps=1), [X])
    assert content_key(model.set_params(kernel__outer=np.inner), [X]) is None


def test_intervals_are_students(rng):
    rows = pd.DataFrame({"g": ["a"] * 6 + ["b"], "v": rng.random(7)})
    summary, a = summarise(rows, ["g"], ["v"]), rows["v"][:6]
    high = stats.ttest_1samp(a, 0).confidence_interval().high
    assert summary["v_ci"][0] == pytest.approx(high - a.mean())
    assert np.isnan(summary["v_ci"][1])
