"""Picket, the estimator that finds corrupted and poisoned rows."""

import dataclasses
import os
from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted

from picket_tfx.core import limits, progress
from picket_tfx.core.errors import InputError
from picket_tfx.findings.cutoff import Cutoff, check_cutoff
from picket_tfx.model import storage
from picket_tfx.model.inspection import Inspection
from picket_tfx.model.model import PicketModel, draw_sample
from picket_tfx.model.settings import Settings
from picket_tfx.model.training import devices
from picket_tfx.model.training.trained import Sample
from picket_tfx.report import page
from picket_tfx.report.digest import Digest
from picket_tfx.report.summary import summarize
from picket_tfx.table.frames import Positional, Rows, plain_frame
from picket_tfx.table.labels import as_labels, class_names, is_quantity
from picket_tfx.table.spec import TableSpec, check_kinds


class Picket(OutlierMixin, BaseEstimator):
    """Learn how a table's columns predict each other, and flag the rows that do not fit.

    Rows are a frame of pandas, polars or Arrow, an array, or one row as a dict. A row's score depends on that
    row and the fitted model alone.

    Args:
        kinds: "numeric", "categorical", "text" or "timestamp" by column name, where inference gets it wrong.
        exclude: columns that the model must not read.
        share: flag this share of the fitted rows, instead of finding the share.
        low, high: flag scores below `low` or above `high`, instead of above 0.
        preset: "paper" is the paper's own network and training, which is hundreds of times slower.
        streams: "schema" or "value" switches the other attention stream off.
        steps: training steps; by default they follow the size of the table.
        sample_rows: the most rows to learn from. Every row is scored.
        batch_size: rows a step on each replica; by default it suits the device.
        device: "auto", "cpu", "gpu", "mirrored", "workers" or "tpu". One that is not there is an error.
        random_state: one seed, one result.

    Attributes:
        findings_: on the fitted rows' index, the table that `inspect` describes.
        baseline_: score, flagged and column of the holdout, which training never saw; what drift is measured from.
        columns_: the kind of each modelled column.
        left_out_: why each other column was left out.
        cutoff_: the `low` and `high` thresholds in force.
        dependencies_: each column's strongest predictors, as `column`, `predictor` and `strength`.
    """

    def __init__(
        self,
        *,
        kinds: Mapping[str, str] | None = None,
        exclude: Collection[str] = (),
        share: float | None = None,
        low: float | None = None,
        high: float | None = None,
        preset: str = "default",
        streams: str = "both",
        steps: int | None = None,
        sample_rows: int = Settings.sample_rows,
        batch_size: int | None = None,
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.kinds = kinds
        self.exclude = exclude
        self.share = share
        self.low = low
        self.high = high
        self.preset = preset
        self.streams = streams
        self.steps = steps
        self.sample_rows = sample_rows
        self.batch_size = batch_size
        self.device = device
        self.random_state = random_state

    def fit(self, X: Rows, y: Any = None, earlier: "Picket | None" = None) -> Self:
        """Learn from `X`, of which fewer than half the rows may be corrupted, and score all of it.

        Args:
            y: labels. The network never reads them; they help to tell poison from common rows. If `y` is a Series
                named after a column of `X`, that column is left out.
            earlier: a model of earlier rows to start from. If it flags most of `X`, it is kept as it is and
                `kept_earlier_` is set, so that a corrupt batch is not learned as normal.
        """
        frame = plain_frame(X)
        if y is not None and len(y) != len(frame):
            raise InputError(f"There are {len(y):,} labels for {len(frame):,} rows.")
        labels = None if y is None else as_labels(y if np.ndim(y) == 1 or hasattr(y, "name") else np.ravel(y))
        exclude = [self.exclude] if isinstance(self.exclude, str) else self.exclude
        label = labels.name if labels is not None and labels.name in frame else None
        spec = TableSpec.infer(frame).assign(label=label, exclude=exclude, kinds=self.kinds)
        classes = None if labels is None or is_quantity(labels) else labels
        held = self._learn(frame, spec, classes, earlier)

        progress.report("Scoring rows")
        inspection = Inspection.of(self.fitted_, Cutoff(), frame)
        self.cutoff_ = Cutoff.choose(inspection.scores, self.share, self.low, self.high)
        self.findings_ = dataclasses.replace(inspection, cutoff=self.cutoff_).findings
        self._set_baseline(self.findings_.iloc[held], earlier)
        self._digest: Digest | None = Digest.of(frame, self.findings_)
        return self

    def learn(self, table: Positional, spec: TableSpec, earlier: "Picket | None" = None) -> Self:
        """`fit` for a table that is described already and is scored elsewhere, in batches. There is no `findings_`."""
        held = self._learn(table, spec, None, earlier)
        self.cutoff_, self._digest = Cutoff(), None
        self._set_baseline(self.inspect(table.take(held)), earlier)
        return self

    def _learn(
        self, table: Positional, spec: TableSpec, classes: pd.Series | None, earlier: "Picket | None"
    ) -> np.ndarray:
        """Fit the model to a sample of `table`, and return the positions of the rows held out."""
        seed = int(np.random.default_rng().integers(1 << 31)) if self.random_state is None else self.random_state
        settings = Settings(self.preset, self.streams, seed, self.steps, self.sample_rows, self.batch_size)
        check_cutoff(self.share, self.low, self.high)
        hardware = devices.choose(self.device)
        if len(table) < limits.MIN_ROWS:
            raise InputError(f"Picket needs at least {limits.MIN_ROWS} rows; the table has {len(table)}.")
        learned, held = draw_sample(len(table), settings)
        rows = table.take(learned)
        self.kept_earlier_ = earlier is not None and earlier.fitted_.flags_most_of(rows)
        if earlier is not None and self.kept_earlier_:
            self.fitted_: PicketModel = earlier.fitted_
            return held
        given = classes.take(learned) if classes is not None else rows[spec.label] if spec.has_classes else None
        sample = Sample(rows, pd.factorize(class_names(given, len(rows)))[0], spec.require_features())
        self.fitted_ = PicketModel.fit(sample, settings, hardware, earlier.fitted_ if earlier else None)
        return held

    def _set_baseline(self, held_out: pd.DataFrame, earlier: "Picket | None") -> None:
        own = held_out[["score", "flagged", "column"]].reset_index(drop=True)
        self.baseline_: pd.DataFrame = earlier.baseline_ if earlier is not None and self.kept_earlier_ else own

    def examine(self, rows: Rows) -> Inspection:
        """Score `rows` once, for when more than one of `findings`, `cell_scores` and `repaired` is wanted."""
        check_is_fitted(self)
        return Inspection.of(self.fitted_, self.cutoff_, rows)

    def inspect(self, rows: Rows) -> pd.DataFrame:
        """A line for each row, on its index.

        `score` is higher for a worse row; `flagged`; `reason`; the `column` most to blame, its `value` and a
        `suggestion`; and `kind`: "corrupt", "poison", "rare" (remote but consistent, and not flagged) or "".
        """
        return self.examine(rows).findings

    def cell_scores(self, rows: Rows) -> pd.DataFrame:
        """Rows by modelled columns: the chance that the cell is wrong."""
        return self.examine(rows).cell_scores

    def repair(self, rows: Rows) -> Rows:
        """A copy of `rows` with each blamed cell of a flagged row replaced by the value that the model expects.

        It is of the same library as `rows`, with the same names and types. An array and a dict give a DataFrame.
        """
        return self.examine(rows).repaired

    def score_samples(self, X: Rows) -> np.ndarray:
        """The negated score: in scikit-learn, lower is more abnormal."""
        return -self.examine(X).scores

    def decision_function(self, X: Rows) -> np.ndarray:
        """Negative for flagged rows."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Rows) -> np.ndarray:
        """-1 for flagged rows and 1 for the rest."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: Rows, y: Any = None, **kwargs: Any) -> np.ndarray:
        return np.where(self.fit(X, y, **kwargs).findings_["flagged"], -1, 1)

    @property
    def offset_(self) -> float:
        return -self.cutoff_.high

    @property
    def columns_(self) -> dict[str, str]:
        return {name: kind.value for name, kind in self.fitted_.spec.kinds.items()}

    @property
    def left_out_(self) -> dict[str, str]:
        return self.fitted_.spec.left_out

    @property
    def dependencies_(self) -> pd.DataFrame:
        return self.fitted_.dependencies

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model to `folder`, which may be on any file system of TensorFlow's. `findings_` is not kept."""
        check_is_fitted(self)
        parameters = self.get_params() | {
            "kinds": self.kinds and check_kinds(self.kinds),
            "exclude": list(self.left_out_),
        }
        extras = {
            "parameters": parameters,
            "cutoff": dataclasses.asdict(self.cutoff_),
            "kept_earlier": self.kept_earlier_,
            "baseline": self.baseline_.to_dict("list"),
        }
        storage.save(self.fitted_, extras, folder)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        fitted, extras = storage.load(folder)
        picket = cls(**extras["parameters"])
        picket.fitted_, picket.cutoff_, picket._digest = fitted, Cutoff(**extras["cutoff"]), None
        picket.kept_earlier_, picket.baseline_ = extras["kept_earlier"], pd.DataFrame(extras["baseline"])
        return picket

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        """In a notebook, a fitted Picket shows its report."""
        if (digest := getattr(self, "_digest", None)) is None:
            return super()._repr_mimebundle_(**kwargs)
        summary = summarize(
            digest, cutoff=self.cutoff_, columns=self.columns_, left_out=self.left_out_, dependencies=self.dependencies_
        )
        return {"text/plain": repr(self), "text/html": page.render_inline(summary)}

    def _repr_html_(self) -> str:
        return self._repr_mimebundle_().get("text/html", "")
