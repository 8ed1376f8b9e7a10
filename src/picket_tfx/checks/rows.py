"""What the flagged rows of a batch add up to: how many, what they share, and whom filtering hits hardest."""

from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from picket_tfx.core.errors import InputError
from picket_tfx.core.text import percent
from picket_tfx.findings.anomaly import Anomaly, Check, Details, Severity
from picket_tfx.findings.columns import RowKind
from picket_tfx.findings.evidence import log_likelihood_ratio
from picket_tfx.findings.predicates import comparable, magnitudes
from picket_tfx.findings.slices import Slice, find_slices
from picket_tfx.table.cells import show

MANY_FLAGGED = 0.05
TOO_MANY_FLAGGED = 0.4  # Picket learns from the majority, so near one half it cannot tell which rows are right.
_MIN_FLAGGED = 5
_MIN_SLICE_SUPPORT = 0.002
_MAX_GROUPS = 50
_LOSS_RATIO = 3.0
_MIN_LOSS = 0.1
_SIGNIFICANCE = 0.01
# The tail of a skewed column holds most of a clean table's few flags. A fault takes most of its slice.
_MIN_SLICE_RATE = 0.5
_MIN_RARE_COVERAGE = 0.25  # A slice with fewer of the rare rows than this does not describe them.
_EMPTIED_SHARE = 0.9  # What is left of a class that loses this much is too little to learn from.
# A handful of rows under a misspelt label may go. A real class, with this many rows and this share, may not.
_MIN_CLASS_ROWS = 30
_MIN_CLASS_SHARE = 0.01
_MISSING = "missing"


class GroupLoss(TypedDict):
    """The rows with `column` = `value`: how many there are, and what share of them, and of the rest, is flagged."""

    column: str
    value: str
    rows: int
    flagged: int
    share: float
    rest_share: float
    message: str


def row_anomalies(
    rows: pd.DataFrame,
    findings: pd.DataFrame,
    weights: ArrayLike | None = None,
    *,
    label: str | None = None,
    sensitive: Sequence[str] = (),
) -> list[Anomaly]:
    """The anomalies of the check "rows".

    Args:
        rows: the batch or a sample of it, with the label and the sensitive columns, and without the key.
        findings: Picket's findings for those rows, in the same order.
        weights: how many of the batch's rows each sampled row stands for.
        label: the column of classes, none of which filtering should empty.
        sensitive: columns in which no group should lose a much larger share of its rows than the rest.
    """
    counts = np.ones(len(rows)) if weights is None else np.asarray(weights, dtype=float)
    flagged = findings["flagged"].to_numpy(dtype=bool)
    watched = list(dict.fromkeys([*sensitive, *([] if label is None else [label])]))
    losses = group_losses(rows, flagged, counts, watched=watched, only_watched=True)
    if rows.empty:
        return []
    return [
        *_many_flagged(flagged, counts),
        *_poison(rows, findings, counts),
        *_faulty_slices(rows, findings, counts),
        *(_loss_anomaly(loss, loss["column"] == label, counts.sum()) for loss in losses),
        *_rare_groups(rows, findings, counts),
    ]


def group_losses(
    rows: pd.DataFrame,
    flagged: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    watched: Sequence[str] = (),
    only_watched: bool = False,
) -> list[GroupLoss]:
    """Groups that lose a tenth of their rows or more, and three times the share that the rest lose; worst first.

    A group is one value of a column with few values. A `watched` column counts however many values it has, numbers
    being cut into tenths.
    """
    if absent := [name for name in watched if name not in rows]:
        raise InputError(f"the label and sensitive columns must be in the table, which has no {absent[0]!r}")
    hit = np.asarray(flagged, dtype=bool)
    counts = np.ones(len(rows)) if weights is None else np.asarray(weights, dtype=float)
    tallies = pd.DataFrame({"seen": 1, "hits": hit, "rows": counts, "flagged": counts * hit}, index=range(len(rows)))
    total = tallies.sum()
    losses: list[GroupLoss] = []
    for name in watched if only_watched else rows.columns:
        cells = comparable(rows[name])
        if cells.nunique() > _MAX_GROUPS:
            if name not in watched:
                continue
            if (numbers := magnitudes(rows[name])).count() > cells.count() / 2:
                cells = _tenths(numbers)
        values = np.where(cells.isna(), _MISSING, cells.astype(object).map(show).to_numpy(object))
        groups = tallies.groupby(values).sum()
        share = groups["flagged"] / groups["rows"]
        rest = (total["flagged"] - groups["flagged"]) / (total["rows"] - groups["rows"])
        tests = max(len(groups), 1) * (1 if name in watched else rows.shape[1])
        ratio = log_likelihood_ratio(groups["hits"], groups["seen"], total["hits"], total["seen"])
        significant = ratio > np.log(tests / _SIGNIFICANCE)
        for value in groups.index[significant & (share >= _MIN_LOSS) & (share >= _LOSS_RATIO * rest)]:
            size, lost = round(groups.at[value, "rows"]), round(groups.at[value, "flagged"])
            losses.append(
                {
                    "column": str(name),
                    "value": value,
                    "rows": size,
                    "flagged": lost,
                    "share": float(share[value]),
                    "rest_share": float(rest[value]),
                    "message": f"Filtering takes {share[value]:.0%} of the rows with {name} = {value} "
                    f"({lost:,} of {size:,}), against {rest[value]:.1%} of the rest.",
                }
            )
    return sorted(losses, key=lambda loss: -loss["share"])


def _tenths(cells: pd.Series) -> pd.Series:
    tenth = np.ceil(cells.rank(pct=True) * 10)
    ends = cells.groupby(tenth.to_numpy(dtype=float, na_value=np.nan)).agg(["min", "max"])
    return tenth.map(ends["min"].map(show) + " to " + ends["max"].map(show))


def _many_flagged(flagged: np.ndarray, counts: np.ndarray) -> Iterable[Anomaly]:
    lost, size = round(counts[flagged].sum()), round(counts.sum())
    if lost >= _MIN_FLAGGED and lost >= MANY_FLAGGED * size:
        too_many = lost >= TOO_MANY_FLAGGED * size
        advice = ", too many to trust the rest: fix the source" if too_many else ""
        message = f"{percent(lost, size)} of rows are flagged ({lost:,} of {size:,}){advice}."
        severity = Severity.ERROR if too_many else Severity.WARNING
        yield Anomaly(Check.ROWS, "", message, severity, {"rows": size, "flagged": lost})


def _poison(rows: pd.DataFrame, findings: pd.DataFrame, counts: np.ndarray) -> Iterable[Anomaly]:
    poison = (findings["kind"] == RowKind.POISON).to_numpy()
    if poison.any():
        size = round(counts[poison].sum())
        shared = "".join(
            f"; {found.coverage:.0%} of them have {found}" for found in find_slices(rows, poison, counts, max_slices=1)
        )
        message = f"Flagged as likely poison: {size:,} of {round(counts.sum()):,} rows{shared}."
        yield Anomaly(Check.ROWS, "", message, details={"poison": size})


def _faulty_slices(rows: pd.DataFrame, findings: pd.DataFrame, counts: np.ndarray) -> Iterable[Anomaly]:
    flagged = findings["flagged"].to_numpy(dtype=bool)
    blamed = findings["column"].to_numpy()
    blame = pd.Series(counts[flagged]).groupby(blamed[flagged]).sum()
    most_blamed_first = sorted(rows.columns, key=lambda name: -blame.get(str(name), 0))
    for found in find_slices(rows[most_blamed_first], flagged, counts):
        inside = found.mask(rows) & flagged
        if found.rate < _MIN_SLICE_RATE or found.support < _MIN_SLICE_SUPPORT:
            continue
        if findings["kind"][inside].eq(RowKind.POISON).all():  # Poison has an anomaly of its own.
            continue
        column = pd.Series(counts[inside]).groupby(blamed[inside]).sum().idxmax()
        named = column == "" or column in {str(predicate.column) for predicate in found.predicates}
        suspect = "" if named else f"; the cell most often blamed is {column}"
        message = f"{percent(found.coverage)} of flagged rows have {found}{suspect}."
        yield Anomaly(Check.ROWS, column, message, details=_describe(found))


def _loss_anomaly(loss: GroupLoss, is_class: bool, size: float) -> Anomaly:
    is_large = loss["rows"] >= max(_MIN_CLASS_ROWS, _MIN_CLASS_SHARE * size)
    is_real_class = is_class and is_large and loss["value"] != _MISSING
    severity = Severity.ERROR if is_real_class and loss["share"] >= _EMPTIED_SHARE else Severity.WARNING
    return Anomaly(Check.ROWS, loss["column"], loss["message"], severity, {"group": loss})


def _rare_groups(rows: pd.DataFrame, findings: pd.DataFrame, counts: np.ndarray) -> Iterable[Anomaly]:
    for found in find_slices(rows, (findings["kind"] == RowKind.RARE).to_numpy(), counts):
        if found.rate >= _MIN_SLICE_RATE and found.coverage >= _MIN_RARE_COVERAGE:
            size = round(found.support * counts.sum())
            message = f"{size:,} rows with {found} lie far from the rest but agree with themselves, and were kept."
            yield Anomaly(Check.ROWS, "", message, details={"rare": True, **_describe(found)})


def _describe(found: Slice) -> Details:
    return {"slice": str(found), "support": found.support, "coverage": found.coverage, "rate": found.rate}
