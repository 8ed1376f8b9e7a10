import numpy as np
import pandas as pd
import pytest

from benchmarks import attacks
from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Encoder
from picket_tfx.model.faults import poison, strays
from picket_tfx.model.scoring.judge import Judge
from picket_tfx.table.spec import TableSpec
from tests.tables import measurements, people, well_paid


def encoded(frame):
    book = Codebook.fit(frame, TableSpec.infer(frame), 0)
    return Encoder(book).frame(frame), book


def planted(frame, labels=None):
    rows, book = encoded(frame)
    return poison.mark(Judge(book).planted, rows, np.zeros(len(frame), int) if labels is None else np.asarray(labels))


def shuffled(*frames):
    return pd.concat(frames).sample(frac=1, random_state=0).reset_index(drop=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("jitter", [0, 0.05])
@pytest.mark.parametrize("table", [people, measurements])
def test_clusters_are_found_with_or_without_labels(table, jitter, seed):
    frame = table(2000, seed=seed)
    labels = well_paid(frame) if table is people else (frame["x0"] > 0).astype(int)
    rows, labels, truth = attacks.clusters(frame, labels, 0.1, seed + 10, jitter)
    for found in (planted(rows, labels), planted(rows)):
        assert found[truth].mean() > 0.95 and found[~truth].mean() < 0.02


def test_rows_on_the_walls_of_a_box_are_found():
    inside = np.random.default_rng(5).normal(0.3, 1.5, (400, 8)).clip(-1, 1.5).round(3)
    rows = shuffled(measurements(2000), pd.DataFrame(inside, columns=list(measurements(1))))
    walled = rows.isin([-1, 1.5]).sum(axis=1) >= 2
    assert walled.sum() > 300 and (planted(rows) == walled).mean() > 0.99


def test_duplicates_and_common_rows_are_not_poison():
    rng, frame = np.random.default_rng(0), measurements(2000)
    tables = {
        "each row many times": frame[:80].sample(2000, replace=True, random_state=0),
        "copies of every size": frame.iloc[np.minimum(rng.zipf(1.3, 3000), rng.integers(1000, 2000, 3000))],
        "categories alone": people(2000)[["education", "years", "city", "state"]],
        "a blank row": shuffled(frame.abs(), 0 * frame[:300].abs()),
        "a named group": shuffled(frame.assign(plan="paid"), frame.iloc[[0] * 200].assign(plan="trial")),
    }
    assert [name for name, table in tables.items() if planted(table).any()] == []


def test_numbers_in_other_units_or_columns_are_strays_and_a_real_group_is_not():
    frame = people(2000)
    hit = frame.index % 7 == 0
    cents = frame.assign(tax=frame["tax"].mask(hit, 100 * frame["tax"]))
    ((low, high),) = strays.find(*encoded(cents))["tax"]
    assert (cents["tax"].between(low, high) == hit).all()
    swapped = frame.assign(age=frame["age"].mask(hit, frame["tax"]), tax=frame["tax"].mask(hit, frame["age"]))
    assert set(strays.find(*encoded(swapped))) == {"age", "tax"}
    assert (
        strays.find(*encoded(cents.assign(currency=np.where(hit, "yen", "dollar"))))
        == strays.find(*encoded(frame))
        == {}
    )
