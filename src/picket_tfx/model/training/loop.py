"""Robust training (section 4.2): warm up, record losses, leave suspicious rows out, train on."""

import keras
import numpy as np
from keras import ops
from scipy.special import expit

from picket_tfx.core import progress
from picket_tfx.model.encoding.codebook import MASKED, OTHER, Codebook
from picket_tfx.model.encoding.encoder import Encoded, Tensor
from picket_tfx.model.network.candidates import Candidates, Marginals
from picket_tfx.model.network.layers import hide
from picket_tfx.model.network.network import by_column
from picket_tfx.model.scoring.outlyingness import FITTED_ROWS
from picket_tfx.model.scoring.scorer import Scorer
from picket_tfx.model.training.devices import Hardware
from picket_tfx.model.training.stepping import Stepper
from picket_tfx.model.training.trained import Checkpoint
from picket_tfx.model.training.trust import LEFT_OUT, Reviews

_LEARNING_RATE = 8e-3
_REVIEWS = (0.1, 0.2, 0.3, 0.42, 0.52, 0.62, 0.71, 0.8, 0.9, 1)
_MOST_FIRST_STEPS = 70


def train(
    model: Scorer, rows: Encoded, mistyped: np.ndarray, hardware: Hardware, warm: bool
) -> tuple[Encoded, list[Checkpoint]]:
    """Train the model's network on `rows`, of which fewer than half are corrupted. A `warm` one takes fewer steps.

    The `mistyped` rows count towards the dirty share, and are never learned from.

    Returns:
        The rows that it trusts, and the figures of each review.
    """
    settings, count = model.settings, len(rows.tokens)
    # An invalid cell is flagged whatever the network says, and the rest of its row is as good as any.
    rows = rows._replace(tokens=np.asarray(hide(rows.tokens, False)))
    batch_size = (settings.batch_size or hardware.batch_size) * hardware.replicas
    steps = settings.steps or int(np.clip(60 * count / 128, 200, 1500) * (0.6 if warm else 1))
    with hardware.strategy.scope():
        learner = model.network.twin(hardware.policy)
        schedule = keras.optimizers.schedules.CosineDecay(0.0, steps, warmup_target=_LEARNING_RATE, warmup_steps=20)
        decay = keras.Variable(most_decay := float(np.clip(2500 / count, 0.05, 3)), trainable=False)
        optimizer = keras.optimizers.AdamW(schedule, decay, beta_2=0.98, epsilon=1e-6)
    learner.set_weights(model.network.get_weights())

    def loss(batch: tuple[Encoded, Encoded], negatives: Candidates) -> Tensor:
        cells = learner(*map(by_column, batch), negatives, training=True)
        # The likelihood has a floor of a little noise, so that a wild cell has no gradient.
        return ops.mean(ops.sum(cells.loss - ops.softplus(cells.evidence + float(np.log(1e-3))), axis=0))

    take_steps = Stepper(hardware, learner, loss, optimizer)
    rng = np.random.default_rng(settings.seed)
    trust = np.ones(count)
    history: list[Checkpoint] = []
    # A network of a few dozen rows is sure of what it has merely memorised.
    model.judge_layer.confidence.assign([count / (count + 30)])
    reviews = Reviews(rows, model.codebook, model.groups)
    stops = [int(share * steps) for share in _REVIEWS]
    # Given long enough with every row, the network would learn a systematic fault.
    stops[0] = min(stops[0], _MOST_FIRST_STEPS)
    for review, (begin, end) in enumerate(zip([0, *stops], stops, strict=False)):
        trust[mistyped] = LEFT_OUT
        marginals = Marginals(model.pool, rows.tokens, trust, reviews.suspicion)
        learner.set_marginals(marginals)
        # As rare as the table's own errors, since the network can be no surer than its input is sound.
        swapped = np.clip(history[-1]["corrupted"] if history else 1, 0.01, 0.2) / max(10, 0.7 * rows.tokens.shape[1])
        batches = map(rows.take, rng.choice(count, (end - begin, batch_size), p=trust / trust.sum()))
        take_steps(((batch, _disturb(batch, model.codebook, swapped, rng)), marginals.draw(rng)) for batch in batches)
        model.network.set_weights(learner.get_weights())
        judged = model.judge_all(rows)
        log_odds = model.judge_layer.fit_priors(judged.fits)
        trust = reviews.trust(judged, log_odds)
        if review:
            # Decay stops a small table from being memorised. If the trimmed rows fit anyway, it only blunts.
            decay.assign(most_decay * np.clip(reviews.peak / 0.1, 0.1, 1))
        mean_loss = np.average(judged.loss.sum(axis=1), weights=trust)
        history.append(
            {"step": end, "loss": mean_loss, "left_out": 1 - trust.mean(), "corrupted": expit(log_odds).mean()}
        )
        progress.report("Training Picket", end, steps)
    trusted = log_odds <= max(0, np.median(log_odds))
    first = np.flatnonzero(trusted)[:FITTED_ROWS]
    points = np.asarray(model.judge_layer.positions(by_column(rows.take(first))))
    model.judge_layer.outlyingness.fit(points, judged.loss[first], expit(log_odds).mean())
    return rows.take(trusted), history


def _disturb(rows: Encoded, codebook: Codebook, share: float, rng: np.random.Generator) -> Encoded:
    """The rows as the network reads them in training: a few cells masked, and a `share` another row's or shifted.

    It learns to discount one odd cell, so that the blame for it does not spread to its neighbours.
    """
    numeric, text = slice(codebook.numeric), slice(codebook.numeric, codebook.numeric + codebook.text)
    draw = rng.random(rows.tokens.shape)
    swapped, shifted = draw < share, draw[:, numeric] < share / 2
    donor = rows.take(np.arange(-1, len(draw) - 1))
    shift = (1.5 * codebook.axes.spread / codebook.axes.scale * rng.standard_t(2, shifted.shape)).astype("float32")
    numbers = np.where(shifted, rows.numbers + shift, np.where(swapped[:, numeric], donor.numbers, rows.numbers))
    tokens = np.where(swapped, donor.tokens, rows.tokens)
    tokens[:, numeric][shifted] = OTHER
    # Some rows have many cells masked, as when the blamed ones are repaired.
    tokens[draw > np.where(rng.random((len(draw), 1)) < 0.1, 0.65, 0.95)] = MASKED
    vectors = np.where(swapped[:, text, None], donor.text, rows.text)
    return Encoded(tokens, numbers, vectors + 0.5 * rng.standard_normal(vectors.shape, "float32"))
