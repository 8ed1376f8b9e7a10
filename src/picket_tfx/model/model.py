"""PicketModel: a fitted model, and what is known of its making."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from picket_tfx.core import progress
from picket_tfx.model.encoding import raw
from picket_tfx.model.presets import PRESETS
from picket_tfx.model.scoring.scorer import Scorer
from picket_tfx.model.settings import Settings
from picket_tfx.model.training.devices import Hardware
from picket_tfx.model.training.trained import Checkpoint, Sample
from picket_tfx.table.spec import TableSpec

_HOLDOUT_SHARE = 0.1
_MOST_HOLDOUT = 4000


@dataclass(frozen=True)
class PicketModel:
    """`trained_on` holds the `raw.fingerprints` of the rows that it could learn from."""

    spec: TableSpec
    scorer: Scorer
    trained_on: np.ndarray
    dependencies: pd.DataFrame
    history: list[Checkpoint]

    @classmethod
    def fit(cls, sample: Sample, settings: Settings, hardware: Hardware, earlier: "PicketModel | None" = None) -> Self:
        progress.report("Reading the columns")
        trained = PRESETS[settings.preset].fit(sample, settings, hardware, earlier.scorer if earlier else None)
        trained_on = raw.fingerprints(sample.rows, sample.spec)
        return cls(sample.spec, trained.scorer, trained_on, trained.dependencies, trained.history)

    def unseen(self, frame: pd.DataFrame) -> np.ndarray:
        """Which rows the model never learned from. Of equal rows, as many as it trained on count as seen."""
        prints = pd.Series(raw.fingerprints(frame, self.spec))
        seen = prints.map(pd.Series(self.trained_on).value_counts()).fillna(0)
        return (prints.groupby(prints).cumcount() >= seen).to_numpy()

    def flags_most_of(self, frame: pd.DataFrame) -> bool:
        """A frame that lacks one of the model's columns is another table, and is not judged."""
        if not set(self.spec.features) <= set(frame):
            return False
        return bool(np.mean(self.scorer.judge_all(self.scorer.encoder.frame(frame)).score > 0) > 0.5)


class Draw(NamedTuple):
    """The positions of the rows to learn from, in random order, and of the holdout."""

    learned: np.ndarray
    held: np.ndarray


def draw_sample(rows: int, settings: Settings) -> Draw:
    sample = np.random.default_rng(settings.seed).permutation(rows)[: settings.sample_rows]
    held = min(int(_HOLDOUT_SHARE * len(sample)), _MOST_HOLDOUT)
    return Draw(sample[held:], sample[:held])
