"""Did filtering help? A quick forest's held-out score with no filtering, with dropping and with repair."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from picket_tfx.core.errors import InputError
from picket_tfx.importance.effect_records import EffectSection, EffectVerdict, Treatment, TreatmentName
from picket_tfx.importance.features import Features
from picket_tfx.table.frames import Rows, as_frame
from picket_tfx.table.labels import Classes, check_classes, is_quantity, read_labels
from picket_tfx.table.spec import TableSpec

MIN_ROWS = 30
_MOST_ROWS = 6_000
_MOST_CLASSES = 50
_FOLDS = 3
_TREES = 30  # Few, since the margins come from the held-out rows and the answer must be quick.
_Z = 1.96  # Standard errors in half of a 95% interval.
_LEAST_VARIANCE = 1e-12  # Keeps R² finite for a constant label.


class _TrainingSet(NamedTuple):
    """The features of every sampled row after one treatment, and which rows are trained on."""

    x: np.ndarray
    used: np.ndarray


def filtering_effect(
    rows: Rows,
    y: ArrayLike,
    removed: ArrayLike,
    repaired: Rows | None = None,
    kinds: Mapping[str, str] | None = None,
    random_state: int | None = 0,
    *,
    spec: TableSpec | None = None,
) -> EffectSection:
    """Score each treatment of the training rows on the same held-out rows, which are left as they arrived.

    Args:
        rows: the raw table, without the label. A sample of its labelled rows is used.
        y: classes, scored by accuracy, or numbers, scored by R².
        removed: per row, whether filtering takes it out.
        repaired: the repaired version of every row, or of the removed rows alone, in order. None skips repair.
        kinds: overrides the inferred kind of the columns it names.
        random_state: the seed.
        spec: the columns and what the label is, where they have been inferred already.
    """
    rows = as_frame(rows)
    repaired = None if repaired is None else as_frame(repaired)
    labels, gone = read_labels(y, rows), np.asarray(removed, bool)
    if gone.shape != (len(rows),):
        raise InputError(f"Expected `removed` for each of {len(rows):,} rows; received shape {gone.shape}.")
    if repaired is not None and len(repaired) not in (len(rows), gone.sum()):
        raise InputError(f"Expected {len(rows):,} or {gone.sum():,} repaired rows; received {len(repaired):,}.")
    regression = not spec.has_classes if spec and spec.label else is_quantity(y)
    if regression:
        targets = pd.to_numeric(labels, errors="coerce").to_numpy(float)
        usable = np.isfinite(targets)
    else:
        check_classes(labels.astype("category"))
        targets = Classes.of(labels, limit=_MOST_CLASSES).codes(labels)
        usable = labels.notna().to_numpy()
    rng = np.random.default_rng(random_state)
    sample = rng.permutation(np.flatnonzero(usable))[:_MOST_ROWS]
    kept = ~gone[sample]
    if kept.sum() < MIN_ROWS:
        raise InputError(f"Measuring filtering needs {MIN_ROWS} kept rows with a label; received {kept.sum()}.")

    features = Features(rows.iloc[sample], (spec or TableSpec.infer(rows)).assign(kinds=kinds))
    x, everything = features.views(rows.iloc[sample]).compact, np.ones(len(sample), bool)
    treatments: dict[TreatmentName, _TrainingSet] = {"none": _TrainingSet(x, everything), "drop": _TrainingSet(x, kept)}
    if repaired is not None:
        places = sample[~kept] if len(repaired) == len(rows) else (np.cumsum(gone) - 1)[sample[~kept]]
        mended = x.copy()
        if len(places):
            mended[~kept] = features.views(repaired.iloc[places]).compact
        treatments["repair"] = _TrainingSet(mended, everything)
    seed = int(rng.integers(2**31))
    # Dealt in turn, so that every fold holds some kept rows however few they are.
    folds = np.argsort(np.argsort(kept, kind="stable")) % _FOLDS
    scores = {
        name: _held_out_scores(x, targets[sample], training, folds, regression, seed)
        for name, training in treatments.items()
    }
    return {
        "metric": "r2" if regression else "accuracy",
        "rows": len(sample),
        "removed": int((~kept).sum()),
        "treatments": [_treatment(name, own, scores["none"]) for name, own in scores.items()],
    }


def _held_out_scores(
    x: np.ndarray, y: np.ndarray, training: _TrainingSet, folds: np.ndarray, regression: bool, seed: int
) -> np.ndarray:
    """Each row's term of the metric, from a forest fitted on the other folds. Their mean is the metric.

    For R² a term is 1 - (predicted - y)^2 / var(y); for accuracy, whether the prediction is right.
    """
    forest = (ExtraTreesRegressor if regression else ExtraTreesClassifier)(
        _TREES, min_samples_leaf=3, max_features=int(2 * np.sqrt(x.shape[1])) - 1, random_state=seed
    )
    predicted = np.zeros_like(y)
    for fold in range(_FOLDS):
        train = training.used & (folds != fold)
        predicted[folds == fold] = forest.fit(training.x[train], y[train]).predict(x[folds == fold])
    if regression:
        return 1 - (predicted - y) ** 2 / max(y.var(), _LEAST_VARIANCE)
    # The rarest classes share one negative code, and predicting that names no class.
    return ((predicted == y) & (y >= 0)).astype(float)


def _treatment(name: TreatmentName, scores: np.ndarray, unfiltered: np.ndarray) -> Treatment:
    changes = scores - unfiltered
    return Treatment(
        name=name,
        score=float(scores.mean()),
        margin=_margin(scores),
        change=float(changes.mean()),
        change_margin=_margin(changes),
        verdict=_verdict(changes),
    )


def _margin(terms: np.ndarray) -> float:
    return float(_Z * terms.std(ddof=1) / np.sqrt(len(terms)))


def _verdict(changes: np.ndarray) -> EffectVerdict:
    if abs(changes.mean()) <= _margin(changes):
        return "no clear change"
    return "better" if changes.mean() > 0 else "worse"
