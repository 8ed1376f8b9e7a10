"""From a table to a fitted model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from picket_tfx.core import progress
from picket_tfx.model.encoding import raw
from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Encoder
from picket_tfx.model.faults import poison, strays, typos
from picket_tfx.model.model import PicketModel
from picket_tfx.model.network.grouping import group_columns
from picket_tfx.model.paper import training as paper_training
from picket_tfx.model.scoring.dependencies import dependencies
from picket_tfx.model.scoring.judge import Judge
from picket_tfx.model.settings import Settings
from picket_tfx.model.training import warm_start
from picket_tfx.model.training.devices import Hardware
from picket_tfx.model.training.loop import train
from picket_tfx.table.inference import Columns

_HOLDOUT_SHARE = 0.1
_MOST_HOLDOUT = 4000


@dataclass(frozen=True)
class Fitted:
    """A model, and what is known of its making.

    Attributes:
        trained_on: the `raw.fingerprints` of the rows that it could learn from.
        history: the step, the loss and the share of rows left out at each review of training.
    """

    model: PicketModel
    columns: Columns
    trained_on: np.ndarray
    dependencies: pd.DataFrame
    history: list[dict[str, float]]

    def unseen(self, frame: pd.DataFrame) -> np.ndarray:
        """Which rows the model never learned from. Of equal rows, as many as it trained on count as seen."""
        prints = pd.Series(raw.fingerprints(frame, self.columns.kinds))
        seen = prints.map(pd.Series(self.trained_on).value_counts()).fillna(0)
        return (prints.groupby(prints).cumcount() >= seen).to_numpy()


def draw_sample(rows: int, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the rows to learn from, and of the holdout."""
    sample = np.random.default_rng(settings.seed).permutation(rows)[: settings.sample_rows]
    held = min(int(_HOLDOUT_SHARE * len(sample)), _MOST_HOLDOUT)
    return sample[held:], sample[:held]


def mostly_corrupt(earlier: Fitted, sample: pd.DataFrame) -> bool:
    """Whether the earlier model flags most of `sample`. A sample that lacks one of its columns is another table."""
    model = earlier.model
    return (
        set(model.codebook.names) <= set(sample)
        and np.mean(model.judge_all(model.encoder.frame(sample)).score > 0) > 0.5
    )


def fit(
    sample: pd.DataFrame,
    labels: pd.Series | None,
    columns: Columns,
    settings: Settings,
    hardware: Hardware,
    earlier: PicketModel | None = None,
) -> Fitted:
    """Learn from `sample`, in random order. `labels` only help to tell poison from common rows."""
    progress.report("Reading the columns")
    codebook = Codebook.fit(sample, columns.kinds, settings.seed)
    settings = settings.sized(only_numbers=codebook.numeric == len(codebook.names))
    encoder = Encoder(codebook)
    rows = encoder.frame(sample)
    paper = settings.preset == "paper"
    found = {} if paper else strays.find(rows, codebook)
    poisoned = not paper and (planted := poison.mark(Judge(codebook), rows, labels)).any()
    if found or poisoned:
        encoder = Encoder(Codebook.fit(sample, columns.kinds, settings.seed, found, planted))
        rows = encoder.frame(sample)
    model = PicketModel(encoder, group_columns(rows, encoder.codebook, settings.group_size), settings)
    model.compile()  # Meanwhile, training's own step is traced and compiled.
    if paper:
        trusted, history = paper_training.train(model, rows, hardware)
    else:
        kept = ~(poison.mark(model.judge_layer, rows, labels) if poisoned else planted)
        warm = earlier is not None and warm_start.inherit(model, earlier)
        trusted, history = train(model, rows.take(kept), typos.find(sample, columns.kinds)[kept], hardware, warm)
    return Fitted(model, columns, raw.fingerprints(sample, columns.kinds), dependencies(model, trusted), history)
