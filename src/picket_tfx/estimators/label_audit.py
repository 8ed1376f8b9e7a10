"""LabelAudit: rows whose label is probably wrong."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from picket_tfx.core import limits
from picket_tfx.core.errors import InputError
from picket_tfx.core.text import listed
from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.importance.features import Features
from picket_tfx.labels.confident_learning import LabelNoise, Verdicts
from picket_tfx.labels.ensemble import FOLDS, Ensemble
from picket_tfx.labels.label_findings import label_anomalies, label_findings, tally
from picket_tfx.labels.margin import area_under_margin
from picket_tfx.table import cells
from picket_tfx.table.frames import Rows, as_arrow, plain_frame
from picket_tfx.table.labels import Classes, check_classes, read_labels
from picket_tfx.table.spec import TableSpec

METHODS = ("confident_learning", "margin")
DEFAULT_MAX_ROWS = 30_000
_MOST_CLASSES = 1_000
_MOST_FITTED_CELLS = 2_000_000
_LEAST_FITTED_ROWS = 2_000  # However wide the table.
_CHUNK_ROWS = 10_000


def rows_to_fit(max_rows: int, columns: int) -> int:
    """`max_rows`, or fewer in a very wide table."""
    return min(max_rows, max(_LEAST_FITTED_ROWS, _MOST_FITTED_CELLS // max(1, columns)))


class LabelAudit(BaseEstimator):
    """Finds wrong class labels in a raw table, and suggests the right ones.

    Args:
        method: "confident_learning", on out-of-fold probabilities, or "margin", the area under the margin.
        kinds: overrides the inferred kind of the columns it names.
        exclude: columns to ignore.
        max_rows: confident learning fits on a sample of at most this many rows, and fewer in a very wide table.
            Every row is scored.
        random_state: the seed.

    Attributes:
        findings_: on the rows' index: `score` (log-odds against the label; 0 where it was not checked), `flagged`,
            `chance` that the label is wrong, `suggested` (the label itself unless flagged), `reason`, and `kind`:
            "wrong", "missing", "rare" (its class has too few rows to check) or "".
        wrong_labels_: the estimated number of wrong labels, the sum of `chance`.
        classes_: the classes that were checked, commonest first.
        confident_joint_: fitted rows, counted by given label (index) and confidently predicted class (columns).
    """

    def __init__(
        self,
        method: Literal["confident_learning", "margin"] = "confident_learning",
        *,
        kinds: Mapping[str, str] | None = None,
        exclude: Collection[str] = (),
        max_rows: int = DEFAULT_MAX_ROWS,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.kinds = kinds
        self.exclude = exclude
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: Rows, y: ArrayLike, probabilities: Rows | None = None, *, spec: TableSpec | None = None) -> Self:
        """Audit the labels `y` of the rows `X`, matched by position. A column named as `y` is ignored.

        `probabilities` replaces the built-in models with your own out-of-fold ones: a frame with a column per class,
        or an array (rows, classes) in sorted class order, as `cross_val_predict` gives. `spec` describes the columns,
        where the rows are a sample of a table that has been described already.
        """
        rows = plain_frame(X)
        labels = read_labels(y, rows)
        self._check(labels, probabilities)
        # A sample cannot overrule what was decided from its whole table.
        check_classes(labels.astype("category") if spec and spec.has_classes else y)
        rng = check_random_state(self.random_state)
        seed = rng.randint(2**31 - 1)
        fitted = np.flatnonzero(labels.notna())
        if self.method == "confident_learning" and probabilities is None:
            fitted = np.sort(rng.permutation(fitted)[: rows_to_fit(self.max_rows, rows.shape[1])])
        self._classes = Classes.of(labels.iloc[fitted], FOLDS if probabilities is None else 1, _MOST_CLASSES)
        self._ensemble: Ensemble | None = None
        self._noise: LabelNoise | None = None
        codes = self._codes(labels)
        fitted = fitted[codes[fitted] >= 0]
        verdicts = Verdicts.blank(len(rows))
        if len(fitted):
            if probabilities is not None:
                found = self._learn_noise(self._own(probabilities, labels)[fitted], codes[fitted])
            else:
                label = labels.name if labels.name in rows else None
                spec = (spec or TableSpec.infer(rows)).assign(label=label, exclude=self.exclude, kinds=self.kinds)
                found = self._fit_models(rows.iloc[fitted], codes[fitted], spec, seed)
            verdicts.fill(fitted, found)
            self._judge(rows, codes, np.setdiff1d(np.flatnonzero(codes >= 0), fitted), verdicts)
        names = self._classes.names if self._noise else self._classes.names[:0]
        self.classes_ = names.to_numpy()
        self.confident_joint_ = pd.DataFrame(self._noise.joint if self._noise else None, names, names)
        self.findings_ = label_findings(labels, codes, self._classes, verdicts)
        self.wrong_labels_ = round(verdicts.chance.sum())
        self._label = "" if labels.name is None else str(labels.name)
        return self

    def inspect(self, X: Rows, y: ArrayLike) -> pd.DataFrame:
        """The findings for other rows. For the fitted rows, which the models remember, see `findings_`."""
        check_is_fitted(self)
        if self._noise and not self._ensemble:
            raise InputError("inspect needs the built-in confident learning; this audit used margins or probabilities.")
        rows = plain_frame(X)
        labels = read_labels(y, rows)
        codes, verdicts = self._codes(labels), Verdicts.blank(len(rows))
        self._judge(rows, codes, np.flatnonzero(codes >= 0), verdicts)
        return label_findings(labels, codes, self._classes, verdicts)

    def anomalies(self) -> list[Anomaly]:
        """Warnings about wrong, missing and unchecked labels, with the check "labels"."""
        check_is_fitted(self)
        return label_anomalies(tally(self.findings_), self._label)

    def _check(self, labels: pd.Series, probabilities: Rows | None) -> None:
        if self.method not in METHODS:
            raise InputError(f"method must be one of {', '.join(METHODS)}; received {self.method!r}.")
        if self.method == "margin" and probabilities is not None:
            raise InputError("probabilities are for confident learning; received method='margin'.")
        if self.max_rows < limits.MIN_ROWS:
            raise InputError(f"max_rows must be at least {limits.MIN_ROWS}; received {self.max_rows}.")
        if labels.count() < limits.MIN_ROWS:
            raise InputError(f"A label audit needs {limits.MIN_ROWS} labelled rows; received {labels.count()}.")

    def _codes(self, labels: pd.Series) -> np.ndarray:
        """Negative where a label cannot be checked. One class alone has nothing to be told from."""
        return self._classes.codes(labels) if len(self._classes) > 1 else np.full(len(labels), -1)

    def _own(self, probabilities: Rows, labels: pd.Series) -> np.ndarray:
        """The user's probabilities, in the order of the class codes."""
        table, names = plain_frame(probabilities), labels.dropna().unique()
        if isinstance(probabilities, pd.DataFrame):
            table.columns = probabilities.columns
        elif as_arrow(probabilities) is not None:  # Whose column names can only be text.
            table = table.rename(columns={cells.as_text(name): name for name in names})
        elif table.shape[1] == len(names):
            table.columns = sorted(names)
        else:
            table.columns = [None] * table.shape[1]
        if not set(names) <= set(table.columns):
            raise InputError(f"probabilities need a column for each of {listed(names)}; received {table.shape}.")
        if len(table) != len(labels):
            raise InputError(f"Expected probabilities for {len(labels):,} rows; received {len(table):,}.")
        chances = table[list(self._classes.names)].to_numpy(float)
        given = chances[labels.notna()]
        if (bad := given[~((given >= 0) & (given <= 1))]).size:
            raise InputError(f"probabilities must lie between 0 and 1; received {bad[0]}.")
        return chances

    def _fit_models(self, rows: pd.DataFrame, codes: np.ndarray, spec: TableSpec, seed: int) -> Verdicts:
        """Fit the built-in models, and judge the rows that they are fitted on."""
        self._features = Features(rows, spec)
        views = self._features.views(rows)
        if self.method == "margin":
            margins = area_under_margin(views.dense, codes, seed)
            return replace(self._learn_noise(margins.probabilities, codes), score=-margins.areas)
        self._ensemble = Ensemble()
        return self._learn_noise(self._ensemble.fit_predict(views, codes, seed), codes)

    def _learn_noise(self, probabilities: np.ndarray, codes: np.ndarray) -> Verdicts:
        self._noise = LabelNoise(probabilities, codes)
        return self._noise.judge(probabilities, codes)

    def _judge(self, rows: pd.DataFrame, codes: np.ndarray, places: np.ndarray, verdicts: Verdicts) -> None:
        """Fill in the verdicts of rows that were not fitted on."""
        if not (self._ensemble and self._noise):
            return
        for start in range(0, len(places), _CHUNK_ROWS):
            chunk = places[start : start + _CHUNK_ROWS]
            chances = self._ensemble.predict(self._features.views(rows.iloc[chunk]))
            verdicts.fill(chunk, self._noise.judge(chances, codes[chunk]))
