"""The paper's preset: one masked column a pass, at the sizes of its Table 2."""

import dataclasses
from typing import override

import numpy as np

from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Encoded, Encoder
from picket_tfx.model.network.candidates import Pool
from picket_tfx.model.network.grouping import group_columns
from picket_tfx.model.paper.judge import PaperJudge
from picket_tfx.model.paper.network import PaperNet
from picket_tfx.model.paper.training import train
from picket_tfx.model.scoring.dependencies import no_dependencies
from picket_tfx.model.scoring.judge import Judgement
from picket_tfx.model.scoring.scorer import Scorer
from picket_tfx.model.settings import Settings
from picket_tfx.model.training.devices import Hardware
from picket_tfx.model.training.trained import Sample, Trained


class PaperScorer(Scorer):
    @override
    def blame(self, rows: Encoded, judged: Judgement) -> np.ndarray:
        """Each cell's share of its row's loss."""
        return np.minimum(judged.blame, 1)


class PaperPreset:
    def build(self, encoder: Encoder, groups: np.ndarray, settings: Settings) -> Scorer:
        book = encoder.codebook
        width = 8 if book.numeric == len(book.names) else 64
        sized = dataclasses.replace(
            settings, layers=6, heads=2, dropout=0.1, cell_width=width, width=width, key_width=width // 2, hidden=64
        )
        return PaperScorer(encoder, PaperNet(Pool(encoder), groups, sized, dtype="float32"), PaperJudge(book))

    def fit(self, sample: Sample, settings: Settings, hardware: Hardware, earlier: Scorer | None) -> Trained:
        """The paper has no warm start, so `earlier` is not used."""
        encoder = Encoder(Codebook.fit(sample.rows, sample.spec, settings.seed))
        rows = encoder.frame(sample.rows)
        scorer = self.build(encoder, group_columns(rows, encoder.codebook, settings.group_size), settings)
        scorer.compile()
        return Trained(scorer, no_dependencies(), train(scorer, rows, hardware))
