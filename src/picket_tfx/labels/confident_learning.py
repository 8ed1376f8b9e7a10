"""Confident learning: which labels are wrong, from out-of-fold probabilities.

Northcutt, Jiang and Chuang, JAIR 2021. O(rows x classes + rows log rows).

The paper counts every confident disagreement as an error, so where classes overlap it condemns clean labels. Overlap
fades as the model grows surer, and label noise does not. So a class's noise rate is read from the rows most surely in
it, its anchors, and a label is flagged only where that noise explains most of the disagreement among rows like it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.isotonic import IsotonicRegression

# Assumed even where no noise was seen, so that a lone wrong label in an easy table is flagged.
_LEAST_NOISE = 0.005
# Heavy noise looks like a label that is hard to predict. It is believed up to the first rate, or up to the second
# where disagreement is level across most of some class.
_MOST_NOISE, _MOST_LEVEL_NOISE = 0.1, 0.2
_LEVEL = 1.25  # Disagreement is level if, over most of a class, it is at most this many times that of its anchors.
_TINY = 1e-6
# Standard errors in each bound on a rate of disagreement. The larger, the more evidence the decision needs.
_Z_LEVEL = 1  # That disagreement is level.
_Z_RECOGNISED = 2  # That the model is mostly right about a class.
_Z_SHARED_NOISE = 1  # For noise that the other classes show too.
_Z_OWN_NOISE = 3  # For noise that one class shows alone, which may be overlap.
_Z_SELECTION = 1.5  # Anchors are chosen for their low disagreement, so their rate is raised by this much.
_Z_ANCHORS = 4  # Every cut is tried, so a narrower bound would settle on a lucky run.


@dataclass(frozen=True)
class Verdicts:
    """Per row: the log-odds against its label, the chance that it is wrong, and the likeliest class."""

    score: np.ndarray
    chance: np.ndarray
    likeliest: np.ndarray

    @classmethod
    def blank(cls, rows: int) -> Self:
        return cls(np.zeros(rows), np.zeros(rows), np.zeros(rows, int))

    def fill(self, places: np.ndarray, part: Self) -> None:
        self.score[places], self.chance[places], self.likeliest[places] = part.score, part.chance, part.likeliest


class LabelNoise:
    """How labels disagree with a model, learned from `probabilities` (rows, classes) and the given `codes` (rows,).

    Attributes:
        thresholds: (classes,) each class's mean self-confidence.
        joint: (classes, classes) the confident joint: rows by given label and confidently predicted class.
        rates: (classes,) the share of each true class that carries another label.
    """

    def __init__(self, probabilities: np.ndarray, codes: np.ndarray) -> None:
        classes = probabilities.shape[1]
        own = probabilities[np.arange(len(codes)), codes]
        self.thresholds = np.bincount(codes, own, classes) / np.bincount(codes, minlength=classes).clip(1)
        confident = probabilities >= self.thresholds - _TINY
        counted = confident.any(axis=1)
        self.joint = np.zeros((classes, classes), int)
        np.add.at(self.joint, (codes[counted], (probabilities * confident).argmax(axis=1)[counted]), 1)

        likeliest, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        anchors, against = np.zeros(classes), np.zeros(classes)
        self._disagreement, self._most_noise = {}, _MOST_NOISE
        for k in np.unique(likeliest):
            members = np.flatnonzero(likeliest == k)
            members = members[np.argsort(-confidence[members], kind="stable")]
            own_confidence, disagrees = confidence[members].astype(float), (codes[members] != k).astype(float)
            anchors[k] = count = _anchor_count(own_confidence, disagrees)
            against[k] = disagrees[:count].sum()
            most = len(members) - len(members) // 5
            if _wilson(disagrees[:most].mean(), most, _Z_LEVEL) < min(0.5, _LEVEL * against[k] / count):
                self._most_noise = _MOST_LEVEL_NOISE
            disagrees[:count] = against[k] / count
            curve = IsotonicRegression(increasing=False, out_of_bounds="clip")
            self._disagreement[k] = curve.fit(own_confidence, disagrees)
        rates = against / anchors.clip(1)
        # A class that the model cannot recognise looks like noise in the others, so its labels are not doubted.
        self._recognised = _wilson(rates, anchors.clip(1), _Z_RECOGNISED) < 0.5
        self.rates = _noise_rates(rates, anchors * self._recognised, against * self._recognised) * self._recognised

    def judge(self, probabilities: np.ndarray, codes: np.ndarray) -> Verdicts:
        """Verdicts on rows that the model behind `probabilities` was not trained on.

        With q the probability of the given label, `score` is log((1 - q) / q). Where the model prefers a class k,
        `chance` is odds(noise rate of k) / odds(disagreement among rows predicted as k with that confidence), up to 1.
        """
        own = probabilities[np.arange(len(codes)), codes].astype(float)
        likeliest, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        doubted = (likeliest != codes) & (own < self.thresholds[codes]) & self._recognised[codes]
        chance, noise = np.zeros(len(codes)), self.rates.clip(_LEAST_NOISE, self._most_noise)
        for k in np.unique(likeliest[doubted & self._recognised[likeliest]]):
            members = doubted & (likeliest == k)
            own_confidence = confidence[members].astype(float)
            # The curve counts the row against itself, which matters where disagreements are few.
            disagreement = np.minimum(self._disagreement[k].predict(own_confidence), 1 - own_confidence)
            chance[members] = np.minimum(1, _odds(noise[k]) / _odds(disagreement))
        return Verdicts(-np.log(_odds(own)), chance, likeliest)


def _noise_rates(observed: np.ndarray, anchors: np.ndarray, against: np.ndarray) -> np.ndarray:
    """Each class's noise rate: that of the other classes, held between a lower bound on its own and its own.

    Args:
        observed: (classes,) the disagreement among each class's anchors.
        anchors, against: (classes,) how many anchors count as evidence, and how many of those carry another label.
    """
    others = (anchors.sum() - anchors).clip(1)
    elsewhere = _wilson((against.sum() - against) / others, others, -_Z_SHARED_NOISE)
    at_least = _wilson(observed, anchors.clip(1), -_Z_OWN_NOISE).clip(0)
    return _wilson(np.clip(elsewhere, at_least, observed), max(anchors.sum(), 1), _Z_SELECTION)


def _odds(chance: np.ndarray | float) -> np.ndarray:
    return (np.asarray(chance) + _TINY) / (1 - chance + _TINY)


def _anchor_count(own_confidence: np.ndarray, disagrees: np.ndarray) -> int:
    """How many of a class's rows, surest first, give the lowest upper bound on its disagreement."""
    # A cut between equally sure rows would follow the table's order.
    counts = np.flatnonzero(np.diff(own_confidence, append=-1)) + 1
    return int(counts[_wilson(np.cumsum(disagrees)[counts - 1] / counts, counts, _Z_ANCHORS).argmin()])


def _wilson(rate: np.ndarray, rows: np.ndarray | float, z: float) -> np.ndarray:
    """Wilson's score bound on a rate p over n rows: upper for z > 0, and lower for z < 0.

    (p + z^2 / 2n + z sqrt(p (1 - p) / n + z^2 / 4n^2)) / (1 + z^2 / n)
    """
    spread = z * np.sqrt(rate * (1 - rate) / rows + z**2 / (4 * rows**2))
    return (rate + z**2 / (2 * rows) + spread) / (1 + z**2 / rows)
