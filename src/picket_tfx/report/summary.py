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
from typing import Any

import numpy as np
import pandas as pd

from picket_tfx.core.errors import InputError
from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.findings.slices import find_slices
from picket_tfx.report.digest import Digest
from picket_tfx.report.text import cell_text, mentions
from picket_tfx.report.verdict import is_remark, verdict

FORMAT_VERSION = 1
MAX_BINS = 60
MAX_ROW_CELLS = 40
LEADING_COLUMNS = 5
LISTED_LABELS = 50

Summary = dict[str, Any]


def summarize(digest: Digest, *, removed: int = 0, **sections: Any) -> Summary:
    """Summarise training or serving findings, and search their sample for slices.

    Args:
        digest: the findings of every row, in every split.
        removed: how many of the flagged rows were withheld from training.
        **sections: any of the arguments of `extend`.
    """
    summary = {
        "format_version": FORMAT_VERSION,
        "stage": "serving" if digest.serving else "training",
        "verdict": None,
        "rows": digest.rows,
        "kept": digest.rows - digest.flagged,
        "flagged": digest.flagged,
        "removed": removed,
        "anomalies": [],
        "kinds": dict(_ranked(digest.kinds)),
        "blame": [{"column": name, "rows": count} for name, count in _ranked(digest.blame)],
        "slices": _slices(digest),
        "scores": _histogram(digest),
        "classes": [
            {"prediction": name, "rows": count, "flagged": digest.flagged_classes[name]}
            for name, count in _ranked(digest.classes)
        ],
        "worst": _worst(digest),
    }
    return extend(summary, **sections)


def extend(
    summary: Summary,
    *,
    anomalies: Iterable[Anomaly | Mapping[str, Any]] = (),
    title: str | None = None,
    cutoff: Any = None,
    columns: Mapping[str, Any] | None = None,
    left_out: Mapping[str, str] | None = None,
    dependencies: pd.DataFrame | None = None,
    groups: Any = None,
    serving: Summary | None = None,
    labels: Mapping[str, Any] | None = None,
    filtering_effect: Any = None,
    gate: Mapping[str, Any] | None = None,
    distances: Mapping[str, Any] | None = None,
    schema_diff: str | None = None,
) -> Summary:
    """A copy of `summary` with more sections and a fresh verdict.

    Args:
        anomalies: added to those already there. One with the same check, column and message is listed once.
        title: what the page is about, such as the table's file name.
        cutoff: `low` (or None) and `high`: `Picket.cutoff_`, or {"high": threshold} for serving rows.
        columns: each modelled column's kind.
        left_out: why each other column was left out.
        dependencies: records of `column`, `predictor` and `strength` in 0..1.
        groups: groups that lose many rows, from `checks.rows.group_losses` on the digest's sample.
        serving: the summary of the serving rows. Its anomalies move to the top level.
        labels: what `summarize_labels` returns.
        filtering_effect: what `importance.filtering_effect` measured.
        gate: a dict of `passed`, and optionally a `message`.
        distances: what the skew and drift checks measured, anomalous or not. The page does not show it.
        schema_diff: a unified diff from the schema to one that would accept the data.

    Raises:
        InputError: `summary` was written in a newer format.
    """
    check_format(summary)
    sections = {
        "title": title,
        "cutoff": cutoff,
        "columns": columns,
        "left_out": left_out,
        "dependencies": dependencies,
        "groups": groups,
        "serving": serving and {**serving, "anomalies": []},
        "labels": labels,
        "filtering_effect": filtering_effect,
        "gate": gate,
        "distances": distances,
        "schema_diff": schema_diff,
    }
    extended = _plain({**summary, **{name: value for name, value in sections.items() if value is not None}})
    distinct: dict[tuple[str, str, str], dict[str, Any]] = {}
    for anomaly in _plain([*summary["anomalies"], *(serving["anomalies"] if serving else []), *anomalies]):
        key = anomaly["check"], anomaly["column"], anomaly["message"]
        distinct.setdefault(key, {"severity": "warning", "details": {}} | anomaly)
    extended["anomalies"] = sorted(distinct.values(), key=lambda each: (each["severity"] != "error", is_remark(each)))
    extended["verdict"] = verdict(extended)
    return extended


def summarize_labels(findings: pd.DataFrame, labels: Any, ids: Any = None) -> Summary:
    """The `labels` section, from `LabelAudit.findings_` and the given labels, matched by position.

    `ids` names the rows, by default after the index of `findings`.
    """
    table = findings.assign(
        row=np.asarray(findings.index if ids is None else ids, object), label=np.asarray(labels, object)
    )
    suspects = table[table["flagged"]].sort_values("score", ascending=False, kind="stable")
    return {
        "rows": len(table),
        "flagged": len(suspects),
        "missing": int((table["label"].isna() | table["label"].isin([""])).sum()),
        "worst": [
            {"score": row["score"], **{name: cell_text(row[name]) for name in ("row", "label", "suggested")}}
            for row in suspects.head(LISTED_LABELS).to_dict("records")
        ],
    }


def to_json(summary: Summary) -> str:
    """The text of summary.json."""
    return json.dumps(summary, indent=1, allow_nan=False) + "\n"


def check_format(summary: Summary) -> None:
    """Refuse a summary that this release cannot read."""
    version = summary.get("format_version")
    if version != FORMAT_VERSION:
        raise InputError(f"This release reads summaries of format {FORMAT_VERSION}, but received format {version!r}.")


def _plain(value: Any) -> Any:
    """`value` in JSON's own types. NaN and infinity, which JSON lacks, become None."""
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


def _ranked(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _slices(digest: Digest) -> list[dict[str, Any]]:
    if not 0 < digest.flagged < digest.rows:
        return []
    rows, findings, weights = digest.sample
    # Of columns that describe the same rows, the search names the earlier one.
    most_blamed_first = sorted(rows.columns, key=lambda name: -digest.blame[name])
    return [
        {"text": str(found), "support": found.support, "coverage": found.coverage, "rate": found.rate}
        for found in find_slices(rows[most_blamed_first], findings["flagged"].to_numpy(), weights)
    ]


def _histogram(digest: Digest) -> dict[str, Any]:
    """The occupied bins, joined until there are few enough to draw."""
    if digest.histogram is None:
        return {"edges": [], "kept": [], "flagged": []}
    edges, counts = digest.edges, digest.histogram
    if not digest.serving:
        occupied = np.flatnonzero(counts.sum(axis=0))
        step = next(step for step in (1, 2, 4, 10) if np.ptp(occupied // step) < MAX_BINS)
        first, last = occupied[0] // step, occupied[-1] // step + 1
        edges, counts = edges[::step][first : last + 1], counts.reshape(2, -1, step).sum(axis=2)[:, first:last]
    return {"edges": edges.round(6), "kept": counts[0], "flagged": counts[1]}


def _worst(digest: Digest) -> list[dict[str, Any]]:
    """The worst row of each of the columns most blamed, so that each fault shows at a glance; then the rest."""
    worst = []
    names = list(digest.worst.rows.columns)
    for finding, cells in zip(digest.worst.findings.to_dict("records"), digest.worst.rows.to_numpy(), strict=True):
        bad = [name for name in dict.fromkeys([finding["column"], *finding["bad"]]) if name in names][:MAX_ROW_CELLS]
        # Of a wide row, keep the bad cells and those that the reason mentions before any others.
        ranked = sorted(names, key=lambda name: (name not in bad, not mentions(finding["reason"], name)))
        shown = set(ranked[:MAX_ROW_CELLS])
        worst.append(
            {
                "row": finding["id"],
                "score": round(finding["score"], 3),
                **{name: finding[name] for name in ("flagged", "kind", "column", "value", "suggestion", "reason")},
                **({"prediction": finding["prediction"]} if digest.serving else {}),
                "bad": bad,
                "cells": {name: cell_text(cell) for name, cell in zip(names, cells, strict=True) if name in shown},
                "cells_left_out": len(names) - len(shown),
            }
        )
    first = {row["column"]: row for row in reversed(worst) if row["flagged"]}
    leading = [first[name] for name, _ in _ranked(digest.blame)[:LEADING_COLUMNS] if name in first]
    return leading + [row for row in worst if row not in leading]
