"""Did filtering help? A quick forest's held-out score with no filtering, with dropping and with repair."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from picket_tfx.core.errors import InputError
from picket_tfx.importance.features import Features
from picket_tfx.table.frames import as_frame
from picket_tfx.table.labels import Classes, check_classes, is_quantity, read_labels
from picket_tfx.table.spec import TableSpec

MIN_ROWS = 30
_MOST_ROWS = 6_000
_MOST_CLASSES = 50
_FOLDS = 3
_Z = 1.96


def filtering_effect(
    rows: pd.DataFrame,
    y: ArrayLike,
    removed: ArrayLike,
    repaired: pd.DataFrame | None = None,
    kinds: Mapping[str, str] | None = None,
    random_state: int | None = 0,
    *,
    spec: TableSpec | None = None,
) -> dict[str, Any]:
    """Score each treatment of the training rows on the same held-out rows, which are left as they arrived.

    Args:
        rows: the raw table, without the label. A sample of its labelled rows is used.
        y: classes, scored by accuracy, or numbers, scored by R².
        removed: per row, whether filtering takes it out.
        repaired: the repaired version of every row, or of the removed rows alone, in order. None skips repair.
        kinds: overrides the inferred kind of the columns it names.
        random_state: the seed.
        spec: the columns and what the label is, where they have been inferred already.

    Returns:
        JSON values: `metric`; `rows` held out and how many of them are `removed`; and `treatments`, a record each for
        "none", "drop" and "repair" with `name`, `score`, `margin`, `change` from "none", `change_margin`, and `verdict`
        ("better", "worse" or "no clear change"). A margin is half of a 95% interval over the held-out rows.
    """
    rows = as_frame(rows)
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
    treatments = {"none": (x, everything), "drop": (x, kept)}
    if repaired is not None:
        places = sample[~kept] if len(repaired) == len(rows) else (np.cumsum(gone) - 1)[sample[~kept]]
        mended = x.copy()
        if len(places):
            mended[~kept] = features.views(as_frame(repaired).iloc[places]).compact
        treatments["repair"] = (mended, everything)
    seed = int(rng.integers(2**31))
    earned = {name: _held_out(x, targets[sample], *used, kept, regression, seed) for name, used in treatments.items()}
    return {
        "metric": "r2" if regression else "accuracy",
        "rows": len(sample),
        "removed": int((~kept).sum()),
        "treatments": [_record(name, scores, earned["none"]) for name, scores in earned.items()],
    }


def _held_out(
    x: np.ndarray,
    y: np.ndarray,
    training_x: np.ndarray,
    used: np.ndarray,
    kept: np.ndarray,
    regression: bool,
    seed: int,
) -> np.ndarray:
    """Each row's term of the metric, from a forest fitted on the used rows of the other folds."""
    forest = (ExtraTreesRegressor if regression else ExtraTreesClassifier)(
        30, min_samples_leaf=3, max_features=int(2 * np.sqrt(x.shape[1])) - 1, random_state=seed
    )
    # Dealt in turn, so that every fold holds some kept rows however few they are.
    folds = np.argsort(np.argsort(kept, kind="stable")) % _FOLDS
    predicted = np.zeros_like(y)
    for fold in range(_FOLDS):
        train = used & (folds != fold)
        predicted[folds == fold] = forest.fit(training_x[train], y[train]).predict(x[folds == fold])
    if regression:
        return 1 - (predicted - y) ** 2 / max(y.var(), 1e-12)
    # The rarest classes share one negative code, and predicting that names no class.
    return ((predicted == y) & (y >= 0)).astype(float)


def _record(name: str, scores: np.ndarray, unfiltered: np.ndarray) -> dict[str, Any]:
    change = scores - unfiltered
    margin, change_margin = (float(_Z * terms.std(ddof=1) / np.sqrt(len(terms))) for terms in (scores, change))
    clear = abs(change.mean()) > change_margin
    return {
        "name": name,
        "score": float(scores.mean()),
        "margin": margin,
        "change": float(change.mean()),
        "change_margin": change_margin,
        "verdict": ("better" if change.mean() > 0 else "worse") if clear else "no clear change",
    }
