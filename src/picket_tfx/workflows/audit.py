"""`picket audit`: the training-time check, in process and without TFX."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from picket_tfx.core import progress
from picket_tfx.core.errors import InputError
from picket_tfx.formats.output_folder import check_output, write_output
from picket_tfx.formats.tables import Table
from picket_tfx.report.digest import Digest
from picket_tfx.report.summary import Summary, extend, summarize, summarize_labels
from picket_tfx.workflows.request import Request, open_table

if TYPE_CHECKING:
    from picket_tfx.estimators.picket import Picket

LOGGER = logging.getLogger(__name__)


def audit(request: Request) -> Summary:
    """Score every row of the table, write the results to `request.output`, and return their summary."""
    check_output(request.output, request.table)
    table, request = open_table(request)

    # Imported only now, so that bad input is refused without waiting for TensorFlow and scikit-learn.
    progress.report("Loading TensorFlow")
    from picket_tfx.checks.rows import group_losses, row_anomalies
    from picket_tfx.estimators.picket import Picket
    from picket_tfx.importance.labels import is_continuous

    readable = table.frame.drop(index=list(table.problems))
    rows = readable.drop(columns=request.unmodelled)
    labels = None if request.label is None else readable[request.label]
    class_label = None if labels is None or is_continuous(labels) else request.label
    picket = Picket(
        random_state=request.seed,
        kinds={name: kind for name, kind in request.kinds.items() if name in rows},
        share=request.share,
        low=request.low,
        high=request.high,
    ).fit(rows, labels)

    progress.report("Looking for what flagged rows share")
    findings = _with_unreadable(picket.findings_, table)
    ids = np.arange(len(table)) if request.key is None else table.text(request.key)
    shown = table.frame.drop(columns=[] if request.key is None else [request.key])
    digest = Digest.of(shown, findings, _cell_scores(picket, rows, len(table)), ids)
    sample = digest.sample
    sensitive = [name for name in request.sensitive if name != request.key]
    summary = summarize(
        digest,
        title=Path(table.path).name,
        anomalies=row_anomalies(*sample, label=class_label, sensitive=sensitive),
        groups=group_losses(sample.rows, sample.findings["flagged"], sample.weights, watched=sensitive),
        cutoff=picket.cutoff_,
        columns=picket.columns_,
        left_out=picket.left_out_ | _roles(request),
        dependencies=picket.dependencies_,
    )
    if labels is not None:
        features = rows[list(picket.columns_)]
        if class_label is not None:
            summary = extend(summary, **_label_sections(features, labels, ids[rows.index], picket, request.seed))
        summary = extend(summary, filtering_effect=_filtering_effect(rows, labels, picket, request.seed))
    return write_output(request.output, table, findings, summary, request.key)


def _with_unreadable(findings: pd.DataFrame, table: Table) -> pd.DataFrame:
    """The findings of every row: those that could not be read are flagged, and score above all others."""
    if not table.problems:
        return findings
    reasons = pd.Series({row: f"{problem}." for row, problem in table.problems.items()})
    fixed = {"score": max(findings["score"].max(), 0) + 1, "flagged": True, "kind": "unreadable"}
    unreadable = pd.DataFrame(dict.fromkeys(findings.columns, "") | fixed | {"reason": reasons})
    return pd.concat([findings, unreadable]).sort_index()


def _cell_scores(picket: "Picket", rows: pd.DataFrame, size: int) -> pd.DataFrame:
    """Cell scores for the flagged rows, the only ones whose cells the report highlights."""
    flagged = picket.cell_scores(rows[picket.findings_["flagged"]])
    return flagged.astype(np.float32).reindex(range(size), fill_value=0)


def _roles(request: Request) -> dict[str, str]:
    roles = {request.label: "it is the label", request.key: "it is the key"}
    return {name: roles.get(name, "excluded") for name in request.unmodelled}


def _label_sections(rows: pd.DataFrame, labels: pd.Series, ids: Any, picket: "Picket", seed: int) -> dict[str, Any]:
    from picket_tfx.estimators.label_audit import LabelAudit

    progress.report("Checking the labels")
    try:
        checked = LabelAudit(kinds=picket.columns_, random_state=seed).fit(rows, labels)
    except InputError as error:
        LOGGER.warning("the labels were not checked. %s", error)
        return {}
    return {"labels": summarize_labels(checked.findings_, labels, ids), "anomalies": checked.anomalies()}


def _filtering_effect(rows: pd.DataFrame, labels: pd.Series, picket: "Picket", seed: int) -> dict[str, Any] | None:
    from picket_tfx.importance.filtering_effect import filtering_effect

    flagged, modelled = picket.findings_["flagged"].to_numpy(), list(picket.columns_)
    if not flagged.any():
        return None
    progress.report("Measuring whether filtering helps")
    repaired = picket.repair(rows[flagged])
    try:
        return filtering_effect(rows[modelled], labels, flagged, repaired[modelled], picket.columns_, seed)
    except InputError as error:
        LOGGER.warning("the effect of filtering was not measured. %s", error)
        return None
