"""`picket audit`: the training-time check, in process and without TFX."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from picket_tfx.core import progress
from picket_tfx.core.errors import InputError
from picket_tfx.findings import removal
from picket_tfx.report.digest import Digest
from picket_tfx.report.summary import Summary, extend, summarize_labels
from picket_tfx.workflows.output_folder import check_output, write_output
from picket_tfx.workflows.request import Request, open_table

if TYPE_CHECKING:
    from picket_tfx.estimators.label_audit import LabelAudit
    from picket_tfx.estimators.picket import Picket

LOGGER = logging.getLogger(__name__)


def audit(request: Request) -> Summary:
    """Score every row of the table, write the results to `request.output`, and return their summary."""
    check_output(request.output, request.table)
    table, request = open_table(request)

    # Imported only now, so that bad input is refused without waiting for TensorFlow and scikit-learn.
    progress.report("Loading TensorFlow")
    from picket_tfx.estimators.picket import Picket
    from picket_tfx.screening.review import effect_of_filtering, review, with_unreadable
    from picket_tfx.table.labels import is_continuous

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
    problems = {row: {"reason": problem} for row, problem in table.problems.items()}
    findings = with_unreadable(picket.findings_, problems, max(picket.findings_["score"].max(), 0) + 1)
    ids = np.arange(len(table)) if request.key is None else table.text(request.key)
    shown = table.frame.drop(columns=[] if request.key is None else [request.key])
    digest = Digest.of(shown, findings, _cell_scores(picket, rows, len(table)), ids)
    classes = None if class_label is None else table.frame[class_label]
    removed, cap_anomalies = removal.withhold(findings, ids, classes, request.max_removed)
    summary = review(
        digest,
        picket,
        class_label=class_label,
        sensitive=[name for name in request.sensitive if name != request.key],
        anomalies=cap_anomalies,
        removed=int(removed.sum()),
        title=Path(table.path).name,
        left_out=picket.left_out_ | _roles(request),
    )
    checked = None if class_label is None else _check_labels(rows, labels, picket, request.seed)
    if checked is not None:
        section = summarize_labels(checked.findings_, labels, ids[rows.index])
        summary = extend(summary, labels=section, anomalies=checked.anomalies())
    if labels is not None:
        effect = effect_of_filtering(picket, rows, labels, picket.findings_["flagged"], request.seed)
        summary = extend(summary, filtering_effect=effect)
    return write_output(
        request.output, table, findings, summary, request.key, request.label, checked and checked.findings_
    )


def _cell_scores(picket: "Picket", rows: pd.DataFrame, size: int) -> pd.DataFrame:
    """Cell scores for the flagged rows, the only ones whose cells the report highlights."""
    flagged = picket.cell_scores(rows[picket.findings_["flagged"]])
    return flagged.astype(np.float32).reindex(range(size), fill_value=0)


def _roles(request: Request) -> dict[str, str]:
    roles = {request.label: "it is the label", request.key: "it is the key"}
    return {name: roles.get(name, "excluded") for name in request.unmodelled}


def _check_labels(rows: pd.DataFrame, labels: pd.Series, picket: "Picket", seed: int) -> "LabelAudit | None":
    from picket_tfx.estimators.label_audit import LabelAudit

    progress.report("Checking the labels")
    try:
        return LabelAudit(kinds=picket.columns_, random_state=seed).fit(rows[list(picket.columns_)], labels)
    except InputError as error:
        LOGGER.warning("the labels were not checked. %s", error)
        return None
