"""The check of labels: fitted on a sample, and then asked about every batch."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from picket_tfx.core.errors import InputError
from picket_tfx.estimators.label_audit import LabelAudit
from picket_tfx.table.batch import Batch
from picket_tfx.table.labels import class_names
from picket_tfx.table.spec import TableSpec

_FINDINGS = ["score", "flagged", "suggested", "kind"]


class Doubt(NamedTuple):
    """A label that is probably wrong: the log-odds against it, and the class suggested in its place."""

    score: float
    suggested: str


class LabelCheck:
    """Fitted on the readable rows of `sample`.

    Args:
        identities: a number for each of those rows, by which it is known again in a later batch.

    Raises:
        InputError: these labels cannot be checked.
    """

    def __init__(self, sample: pd.DataFrame, identities: np.ndarray, spec: TableSpec, seed: int) -> None:
        if not spec.has_classes:
            raise InputError(f"Labels must be classes; {spec.label} is continuous.")
        self._label = spec.label
        self._audit = LabelAudit(max_rows=max(len(sample), LabelAudit().max_rows), random_state=seed)
        self._audit.fit(sample, self.classes(sample).astype("category"), spec=spec)
        # The models remember these rows, so theirs are the out-of-fold findings.
        fitted = self._audit.findings_[_FINDINGS].set_axis(identities)
        self._fitted = fitted[~fitted.index.duplicated()]

    def classes(self, frame: pd.DataFrame) -> pd.Series:
        """As text, so that a class is the same in a batch with gaps, whose integers are floats."""
        return pd.Series(class_names(frame[self._label], len(frame)), frame.index, object, self._label)

    def judge(self, batch: Batch, identities: np.ndarray) -> pd.DataFrame:
        """`score`, `flagged`, `suggested` and `kind` for each row, as in `LabelAudit.findings_`."""
        places = self._fitted.index.get_indexer(identities)
        fitted, new = places >= 0, batch.frame[(places < 0) & batch.readable]
        parts = [
            self._fitted.iloc[places[fitted]].set_axis(batch.frame.index[fitted]),
            self._audit.inspect(new, self.classes(new))[_FINDINGS],
            pd.DataFrame({"score": 0.0, "flagged": False, "suggested": "", "kind": ""}, list(batch.problems)),
        ]
        scores = pd.concat([part.astype({"suggested": object}) for part in parts if len(part)]).sort_index()
        return scores.assign(suggested=scores["suggested"].where(scores["suggested"].notna(), ""))
