import numpy as np
import pytest

from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Encoder
from picket_tfx.model.network.grouping import group_columns
from picket_tfx.model.network.network import by_column
from picket_tfx.model.presets import PRESETS
from picket_tfx.model.settings import Settings
from picket_tfx.table.spec import TableSpec
from tests.tables import measurements, people


def untrained(frame, **settings):
    settings = Settings(**settings)
    encoder = Encoder(
        Codebook.fit(frame, TableSpec.infer(frame).assign(kinds={"city": "text"} if "city" in frame else {}), 0)
    )
    rows = encoder.frame(frame)
    return PRESETS[settings.preset].build(
        encoder, group_columns(rows, encoder.codebook, settings.group_size), settings
    ), rows


@pytest.mark.parametrize("settings", [{}, {"layers": 3, "heads": 2}, {"group_size": 4}, {"preset": "paper"}], ids=str)
def test_a_cells_own_value_cannot_reach_its_prediction(settings):
    frame = people(200)
    model, rows = untrained(frame, **settings)

    def states(rows):
        return model.network.states(model.network.embed(by_column(rows))).numpy()

    before = states(rows.take(slice(16)))
    for column, name in enumerate(model.codebook.names):
        after = states(model.encoder.frame(frame[:16].assign(**{name: frame[name][16:32].to_numpy()})))
        np.testing.assert_array_equal(after[column], before[column])
        assert not np.allclose(after, before)


def test_the_compiled_pass_agrees_with_plain_ops():
    model, rows = untrained(people(200))
    np.testing.assert_allclose(model.judge_all(rows).evidence, model.judge(rows).evidence, atol=1e-3)


def test_related_columns_share_a_group():
    frame = measurements(300, 1).set_axis(["a0"], axis=1).assign(b0=np.random.default_rng(5).normal(size=300))
    frame = frame.assign(**{f"{side}{n}": frame[f"{side}0"] + n * frame.index / 3000 for side in "ab" for n in (1, 2)})
    model, _ = untrained(frame.rename(columns=lambda name: name[::-1]), group_size=3)
    assert [len({model.codebook.names[column][1] for column in group}) for group in model.groups] == [1, 1]
