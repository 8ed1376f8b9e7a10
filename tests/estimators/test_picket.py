import json
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from benchmarks import attacks
from picket_tfx import InputError, Picket
from picket_tfx.guard.corruption import corrupt
from tests.tables import measurements, people, well_paid

KINDS = {name: "numeric" if name in ("age", "salary", "tax") else "categorical" for name in people(1)}


@pytest.fixture(scope="module")
def fitted():
    dirty, changed = corrupt(people(1500), KINDS, "random", 0.15, 9)
    return SimpleNamespace(picket=Picket().fit(dirty), dirty=dirty, changed=changed)


def test_corrupted_rows_and_their_cells_are_found_unprompted(fitted):
    truth, findings = fitted.changed.any(axis=1), fitted.picket.findings_
    assert roc_auc_score(truth, findings["score"]) > 0.97 and f1_score(truth, findings["flagged"]) > 0.9
    cells = fitted.picket.cell_scores(fitted.dirty)
    assert average_precision_score(fitted.changed.to_numpy().ravel(), cells.to_numpy().ravel()) > 0.7
    assert fitted.picket.inspect(people(1000, 1))["flagged"].mean() < 0.02


def test_a_wrong_cell_is_named_with_what_was_expected_and_repaired(fitted):
    row = people(100, 1).query("education == 'Doctorate'")[:1]
    (finding,) = fitted.picket.inspect(row.assign(years=3)).itertuples()
    assert (finding.column, finding.value, finding.suggestion) == ("years", "3", "16")
    assert finding.reason.startswith("years is 3; with education = Doctorate, expected 16")
    pd.testing.assert_frame_equal(fitted.picket.repair(row.assign(years=3)), row)


def test_a_score_depends_on_the_row_alone_in_any_form(fitted):
    rows, scores = fitted.dirty[:40], fitted.picket.findings_["score"][:40].to_numpy()
    inspect = fitted.picket.inspect
    np.testing.assert_allclose(inspect(pa.Table.from_pandas(rows))["score"], scores, atol=1e-4)
    np.testing.assert_allclose(inspect(rows.iloc[7].to_dict())["score"], scores[7], atol=1e-4)
    assert inspect(rows[:0]).empty and list(inspect(rows[:0])) == list(fitted.picket.findings_)


def test_it_has_scikit_learns_signs_and_one_seed_gives_one_result(fitted):
    picket, flagged = fitted.picket, fitted.picket.findings_["flagged"]
    assert ((picket.decision_function(fitted.dirty) < 0) == flagged).all()
    again = clone(picket)
    assert (again.fit_predict(fitted.dirty) == picket.predict(fitted.dirty)).all()
    pd.testing.assert_frame_equal(again.findings_, picket.findings_)


def test_a_saved_model_holds_no_pickle_and_gives_the_same_findings(fitted, tmp_path):
    fitted.picket.save(tmp_path / "model")
    assert sorted(path.name for path in (tmp_path / "model").iterdir()) == ["arrays.npz", "picket.json"]
    pd.testing.assert_frame_equal(Picket.load(tmp_path / "model").inspect(fitted.dirty), fitted.picket.findings_)

    newer, damaged = (shutil.copytree(tmp_path / "model", tmp_path / name) for name in ("newer", "damaged"))
    (newer / "picket.json").write_text(json.dumps({"format_version": 99}))
    (damaged / "arrays.npz").write_bytes(b"cut short")
    for folder, cause in ((newer, "format 99"), (damaged, "damaged"), (tmp_path, "holds no Picket model")):
        with pytest.raises(InputError, match=cause):
            Picket.load(folder)


def test_a_warm_start_keeps_what_was_learned_and_takes_new_columns_and_values(fitted):
    rows = people(1000, 2).replace({"Tampa": "Miami"}).assign(bonus=lambda frame: frame["age"] * 10)
    warm, cold = (Picket(steps=20).fit(rows, earlier=earlier) for earlier in (fitted.picket, None))
    assert not warm.kept_earlier_ and "bonus" in warm.columns_
    assert warm.fitted_.history[0]["loss"] < cold.fitted_.history[0]["loss"] - 3


@pytest.mark.parametrize("fault", ["pinned_default", "wrong_units", "swapped_columns", "typos"])
def test_faults_as_bugs_make_them_are_flagged(fault):
    dirty, changed = corrupt(people(1000, 3), KINDS, fault, 0.2, 4)
    assert f1_score(changed.any(axis=1), Picket().fit(dirty).findings_["flagged"]) > 0.8


def test_poison_has_a_reason_of_its_own_and_survives_saving(tmp_path):
    rows, labels, truth = attacks.clusters(people(1000), well_paid(people(1000)), 0.15, 9)
    picket = Picket().fit(rows, labels)
    picket.save(tmp_path)
    findings = Picket.load(tmp_path).inspect(rows)
    assert (
        findings["reason"][truth].str.contains("planted").mean() > 0.95 and findings["flagged"][~truth].mean() < 0.025
    )


def test_back_gradient_poison_is_filtered():
    frame = measurements(1500)
    labels = (frame["x0"] + np.random.default_rng(7).normal(size=1500) > 0).astype(int)
    rows, labels, truth = attacks.back_gradient(frame, labels, 0.15, 9)
    flagged = Picket().fit(rows, labels).findings_["flagged"]
    assert flagged[truth].mean() > 0.9 and flagged[~truth].mean() < 0.025


def test_a_rare_group_that_agrees_with_itself_ranks_high_and_is_kept():
    common, rare = measurements(1900), measurements(100, seed=1) + 6
    findings = Picket().fit(pd.concat([common, rare], ignore_index=True)).findings_
    assert roc_auc_score(findings.index >= 1900, findings["score"]) > 0.9
    assert findings["flagged"][1900:].mean() < 0.1 and findings["flagged"].mean() < 0.01


def long_tailed(rows, seed):
    """`people`, with a number that is mostly 0 and two categories with many rare values. Nothing predicts those."""
    rng = np.random.default_rng(seed)
    return people(rows, seed + 1)[["education", "years", "city", "age"]].assign(
        refund=np.where(rng.random(rows) < 0.08, rng.lognormal(4, 1.5, rows).round(2), 0),
        job=[f"job {number}" for number in rng.zipf(1.6, rows).clip(1, 40)],
        country=[f"country {number}" for number in rng.zipf(2.2, rows).clip(1, 40)],
    )


def test_uncommon_values_are_kept_and_a_broken_rule_among_them_is_flagged():
    rows, rng = long_tailed(4000, 11), np.random.default_rng(13)
    years = rows["years"].mask(rng.random(len(rows)) < 0.03, rng.permutation(rows["years"]))
    flagged, wrong = Picket().fit(rows.assign(years=years)).findings_["flagged"], years != rows["years"]
    assert flagged[wrong].mean() > 0.95 and flagged[~wrong].mean() < 0.02
    assert flagged[~wrong & (rows["refund"] > 0)].mean() < 0.1


@pytest.mark.slow
def test_rows_that_repeat_but_for_a_few_columns_are_not_memorised_at_the_cost_of_the_others():
    rng = np.random.default_rng(0)
    customers = pd.DataFrame(rng.integers(12, size=(300, 20))).add_prefix("answer ")
    orders = customers.loc[np.tile(customers.index, 10)].reset_index(drop=True)
    orders = orders.assign(price=rng.gamma(3, 9, len(orders)).round(2), weekday=rng.integers(7, size=len(orders)))
    assert Picket().fit(orders).findings_["flagged"].mean() < 0.01


@pytest.mark.slow
def test_a_wide_table_finds_a_cell_that_disagrees_with_its_partner():
    rng = np.random.default_rng(0)
    half = rng.normal(size=(800, 30))
    frame = pd.DataFrame(np.c_[half, half + rng.normal(0, 0.05, half.shape)].round(3))
    frame.iloc[:20, 3] = -np.sign(frame.iloc[:20, 3]) * rng.uniform(1, 2, 20).round(3)
    picket = Picket().fit(frame)
    assert roc_auc_score(frame.index < 20, picket.findings_["score"]) > 0.98
    assert picket.cell_scores(frame[:20]).idxmax(axis=1).isin(["3", "33"]).mean() > 0.8
    assert picket.findings_["flagged"][20:].mean() < 0.02


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{"streams": "schema"}, {"streams": "value"}, {"preset": "paper", "steps": 300}], ids=str
)
def test_each_stream_alone_and_the_papers_preset_learn(settings, tmp_path):
    dirty, changed = corrupt(measurements(400, 4), dict.fromkeys(measurements(1, 4), "numeric"), "random", 0.1, 0)
    picket = Picket(**settings).fit(dirty)
    assert roc_auc_score(changed.any(axis=1), picket.findings_["score"]) > 0.93
    picket.save(tmp_path)
    assert Picket.load(tmp_path).repair(dirty).notna().all(axis=None)


@pytest.mark.parametrize(
    ("settings", "rows", "cause"),
    [
        ({}, people(5), "at least 10 rows"),
        ({}, pd.DataFrame({"id": range(50)}), "no usable column"),
        ({}, pd.DataFrame(np.zeros((10, 5001))), "limit is 5,000"),
        ({}, people(20).assign(note=["x" * 1_000_001] + ["y"] * 19), "limit is 1,000,000"),
        ({}, people(20).assign(visits=[[1] * 100_001] + [[2]] * 19), "limit is 100,000"),
        ({"exclude": ["agee"]}, people(20), "agee"),
        ({"share": 0.1, "high": 1}, people(20), "not both"),
    ],
)
def test_bad_input_is_refused_by_its_cause(settings, rows, cause):
    with pytest.raises(InputError, match=cause):
        Picket(**settings).fit(rows)
