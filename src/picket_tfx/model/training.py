"""Robust training (section 4.2): warm up, record losses, leave suspicious rows out, train on."""

from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.special import expit

from picket_tfx.core import progress
from picket_tfx.model.candidates import Candidates, Marginals
from picket_tfx.model.codebook import MASKED, OTHER, STATES, Codebook
from picket_tfx.model.devices import Hardware
from picket_tfx.model.encoder import Encoded
from picket_tfx.model.layers import Tensor
from picket_tfx.model.model import PicketModel
from picket_tfx.model.network import by_column

X = dict(lr=8e-3, wd=0.05, mask=0.05, swap=0.03, epochs=60, eps=1e-3, trim=0.25, steps=1000, tokdrop=0.0)
_REVIEWS = (0.12, 0.25, 0.4, 0.55, 0.7, 0.85)


def train(
    model: PicketModel, rows: Encoded, hardware: Hardware, start: list[np.ndarray] | None = None
) -> tuple[np.ndarray, list[dict[str, float]]]:
    """Train the model's network on `rows`, of which fewer than half are corrupted.

    Returns:
        The chance that each row is clean, and the figures of each review.
    """
    settings, count = model.settings, len(rows.tokens)
    batch_size = (settings.batch_size or hardware.batch_size) * hardware.replicas
    steps = settings.steps or int(np.clip(X["epochs"] * count / 128, 200, X["steps"]))
    with hardware.strategy.scope():
        learner = model.new_network(hardware.policy)
        schedule = keras.optimizers.schedules.CosineDecay(0.0, steps, warmup_target=X["lr"], warmup_steps=20)
        optimizer = keras.optimizers.AdamW(schedule, X["wd"], beta_2=0.98, epsilon=1e-6)
    learner.set_weights(model.network.get_weights())

    def loss(batch: tuple[Encoded, Encoded], rivals: Candidates) -> Tensor:
        cells = learner(*map(by_column, batch), rivals, training=True)
        # The likelihood has a floor of a little noise, so that a wild cell has no gradient.
        return ops.mean(ops.sum(cells.loss - ops.softplus(cells.evidence + float(np.log(X["eps"]))), axis=0))

    step = hardware.stepper(loss, learner.trainable_weights, optimizer)
    rng = np.random.default_rng(settings.seed)
    trust, history = np.ones(count), []
    stops = [int(share * steps) for share in (*_REVIEWS, 1)]
    for begin, end in zip([0, *stops], stops, strict=False):
        marginals = Marginals(model.pool, rows.tokens, trust)
        learner.set_marginals(marginals)
        for drawn in rng.choice(count, (end - begin, batch_size), p=trust / trust.sum()):
            batch = rows.take(drawn)
            step(
                (batch, _disturb(batch, model.codebook, rng, np.exp(marginals.table[:, 0]) * count)),
                marginals.draw(rng),
            )
        model.network.set_weights(learner.get_weights())
        judged = model.judge_all(rows)
        odds = model.judge_layer.fit_priors(judged.fits)
        # A network that has seen the noise half expects it, so the first review leaves out too many rows on purpose.
        # Later ones let back in those that the cleaner network accepts.
        trust = 1e-6 + (expit(-odds) if history else odds <= np.quantile(odds, 1 - X["trim"]))
        history.append(
            {"step": end, "loss": np.average(judged.loss.sum(axis=1), weights=trust), "left_out": 1 - trust.mean()}
        )
        progress.report("Training Picket", end, steps)
    return trust, history


def _disturb(rows: Encoded, codebook: Codebook, rng: np.random.Generator, counts: Any) -> Encoded:
    """The rows as the network reads them in training: a few cells masked, another row's, or shifted.

    It learns to discount one odd cell, so that the blame for it does not spread to its neighbours.
    """
    numeric, text = slice(codebook.numeric), slice(codebook.numeric, codebook.numeric + codebook.text)
    draw = rng.random(rows.tokens.shape)
    swapped, shifted = draw < X["swap"], draw[:, numeric] < X["swap"] / 2
    donor = rows.take(np.arange(-1, len(draw) - 1))
    shift = (1.5 * codebook.axes.spread / codebook.axes.scale * rng.standard_t(2, shifted.shape)).astype("float32")
    numbers = np.where(shifted, rows.numbers + shift, np.where(swapped[:, numeric], donor.numbers, rows.numbers))
    tokens = np.where(swapped, donor.tokens, rows.tokens)
    tokens[:, numeric][shifted] = OTHER
    if X["tokdrop"]:
        tokens[
            (tokens >= STATES)
            & (rng.random(draw.shape) < X["tokdrop"] / (X["tokdrop"] + counts[tokens + codebook.offsets[:-1]]))
        ] = OTHER
    tokens[draw > 1 - X["mask"]] = MASKED
    return Encoded(tokens, numbers, np.where(swapped[:, text, None], donor.text, rows.text))
