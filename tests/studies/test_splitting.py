from dataclasses import replace

import pandas as pd
import pytest

import qkcore as qk
from qkcore.config import load_config
from qkcore.studies.run import open_study, split_study
from qkcore.tables.files import from_frame
from qkcore.tables.keys import group_codes, time_ranks


@pytest.fixture
def frame(rng):
    who, day = rng.integers(12, size=120), rng.integers(40, size=120)
    date = (pd.Timestamp("2024-01-05") + pd.to_timedelta(day, "D")).strftime("%d/%m/%Y")
    return pd.DataFrame({"a": rng.normal(size=120), "who": who, "day": day, "date": date, "y": who % 2})


@pytest.fixture
def splits(frame, tmp_path):
    """For each of some seeds: the training rows, the test rows, the tuning folds and the features."""
    frame.to_csv(tmp_path / "t.csv", index=False)

    def make(*settings, latest=False):
        source = f"data.path={tmp_path / 't.csv'}", "data.target=y", "data.drop=['date', 'day']"
        study, data = open_study(load_config(None, (*source, *settings)).study)
        for seed in range(4):
            split, validation = split_study(replace(study, seed=seed), data, latest)
            train, test = (frame.iloc[rows.table.lines - 2] for rows in (split.train, split.test))
            folds = [[train.iloc[validation.rows[part]] for part in fold] for fold in validation.folds]
            yield train, test, folds, list(split.train.table.columns)

    return make


def test_groups_stay_on_one_side_and_are_no_feature(splits):
    tested = set()
    for train, test, folds, columns in splits("split.method=grouped", "split.column=Who"):
        assert all(set(fit.who).isdisjoint(scored.who) for fit, scored in [(train, test), *folds])
        assert (len(train) + len(test), set(test.y), len(folds), columns) == (120, {0, 1}, 5, ["a"])
        assert 22 <= len(test) <= 38
        tested.add(frozenset(test.who))
    assert len(tested) > 2


@pytest.mark.filterwarnings("ignore::qkcore.QkcoreWarning")
def test_the_past_predicts_the_future(splits):
    ends = []
    for train, test, folds, _ in splits("split.method=chronological", "split.column=date"):
        assert all(fit.day.max() < scored.day.min() for fit, scored in [(train, test), *folds])
        ends.append(test.day.max())
    assert (ends[0], len(set(ends))) == (39, 4)
    for _, test, *_ in splits("split.method=chronological", latest=True):
        assert test.index.tolist() == list(range(90, 120))


def test_keys_are_read_as_people_write_them():
    def read(function, *texts):
        return function(from_frame("t", pd.DataFrame({"k": texts})), "k").tolist()

    assert read(time_ranks, "10", "9", "9.0") == [1, 0, 0]
    assert read(time_ranks, "1/13/2024", "12/1/2023", "2/1/2024") == [1, 0, 2]
    assert read(time_ranks, "2024-02-01", "2024-01-02 10:00") == [1, 0]
    assert read(group_codes, "90071992547409921", "90071992547409922", "Ann", " ann") == [0, 1, 2, 2]
    for texts, message in [
        (("1/2/2024", "2/1/2024"), "day first or month first"),
        (("2024-01-01", "soon"), "line 2.*not a time"),
        (("1", ""), "line 2.*gives no time"),
    ]:
        with pytest.raises(qk.InputError, match=message):
            read(time_ranks, *texts)
