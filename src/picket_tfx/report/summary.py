"""The plain summary behind summary.json, the page and the terminal text.

A summary is strict JSON, so one that was read back from disk can be extended and rendered like a fresh one:

    training = summarize(digest, removed=12, anomalies=found, cutoff=picket.cutoff_, columns=picket.columns_)
    whole = extend(training, anomalies=skew, serving=json.loads(serving_json), gate={"passed": True})
    text = to_json(whole)
"""

import dataclasses
import json
import math
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from picket_tfx.checks.rows import GroupLoss
from picket_tfx.core.errors import InputError
from picket_tfx.findings.anomaly import Anomaly, AnomalyRecord, Severity
from picket_tfx.findings.cutoff import Cutoff
from picket_tfx.report.digest import Digest
from picket_tfx.report.finding_sections import flagged_slices, ranked, score_histogram, worst_rows
from picket_tfx.report.records import (
    ClassCount,
    ColumnBlame,
    CutoffRecord,
    Dependency,
    GateSection,
    Level,
    Stage,
    Summary,
    VerdictRecord,
)
from picket_tfx.report.verdict import is_remark, verdict

FORMAT_VERSION = 1
LISTED_LABELS = 50


class Sections(TypedDict, total=False):
    """What `summarize` and `extend` can add to a summary. None adds nothing.

    Attributes:
        anomalies: added to those already there. One with the same check, column and message is listed once.
        title: what the page is about, such as the table's file name.
        cutoff: `Picket.cutoff_`, or {"high": threshold} for serving rows.
        columns: each modelled column's kind.
        left_out: why each other column was left out.
        dependencies: records of `column`, `predictor` and `strength` in 0..1.
        groups: groups that lose many rows, from `checks.rows.group_losses` on the digest's sample.
        serving: the summary of the serving rows. Its anomalies move to the top level.
        labels: what the check of labels found.
        filtering_effect: what `importance.filtering_effect` measured, an `EffectSection`.
        gate: whether the gate passed.
        distances: what the skew and drift checks measured, anomalous or not. The page does not show it.
        schema_diff: a unified diff from the schema to one that would accept the data.
    """

    anomalies: Iterable[Anomaly | Mapping[str, object]]
    title: str | None
    cutoff: Cutoff | CutoffRecord | None
    columns: Mapping[str, str] | None
    left_out: Mapping[str, str] | None
    dependencies: pd.DataFrame | list[Dependency] | None
    groups: list[GroupLoss] | None
    serving: Summary | None
    labels: Mapping[str, object] | None
    filtering_effect: Mapping[str, object] | None
    gate: GateSection | None
    distances: Mapping[str, object] | None
    schema_diff: str | None


def summarize(digest: Digest, *, removed: int = 0, **sections: Unpack[Sections]) -> Summary:
    """Summarise training or serving findings, and search their sample for slices.

    Args:
        digest: the findings of every row, in every split.
        removed: how many of the flagged rows were withheld from training.
        **sections: see `Sections`.
    """
    summary = Summary(
        format_version=FORMAT_VERSION,
        stage=Stage.SERVING if digest.serving else Stage.TRAINING,
        verdict=VerdictRecord(level=Level.OK, headline="", detail=""),  # `extend` decides it.
        rows=digest.rows,
        kept=digest.rows - digest.flagged,
        flagged=digest.flagged,
        removed=removed,
        anomalies=[],
        kinds=ranked(digest.kinds),
        blame=[ColumnBlame(column=name, rows=count) for name, count in ranked(digest.blame).items()],
        slices=flagged_slices(digest),
        scores=score_histogram(digest),
        classes=[
            ClassCount(prediction=name, rows=count, flagged=digest.flagged_classes[name])
            for name, count in ranked(digest.classes).items()
        ],
        worst=worst_rows(digest),
    )
    return extend(summary, **sections)


def extend(summary: Summary, **sections: Unpack[Sections]) -> Summary:
    """A copy of `summary` with more `Sections` and a fresh verdict.

    Raises:
        InputError: `summary` was written in a newer format.
    """
    check_format(summary)
    if unknown := sections.keys() - Sections.__optional_keys__:
        raise TypeError(f"a summary has no section {min(unknown)!r}")
    added = sections.pop("anomalies", ())
    anomalies = list(summary["anomalies"])
    if serving := sections.get("serving"):
        anomalies += serving["anomalies"]
        sections["serving"] = {**serving, "anomalies": []}
    # In the order of `Sections`, so that summary.json does not depend on the order of a caller's arguments.
    given = {name: section for name in Sections.__annotations__ if (section := sections.get(name)) is not None}
    extended: Summary = _plain({**summary, **given})
    extended["anomalies"] = _distinct_worst_first(_plain([*anomalies, *added]))
    extended["verdict"] = verdict(extended)
    return extended


def to_json(summary: Summary) -> str:
    """The text of summary.json."""
    return json.dumps(summary, indent=1, allow_nan=False) + "\n"


def check_format(summary: Summary) -> None:
    """Refuse a summary that this release cannot read."""
    version = summary.get("format_version")
    if version != FORMAT_VERSION:
        raise InputError(f"This release reads summaries of format {FORMAT_VERSION}, but received format {version!r}.")


def _distinct_worst_first(anomalies: list[AnomalyRecord]) -> list[AnomalyRecord]:
    """Errors, then warnings, then remarks. A record that a user wrote may lack its severity and details."""
    distinct: dict[tuple[str, str, str], AnomalyRecord] = {}
    for anomaly in anomalies:
        key = anomaly["check"], anomaly["column"], anomaly["message"]
        distinct.setdefault(key, {"severity": Severity.WARNING.value, "details": {}, **anomaly})
    return sorted(distinct.values(), key=lambda each: (each["severity"] != Severity.ERROR, is_remark(each)))


def _plain(value: object) -> Any:
    """`value` in JSON's own types. NaN and infinity, which JSON lacks, become None."""
    if isinstance(value, Enum):
        return _plain(value.value)
    if dataclasses.is_dataclass(value):
        return {item.name: _plain(getattr(value, item.name)) for item in dataclasses.fields(value)}
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
