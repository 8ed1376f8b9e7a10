"""The default preset: every cell predicted in one pass, and robust training."""

import numpy as np

from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Encoder
from picket_tfx.model.faults import poison, strays, typos
from picket_tfx.model.network.candidates import Pool
from picket_tfx.model.network.grouping import group_columns
from picket_tfx.model.network.network import PicketNet
from picket_tfx.model.scoring.dependencies import dependencies
from picket_tfx.model.scoring.judge import Judge
from picket_tfx.model.scoring.scorer import Scorer
from picket_tfx.model.settings import Settings
from picket_tfx.model.training import warm_start
from picket_tfx.model.training.devices import Hardware
from picket_tfx.model.training.loop import train
from picket_tfx.model.training.trained import Sample, Trained


class DefaultPreset:
    def build(self, encoder: Encoder, groups: np.ndarray, settings: Settings) -> Scorer:
        return Scorer(encoder, PicketNet(Pool(encoder), groups, settings, dtype="float32"), Judge(encoder.codebook))

    def fit(self, sample: Sample, settings: Settings, hardware: Hardware, earlier: Scorer | None) -> Trained:
        encoder = Encoder(Codebook.fit(sample.rows, sample.spec, settings.seed))
        rows = encoder.frame(sample.rows)
        stray_ranges = strays.find(rows, encoder.codebook)
        planted = poison.mark(Judge(encoder.codebook).planted, rows, sample.classes)
        if stray_ranges or planted.any():
            encoder = Encoder(Codebook.fit(sample.rows, sample.spec, settings.seed, stray_ranges, planted))
            rows = encoder.frame(sample.rows)
        scorer = self.build(encoder, group_columns(rows, encoder.codebook, settings.group_size), settings)
        scorer.compile()  # Meanwhile, training's own step is traced and compiled.
        if planted.any():
            planted = poison.mark(scorer.judge_layer.planted, rows, sample.classes)
        warm = earlier is not None and warm_start.inherit(scorer, earlier)
        mistyped = typos.find(sample.rows, sample.spec.kinds)
        trusted, history = train(scorer, rows.take(~planted), mistyped[~planted], hardware, warm)
        return Trained(scorer, dependencies(scorer, trusted), history)
