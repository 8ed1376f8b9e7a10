"""The parts of screening that need a sample of the whole table: a share's cut-off, and the effect of filtering."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from picket_tfx.core import progress
from picket_tfx.core.errors import InputError
from picket_tfx.findings.cutoff import Cutoff, check_cutoff
from picket_tfx.importance.filtering_effect import filtering_effect
from picket_tfx.model.inspection import Inspection
from picket_tfx.model.model import PicketModel
from picket_tfx.report.records import EffectSection
from picket_tfx.table.spec import TableSpec

_LOGGER = logging.getLogger(__name__)
_ROWS_FOR_A_SHARE, _ROWS_FOR_THE_EFFECT, _MOST_CELLS = 100_000, 10_000, 5_000_000


@dataclass(frozen=True)
class CutoffRequest:
    """A share of the rows to flag, or thresholds, or neither."""

    share: float | None = None
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        check_cutoff(self.share, self.low, self.high)

    @property
    def is_empty(self) -> bool:
        return self == CutoffRequest()


class Sampled(NamedTuple):
    cutoff: Cutoff
    effect: EffectSection | None


def from_sample(
    model: PicketModel,
    spec: TableSpec,
    wanted: CutoffRequest | Cutoff,
    draw: Callable[[int], pd.DataFrame],
    measure_effect: bool,
    seed: int,
) -> Sampled:
    """`draw` gives up to so many readable rows, in random order. It is called only if a sample is needed."""
    measure_effect = measure_effect and bool(spec.label)
    by_share = isinstance(wanted, CutoffRequest) and wanted.share is not None
    rows, scores = pd.DataFrame(), np.zeros(0)
    if by_share or measure_effect:
        rows = draw(min(_ROWS_FOR_A_SHARE if by_share else _ROWS_FOR_THE_EFFECT, _MOST_CELLS // len(spec.columns)))
    if by_share:
        scores = Inspection.of(model, Cutoff(), rows).scores
    cutoff = wanted if isinstance(wanted, Cutoff) else Cutoff.choose(scores, wanted.share, wanted.low, wanted.high)
    return Sampled(cutoff, _effect(model, spec, cutoff, rows[:_ROWS_FOR_THE_EFFECT], seed) if measure_effect else None)


def _effect(model: PicketModel, spec: TableSpec, cutoff: Cutoff, rows: pd.DataFrame, seed: int) -> EffectSection | None:
    """What dropping or repairing the flagged rows does to a quick model; None where that cannot be measured."""
    flagged = Inspection.of(model, cutoff, rows).scores > cutoff.high
    if not flagged.any():
        return None
    progress.report("Measuring whether filtering helps")
    repaired = Inspection.of(model, cutoff, rows[flagged]).repaired
    try:
        return filtering_effect(rows, rows[spec.label], flagged, repaired, random_state=seed, spec=spec)
    except InputError as error:
        _LOGGER.warning("the effect of filtering was not measured. %s", error)
        return None
