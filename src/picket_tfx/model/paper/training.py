"""The paper's own training (section 4.2 and Table 2)."""

import keras
import numpy as np
from keras import ops

from picket_tfx.core import progress
from picket_tfx.model.encoding.encoder import Encoded, Tensor
from picket_tfx.model.network.candidates import Candidates
from picket_tfx.model.network.network import by_column
from picket_tfx.model.paper.judge import PaperJudge
from picket_tfx.model.paper.network import PaperNet
from picket_tfx.model.scoring.scorer import Scorer
from picket_tfx.model.training.devices import Hardware
from picket_tfx.model.training.stepping import Stepper
from picket_tfx.model.training.trained import Checkpoint

_WARM_UP, _RECORDING, _EPOCHS = 50, 20, 100


class _Schedule(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, width: int) -> None:
        self.width = width

    def __call__(self, step: Tensor) -> Tensor:
        step = ops.cast(step + 1, "float32")
        return 0.5 * self.width**-0.5 * ops.minimum(ops.rsqrt(step), 300**-1.5 * step)


def train(model: Scorer, rows: Encoded, hardware: Hardware) -> list[Checkpoint]:
    """Warm up, record the losses, leave out the rows that they flag, and train on.

    In an epoch every batch has each column masked in turn. `steps` in the settings shortens all the epochs alike.
    """
    settings, judge, (count, columns) = model.settings, model.judge_layer, rows.tokens.shape
    batch_size = (settings.batch_size or hardware.batch_size) * hardware.replicas
    with hardware.strategy.scope():
        learner = model.network.twin(hardware.policy)
        optimizer = keras.optimizers.Adam(_Schedule(settings.width), beta_2=0.98, epsilon=1e-9)
    assert isinstance(learner, PaperNet) and isinstance(judge, PaperJudge)

    def loss(batch: Encoded, masked: Tensor, negatives: Candidates) -> Tensor:
        batch = by_column(batch)
        state = learner.one_pass(learner.embed(batch), masked, training=True)
        return ops.sum(masked * ops.mean(learner.losses(batch, state, negatives), axis=1))

    take_steps = Stepper(hardware, learner, loss, optimizer)
    rng, each = np.random.default_rng(settings.seed), np.eye(columns, dtype="float32")
    steps = settings.steps or _EPOCHS * columns * -(-count // batch_size)
    kept, recorded, history = np.arange(count), np.zeros((count, columns), "float32"), list[Checkpoint]()
    for epoch in range(1, _EPOCHS + 1):
        take_steps(
            (rows.take(rng.choice(kept, batch_size)), each[done % columns], learner.draw_negatives(rng))
            for done in range((epoch - 1) * steps // _EPOCHS, epoch * steps // _EPOCHS)
        )
        progress.report("Training Picket", epoch, _EPOCHS)
        if _WARM_UP < epoch <= _WARM_UP + _RECORDING or epoch == _EPOCHS:
            model.network.set_weights(learner.get_weights())
            losses = model.judge_all(rows).loss
            recorded += losses / _RECORDING
            mean_loss = losses[kept].sum(axis=1).mean()
            history.append({"step": epoch * steps // _EPOCHS, "loss": mean_loss, "left_out": 1 - len(kept) / count})
        if epoch == _WARM_UP + _RECORDING:
            kept = np.flatnonzero(judge.fit_scale(recorded) <= 0)
    judge.fit_scale(losses)
    return history
