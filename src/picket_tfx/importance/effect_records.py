"""The result of `filtering_effect`, as JSON holds it. Apart from it, so that a report loads no scikit-learn."""

from typing import Literal, TypedDict

type TreatmentName = Literal["none", "drop", "repair"]
type EffectVerdict = Literal["better", "worse", "no clear change"]


class Treatment(TypedDict):
    """A held-out `score`, and its `change` from that of "none". A margin is half of a 95% interval."""

    name: TreatmentName
    score: float
    margin: float
    change: float
    change_margin: float
    verdict: EffectVerdict


class EffectSection(TypedDict):
    """Each treatment's `metric` on the same held-out `rows`, of which filtering takes out `removed`."""

    metric: Literal["accuracy", "r2"]
    rows: int
    removed: int
    treatments: list[Treatment]
