from functools import partial
from types import SimpleNamespace

import keras
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from benchmarks.peers import classifier
from picket_tfx import InputError, Picket, VictimGuard
from picket_tfx.guard import calibration
from picket_tfx.guard.corruption import corrupt, noise
from tests.tables import measurements, people, well_paid

NAMES = list(measurements(1))
STATES = ["CA", "CO", "FL", "MA", "TX"]


def label(rows):
    return (rows["x0"] + rows["x1"] > 0).astype(int)


@pytest.fixture(scope="module")
def world():
    rows, new = measurements(2000), measurements(2000, seed=1)
    dirty = corrupt(new, dict.fromkeys(NAMES, "numeric"), partial(noise, cell_share=0.2), 1, 9)[0]
    model = classifier("LR", rows, NAMES).fit(rows, label(rows))
    return SimpleNamespace(rows=rows, new=new, dirty=dirty, model=model, picket=Picket().fit(rows))


def fitted(world, model, labels=None, **settings):
    return VictimGuard(world.picket, model, **settings).fit(world.rows, label(world.rows) if labels is None else labels)


def victims_found(guard, world):
    findings = guard.inspect(world.dirty)
    return roc_auc_score(findings["prediction"] != label(world.new), findings["score"])


def test_victims_are_flagged_and_clean_rows_keep_to_the_rate(world):
    guard = fitted(world, world.model)
    assert victims_found(guard, world) > 0.85 and guard.inspect(world.new)["flagged"].mean() < 0.03
    alone, together = guard.inspect(world.dirty.iloc[3].to_dict()), guard.inspect(world.dirty[:9])
    assert alone["score"][0] == pytest.approx(together["score"][3], abs=1e-4)
    assert guard.inspect(world.new[:0]).empty


def test_a_few_dozen_calibration_rows_set_a_threshold_that_keeps_to_the_rate_and_still_flags():
    rng = np.random.default_rng(0)

    def clean(rows):
        """Log-odds with the bend that `Scale` gives them at 0."""
        return np.where(rng.random(rows) < 0.12, rng.gamma(2, 0.25, rows), -rng.gamma(3, 1, rows))

    thresholds = np.array([calibration.threshold(clean(70), 0.01) for _ in range(500)])
    assert 0.006 < (clean(20_000)[:, None] > thresholds).mean() < 0.015


@pytest.mark.slow
def test_a_keras_model_and_the_papers_detector_work(world):
    network = keras.Sequential([keras.Input([8]), keras.layers.Dense(1, "sigmoid")])
    network.set_weights([np.eye(8)[:, :2].sum(axis=1, keepdims=True) * 4, np.zeros(1)])
    assert victims_found(fitted(world, network, detector="logistic"), world) > 0.85


def test_a_class_of_two_rows_shares_the_pooled_detector(world):
    edge = world.rows["x5"].nlargest(3).min()

    def classes(rows):
        return np.where(rows["x5"] > edge, "rare", np.where(label(rows), "high", "low"))

    guard = fitted(world, classes, pd.Series(classes(world.rows)))
    assert guard.notes_ == ["These classes have too few rows and share the pooled detector: rare."]


def test_a_model_that_never_flips_ends_with_a_message(world):
    guard = fitted(world, lambda rows: np.tile([0.2, 0.8], (len(rows), 1)))
    assert "too few to learn from" in guard.notes_[0] and not guard.inspect(world.dirty)["flagged"].any()


def test_a_regression_model_is_refused(world):
    with pytest.raises(InputError, match="regression"):
        fitted(world, LinearRegression().fit(world.rows, world.rows["x0"]))


@pytest.mark.slow
def test_a_classifier_of_polars_frames_sees_only_rows_like_its_own():
    table = people(600).astype({"city": "category"})
    rows = pl.from_pandas(table).cast({"age": pl.Int16, "tax": pl.Float32, "state": pl.Enum(STATES)})
    before, schemas = rows.clone(), []

    def paid(frame):
        schemas.append(frame.schema)
        return ((frame["salary"].fill_null(0) - 60000) / 2000).to_numpy()

    guard = VictimGuard(Picket(steps=60).fit(rows), paid, detector="logistic")
    guard.fit(rows, pl.from_pandas(well_paid(table)))
    dirty = table.assign(salary=table["salary"] * 3, years=table["years"] + 40)[:50]
    findings = guard.inspect(pl.from_pandas(dirty))
    pd.testing.assert_frame_equal(guard.inspect(dirty), findings)
    assert (findings["prediction"] == 1).all() and guard.guard_.victims > 100
    assert all(schema == rows.schema for schema in schemas) and rows.equals(before)
