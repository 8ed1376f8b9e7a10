"""The detectors: one for each predicted class, and a pooled one for the classes that are too rare."""

from typing import Any, NamedTuple, Protocol

import keras
import numpy as np
from keras import ops

from picket_tfx.core import progress
from picket_tfx.guard.augment import HARMLESS, RIGHT, SHARES, VICTIM, WRONG
from picket_tfx.model.encoding.encoder import Tensor
from picket_tfx.model.network.layers import SeededLayer
from picket_tfx.model.training.devices import Hardware
from picket_tfx.model.training.stepping import Stepper

POOLED = 0
_LEAST_ROWS = 30  # Clean rows, and as many victims, with which a class gets a detector of its own.
_POOLED_SHARE = 0.1
_ROLES = len(SHARES)
_WIDTH, _BATCH_ROWS = 64, 256
_LEARNING_RATE, _WEIGHT_DECAY = 8e-3, 0.3
_REPORTS = 4
_JITTER, _DROPOUT = 0.1, 0.2
# In traffic, clean rows outnumber noisy ones by far more than in the augmented set.
_HARMLESS_IN_TRAFFIC = 0.02
MOST_LOG_ODDS = 30  # Certainty, in effect, and its exponential is still a finite float32.
_ROWS_PER_100_STEPS = 3000


class Detector(Protocol):
    def __call__(self, features: Tensor, detector: Tensor, /) -> Tensor:
        """The log-odds [rows, 2] that `calibration.Scale` takes, from `features` and each row's `detector` number."""


def choose_detectors(clean: np.ndarray, victims: np.ndarray, classes: int) -> np.ndarray:
    """Each class's detector, from the classes predicted for the clean rows and for the victims."""
    enough = np.minimum(*(np.bincount(predicted, minlength=classes) for predicted in (clean, victims))) >= _LEAST_ROWS
    return np.where(enough, np.cumsum(enough), POOLED)


class TrainingSet(NamedTuple):
    """What a detector learns from: for each row, its features, its detector, its role and its weight."""

    features: np.ndarray
    detector: np.ndarray
    roles: np.ndarray
    weights: np.ndarray

    def draw(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        return rng.choice(len(self.roles), shape, p=self.weights / self.weights.sum())


class DetectorNet(SeededLayer):
    """Two hidden layers that tell a row's role. The detectors share kernels; each has its own gains and biases."""

    def __init__(self, features: int, detectors: int, seed: int, **kwargs: Any) -> None:
        super().__init__("detector", np.random.default_rng(seed), autocast=False, dtype="float32", **kwargs)
        self.first = self.normal("first", features, 2 * _WIDTH, scale=0.5 * features**-0.5)
        self.second = self.normal("second", 2 * _WIDTH, _WIDTH, scale=_WIDTH**-0.5)
        self.last = self.normal("last", _WIDTH, _ROLES, scale=_WIDTH**-0.5)
        # Half of the first layer starts with a sign of the detector's own: what hurts one class helps another.
        gains = np.c_[np.ones((detectors, _WIDTH)), self._rng.choice([-1.0, 1.0], (detectors, _WIDTH))]
        self.own = self.given("own", np.c_[gains, np.zeros((detectors, 3 * _WIDTH + _ROLES))], trainable=True)

    def logits(self, features: Tensor, detector: Tensor) -> Tensor:
        own = ops.matmul(ops.one_hot(detector, self.own.shape[0]), self.own)
        gain, *biases = ops.split(own, [2 * _WIDTH, 4 * _WIDTH, 5 * _WIDTH], axis=1)
        hidden = ops.relu(ops.matmul(features, self.first) * gain + biases[0])
        hidden = ops.relu(ops.matmul(hidden, self.second) + biases[1])
        return ops.matmul(hidden, self.last) + biases[2]

    def call(self, features: Tensor, detector: Tensor) -> Tensor:
        """[rows, 2]: a victim's log-odds against the rows that are classified right, and against ordinary traffic."""
        others = np.zeros((_ROLES, 2), "float32")
        others[[RIGHT, HARMLESS], 0] = 1
        others[[RIGHT, WRONG], 1] = 1
        others[HARMLESS, 1] = _HARMLESS_IN_TRAFFIC
        logits = self.logits(features, detector)
        against = ops.exp(ops.clip(logits - logits[:, VICTIM, None], -MOST_LOG_ODDS, MOST_LOG_ODDS))
        return -ops.log(ops.matmul(against, others))


def train_network(training: TrainingSet, values: int, hardware: Hardware, seed: int) -> DetectorNet:
    """The last `values` features are the cells' values."""
    width, rng = training.features.shape[1], np.random.default_rng(seed)
    steps = 100 * int(np.clip(len(training.roles) // _ROWS_PER_100_STEPS, 8, 30))
    shape = width, int(training.detector.max()) + 1
    with hardware.strategy.scope():
        learner = DetectorNet(*shape, seed)
        schedule = keras.optimizers.schedules.CosineDecay(0.0, steps, warmup_target=_LEARNING_RATE, warmup_steps=20)
        optimizer = keras.optimizers.AdamW(schedule, _WEIGHT_DECAY, beta_2=0.99)

    def loss(batch: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        features, detector, roles = batch
        return ops.mean(
            ops.sparse_categorical_crossentropy(roles, learner.logits(features, detector), from_logits=True)
        )

    rows = max(_BATCH_ROWS, hardware.batch_size) * hardware.replicas
    # Each clean row is behind many noisy ones. Without dropout and jitter the network learns to recognise it.
    jitter = _JITTER * rng.standard_normal((4 * rows, width), "float32")
    kept = np.ones_like(jitter)
    kept[:, width - values :] = (rng.random((len(kept), values)) > _DROPOUT) / (1 - _DROPOUT)

    def inputs(drawn: np.ndarray) -> tuple[tuple[Tensor, Tensor, Tensor]]:
        start = rng.integers(3 * rows)
        some = slice(start, start + rows)
        # The pooled detector learns from a share of every class.
        detector = np.where(rng.random(rows) < _POOLED_SHARE, POOLED, training.detector[drawn]).astype("int32")
        return (
            (training.features[drawn] * kept[some] + jitter[some], detector, training.roles[drawn].astype("int32")),
        )

    take_steps = Stepper(hardware, learner, loss, optimizer)
    for done, part in enumerate(training.draw(rng, _REPORTS, steps // _REPORTS, rows), 1):
        take_steps(map(inputs, part))
        progress.report("Training the victim detector", done * len(part), steps)
    network = DetectorNet(*shape, seed)
    network.set_weights(learner.get_weights())
    return network
