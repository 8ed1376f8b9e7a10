"""The ways to build and train a model. This is the only place that tells them apart."""

from typing import Protocol

import numpy as np

from picket_tfx.model.encoding.encoder import Encoder
from picket_tfx.model.paper.preset import PaperPreset
from picket_tfx.model.scoring.scorer import Scorer
from picket_tfx.model.settings import PresetName, Settings
from picket_tfx.model.training.devices import Hardware
from picket_tfx.model.training.preset import DefaultPreset
from picket_tfx.model.training.trained import Sample, Trained


class Preset(Protocol):
    def build(self, encoder: Encoder, groups: np.ndarray, settings: Settings) -> Scorer:
        """An untrained scorer, whose weights are then trained or loaded."""

    def fit(self, sample: Sample, settings: Settings, hardware: Hardware, earlier: Scorer | None) -> Trained:
        """Learn from `sample`, starting from what carries over from an `earlier` model."""


PRESETS: dict[str, Preset] = {PresetName.DEFAULT: DefaultPreset(), PresetName.PAPER: PaperPreset()}
