"""From Picket's findings on training rows to their summary: what `picket audit` and TrainingFilter both do."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from picket_tfx.checks.rows import group_losses, row_anomalies
from picket_tfx.core import progress
from picket_tfx.core.errors import InputError
from picket_tfx.estimators.picket import Picket
from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.importance.filtering_effect import filtering_effect
from picket_tfx.report.digest import Digest
from picket_tfx.report.summary import Summary, summarize

_LOGGER = logging.getLogger(__name__)


def with_unreadable(findings: pd.DataFrame, problems: Mapping[int, Mapping[str, str]], score: float) -> pd.DataFrame:
    """The findings of every row, in order. `problems` gives each unreadable row its `reason`, and any other text."""
    if not problems:
        return findings
    texts = pd.DataFrame.from_dict(dict(problems), orient="index").reindex(columns=findings.columns, fill_value="")
    unreadable = texts.assign(score=score, flagged=True, kind="unreadable")
    return pd.concat([findings, unreadable] if len(findings) else [unreadable]).sort_index()


def review(
    digest: Digest,
    picket: Picket,
    *,
    class_label: str | None,
    sensitive: Sequence[str],
    anomalies: Iterable[Anomaly],
    **sections: Any,
) -> Summary:
    """The summary of a table's findings, with the anomalies of the check "rows" before the given ones."""
    sample = digest.sample
    found = row_anomalies(*sample, label=class_label, sensitive=sensitive)
    model = {"columns": picket.columns_, "left_out": picket.left_out_, "dependencies": picket.dependencies_}
    return summarize(
        digest,
        anomalies=[*found, *anomalies],
        groups=group_losses(sample.rows, sample.findings["flagged"], sample.weights, watched=sensitive),
        **{"cutoff": picket.cutoff_, **model, **sections},
    )


def effect_of_filtering(
    picket: Picket, rows: pd.DataFrame, labels: pd.Series, flagged: pd.Series, seed: int
) -> dict[str, Any] | None:
    """What dropping or repairing the flagged rows does to a quick model; None where that cannot be measured."""
    if not flagged.any():
        return None
    progress.report("Measuring whether filtering helps")
    rows, gone = rows[list(picket.columns_)], flagged.to_numpy()
    try:
        return filtering_effect(rows, labels, gone, picket.repair(rows[gone]), picket.columns_, seed)
    except InputError as error:
        _LOGGER.warning("the effect of filtering was not measured. %s", error)
        return None
