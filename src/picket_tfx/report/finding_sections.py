"""The sections of a summary that come from a digest of findings."""

from collections.abc import Mapping

import numpy as np

from picket_tfx.findings.slices import find_slices
from picket_tfx.report.digest import Digest
from picket_tfx.report.records import ScoreHistogram, SliceRecord, WorstRow
from picket_tfx.report.text import cell_text, mentions

MAX_BINS = 60
MAX_ROW_CELLS = 40
LEADING_COLUMNS = 5
_BINS_JOINED = (1, 2, 4, 10)  # Each divides the number of score bins, and the last always leaves MAX_BINS or fewer.
_EDGE_DECIMALS = 6
_SCORE_DECIMALS = 3


def ranked(counts: Mapping[str, int]) -> dict[str, int]:
    """`counts`, largest first, and then by name."""
    return {name: counts[name] for name in sorted(counts, key=lambda name: (-counts[name], name))}


def flagged_slices(digest: Digest) -> list[SliceRecord]:
    """What the flagged rows of the digest's sample share."""
    if not 0 < digest.flagged < digest.rows:
        return []
    rows, findings, weights = digest.sample
    # Of columns that describe the same rows, the search names the earlier one.
    most_blamed_first = sorted(rows.columns, key=lambda name: -digest.blame[name])
    return [
        SliceRecord(text=str(found), support=found.support, coverage=found.coverage, rate=found.rate)
        for found in find_slices(rows[most_blamed_first], findings["flagged"].to_numpy(), weights)
    ]


def score_histogram(digest: Digest) -> ScoreHistogram:
    """The occupied bins, joined until there are few enough to draw."""
    if digest.histogram is None:
        return ScoreHistogram(edges=[], kept=[], flagged=[])
    edges, counts = digest.edges, digest.histogram
    if not digest.serving:
        occupied = np.flatnonzero(counts.sum(axis=0))
        step = next(step for step in _BINS_JOINED if np.ptp(occupied // step) < MAX_BINS)
        first, last = occupied[0] // step, occupied[-1] // step + 1
        edges = edges[::step][first : last + 1]
        counts = counts.reshape(len(counts), -1, step).sum(axis=2)[:, first:last]
    kept, flagged = counts.tolist()
    return ScoreHistogram(edges=edges.round(_EDGE_DECIMALS).tolist(), kept=kept, flagged=flagged)


def worst_rows(digest: Digest) -> list[WorstRow]:
    """The worst row of each of the columns most blamed, so that each fault shows at a glance; then the rest."""
    worst = []
    names = list(digest.worst.rows.columns)
    for finding, cells in zip(digest.worst.findings.itertuples(), digest.worst.rows.to_numpy(), strict=True):
        bad = [name for name in dict.fromkeys([finding.column, *finding.bad]) if name in names][:MAX_ROW_CELLS]
        # Of a wide row, keep the bad cells and those that the reason mentions before any others.
        by_interest = sorted(names, key=lambda name: (name not in bad, not mentions(finding.reason, name)))
        shown = set(by_interest[:MAX_ROW_CELLS])
        row = WorstRow(
            row=finding.id,
            score=round(finding.score, _SCORE_DECIMALS),
            flagged=finding.flagged,
            kind=finding.kind,
            column=finding.column,
            value=finding.value,
            suggestion=finding.suggestion,
            reason=finding.reason,
            prediction=finding.prediction,
            bad=bad,
            cells={name: cell_text(cell) for name, cell in zip(names, cells, strict=True) if name in shown},
            cells_left_out=len(names) - len(shown),
        )
        if not digest.serving:
            del row["prediction"]
        worst.append(row)
    first = {row["column"]: row for row in reversed(worst) if row["flagged"]}
    leading = [first[name] for name in list(ranked(digest.blame))[:LEADING_COLUMNS] if name in first]
    return leading + [row for row in worst if row not in leading]
