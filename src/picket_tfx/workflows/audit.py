"""`picket audit`: the training-time check, in process and without TFX."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from picket_tfx.core import progress
from picket_tfx.core.errors import InputError
from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.formats.tables import Table
from picket_tfx.report.records import Summary
from picket_tfx.report.summary import extend
from picket_tfx.table.spec import TableSpec
from picket_tfx.workflows.output_folder import Output, check_output, claim_output
from picket_tfx.workflows.request import Request, open_table

if TYPE_CHECKING:
    from picket_tfx.estimators.picket import Picket
    from picket_tfx.screening.labels import Doubt

LOGGER = logging.getLogger(__name__)
_SPLIT = "all"


@dataclass(frozen=True)
class CheckedLabels:
    """`doubts` are by row number."""

    doubts: dict[int, "Doubt"] = field(default_factory=dict)
    anomalies: list[Anomaly] = field(default_factory=list)


@dataclass(frozen=True)
class _Readable:
    """A table's readable rows, by their positions among themselves."""

    table: Table

    def __len__(self) -> int:
        return len(self.table.readable)

    def take(self, positions: np.ndarray) -> pd.DataFrame:
        return self.table.take(self.table.readable[positions])

    def draw(self, size: int, seed: int) -> pd.DataFrame:
        return self.take(np.random.default_rng(seed).permutation(len(self))[:size])


def audit(request: Request) -> Summary:
    """Score every row of the table, write the results to `request.output`, and return their summary.

    The models are imported as they are needed, so that bad input is refused without waiting for them.
    """
    check_output(request.output, request.table)
    table, request = open_table(request)
    spec = request.assign(table.spec)
    with claim_output(request.output, table, spec) as output:
        labels = _check_labels(table, spec, request.seed, output) if spec.has_classes else None
        progress.report("Loading TensorFlow")
        from picket_tfx.estimators.picket import Picket

        picket = Picket(random_state=request.seed).learn(_Readable(table), spec)
        return output.finish(screen_table(table, picket, request, labels, output))


def screen_table(
    table: Table, picket: "Picket", request: Request, labels: CheckedLabels | None, output: Output
) -> Summary:
    """Screen the table batch by batch, as TrainingFilter does a split."""
    from picket_tfx.screening.review import Reviewer, SplitResult
    from picket_tfx.screening.sampled import CutoffRequest, from_sample
    from picket_tfx.screening.screen import Action, Screen
    from picket_tfx.screening.totals import Totals

    spec, wanted = picket.fitted_.spec, CutoffRequest(request.share, request.low, request.high)
    cutoff, effect = from_sample(
        picket.fitted_, spec, wanted, lambda size: _Readable(table).draw(size, request.seed), True, request.seed
    )
    screen, totals, doubts = Screen(lambda: picket, spec, cutoff), Totals(), labels.doubts if labels else {}
    for batch in table.batches(spec.key):
        own = {at: doubts[number] for at, number in enumerate(batch.numbers.tolist()) if number in doubts}
        screened = screen(batch, Action.DROP, own)
        output.add_findings(screened.findings)
        totals = Totals.merge([totals, screened.totals])
        progress.report("Scoring rows", totals.digest.rows, len(table))

    progress.report("Looking for what flagged rows share")
    audited, anomalies = ([_SPLIT], labels.anomalies) if labels else ([], [])
    reviewer = Reviewer(screen, _SPLIT, request.sensitive, trained_on=[_SPLIT], anomalies=anomalies, audited=audited)
    outcome = reviewer.outcome([SplitResult.of(totals, _SPLIT, request.max_removed, spec.label)])
    return extend(outcome.summary, title=Path(table.path).name, filtering_effect=effect)


def _check_labels(table: Table, spec: TableSpec, seed: int, output: Output) -> CheckedLabels | None:
    progress.report("Checking the labels")
    from picket_tfx.estimators.label_audit import DEFAULT_MAX_ROWS, rows_to_fit
    from picket_tfx.labels.label_findings import label_anomalies, tally
    from picket_tfx.screening.labels import Doubt, LabelCheck

    sample = _Readable(table).draw(rows_to_fit(DEFAULT_MAX_ROWS, len(spec.columns)), seed).sort_index()
    try:
        check = LabelCheck(sample, sample.index.to_numpy(), spec, seed)
    except InputError as error:
        LOGGER.warning("the labels were not checked. %s", error)
        return None
    doubts, counts = dict[int, Doubt](), Counter[str]()
    for batch in table.batches():
        findings = check.judge(batch, batch.numbers).assign(number=batch.numbers)[batch.readable]
        output.add_label_findings(findings)
        counts += tally(findings)
        doubts |= {row.number: Doubt(row.score, row.suggested) for row in findings[findings["flagged"]].itertuples()}
    return CheckedLabels(doubts, label_anomalies(counts, spec.label))
