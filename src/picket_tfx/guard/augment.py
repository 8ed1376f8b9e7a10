"""The augmented set of section 5: clean rows, noisy rows that are still classified right, and victims."""

import logging
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from picket_tfx.guard import corruption
from picket_tfx.guard.frame_type import FrameType
from picket_tfx.table.spec import Kind

_LOGGER = logging.getLogger(__name__)
_ROUNDS = 3
_MOST_TRIES = 8  # Corrupted rows for each victim wanted, in one round.
_ENOUGH = 0.15  # Of its victims, the share with which a fault has its full weight.
_NEARLY_ALL = 0.8  # Of its victims, the share after which another round is not worth its time.

type Classify = Callable[[pd.DataFrame], np.ndarray]


class RowRole(IntEnum):
    """What a row is, and its column in the detector's logits."""

    RIGHT = 0  # Clean, and classified right.
    WRONG = 1  # Clean, and classified wrong.
    HARMLESS = 2  # Noisy, and still classified right.
    VICTIM = 3  # Classified wrong because of its noise.


RIGHT, WRONG, HARMLESS, VICTIM = RowRole
SHARES = np.array([0.25, 0.0, 0.25, 0.5])  # The paper's mix, at which a score of one half is the decision.


class Clean(NamedTuple):
    """Clean rows, their class scores, and whether each is classified right."""

    frame: pd.DataFrame
    scores: np.ndarray
    right: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.frame.iloc[rows], self.scores[rows], self.right[rows])


class Augmented(NamedTuple):
    """Rows, their class scores, what each is, and weights: those of `SHARES`, with all clean rows weighing the same."""

    frame: pd.DataFrame
    scores: np.ndarray
    roles: np.ndarray
    weights: np.ndarray


def _noise(shares: tuple[float, float], sizes: tuple[float, float], systematic: bool = False) -> corruption.Fault:
    """The paper's noise at a level and in a direction of each row's own."""

    def fault(frame: pd.DataFrame, numeric: list[str], hit: np.ndarray, rng: np.random.Generator) -> corruption.Changes:
        share = rng.uniform(*shares, len(frame))
        size = np.exp(rng.uniform(np.log(sizes[0]), np.log(sizes[1]), len(frame))) * rng.choice([-1, 1], len(frame))
        return corruption.noise(frame, numeric, hit, rng, share, size, systematic)

    return fault


def _nudges(frame: pd.DataFrame, numeric: list[str], hit: np.ndarray, rng: np.random.Generator) -> corruption.Changes:
    """Every number moves a little, which is what the paper trains on against evasion attacks."""
    return _noise((1, 1), (0.1, 0.5))(frame[numeric], numeric, hit, rng)


def _gaps(frame: pd.DataFrame, numeric: list[str], hit: np.ndarray, rng: np.random.Generator) -> corruption.Changes:
    return {name: column.mask(hit & (rng.random(len(frame)) < 0.2)) for name, column in frame.items()}


def _bugs(frame: pd.DataFrame, numeric: list[str], hit: np.ndarray, rng: np.random.Generator) -> corruption.Changes:
    """Numbers in the wrong unit or at a default, in any column: the named faults each strike only one."""
    changes = {}
    for name in numeric:
        if frame[name].dtype.kind in "iuf":
            wrong = frame[name] * rng.choice([0, 0, 0.001, 3.28, 60, 100], len(frame))
            wrong = wrong.mask(rng.random(len(frame)) < 0.2, -1)
            changes[name] = frame[name].mask(hit & (rng.random(len(frame)) < 1 / len(numeric)), wrong.round(9))
    return changes


# Each fault, and its share of the set.
MIX: dict[str, tuple[corruption.Fault, float]] = {
    "large noise": (_noise((0.1, 0.4), (2, 8)), 0.27),
    "small noise": (_noise((0.1, 0.4), (0.5, 2)), 0.15),
    "shifts": (_noise((0.1, 0.4), (0.5, 2), systematic=True), 0.25),
    "nudges": (_nudges, 0.15),
    "bad joins": (corruption.bad_join, 0.04),
    "wrong units and defaults": (_bugs, 0.06),
    "gaps": (_gaps, 0.04),
    "typos": (corruption.typos, 0.04),
}


def _storable(fault: corruption.Fault, frame_type: FrameType) -> corruption.Fault:
    """`fault`, as far as the columns' types can hold it: no query has a fraction in a column of integers."""

    def within(
        frame: pd.DataFrame, numeric: list[str], hit: np.ndarray, rng: np.random.Generator
    ) -> corruption.Changes:
        changes = fault(frame, numeric, hit, rng)
        return {name: frame_type.columns[name].storable(column, frame[name]) for name, column in changes.items()}

    return within


def augment(
    clean: Clean,
    kinds: Mapping[str, Kind],
    classify: Classify,
    size: int,
    rng: np.random.Generator,
    frame_type: FrameType | None = None,
) -> Augmented:
    """About `size` rows. Noise goes into the rows that are classified right. The work is bounded, whatever flips."""
    kept = clean.take(rng.permutation(len(clean.frame))[: size // 3])
    right = clean.take(np.flatnonzero(clean.right))
    parts = [Augmented(kept.frame, kept.scores, np.where(kept.right, RIGHT, WRONG), np.ones(len(kept.frame)))]
    for name, (unbounded, share) in MIX.items():
        fault = _storable(unbounded, frame_type) if frame_type else unbounded
        try:
            parts += _strike(right, kinds, classify, fault, share, int(share * size / 2), rng)
        except Exception as error:
            # The table lacks such columns, or the classifier refuses such rows, and then gives no wrong answer.
            _LOGGER.info("The detector is trained without %s: %s", name, error)
    # Column by column: joining whole frames that hold times makes pandas 2.3 use a form that NumPy deprecates.
    frame = pd.DataFrame(
        {name: pd.concat([part.frame[name] for part in parts], ignore_index=True) for name in clean.frame}
    )
    scores, roles, weights = map(np.concatenate, zip(*(part[1:] for part in parts), strict=True))
    like = np.where(roles == WRONG, RIGHT, roles)
    return Augmented(frame, scores, roles, weights * SHARES[like] / np.bincount(roles, weights)[like].clip(1e-9))


def _strike(
    clean: Clean,
    kinds: Mapping[str, Kind],
    classify: Classify,
    fault: corruption.Fault,
    share: float,
    wanted: int,
    rng: np.random.Generator,
) -> list[Augmented]:
    """Up to `wanted` victims of one fault, and two thirds as many rows that it leaves right."""
    parts: list[Augmented] = []
    classes = clean.scores.argmax(axis=1)
    harmless_wanted = 2 * wanted // 3
    tries, tried, found = 2 * wanted, 0, 0
    for _ in range(_ROUNDS):
        drawn = rng.integers(len(classes), size=tries)
        rows = clean.frame.iloc[drawn].reset_index(drop=True)
        dirty, changed = corruption.corrupt(rows, kinds, fault, 1.0, int(rng.integers(1 << 31)))
        if not (hit := changed.to_numpy().any(axis=1)).any():
            break
        dirty = dirty[hit]
        scores = classify(dirty)
        answered = np.isfinite(scores).all(axis=1)
        flipped = scores.argmax(axis=1) != classes[drawn[hit]]
        victims = np.flatnonzero(answered & flipped)[: wanted - found]
        harmless = np.flatnonzero(answered & ~flipped)[: 0 if parts else harmless_wanted]
        taken = np.r_[victims, harmless]
        parts.append(
            Augmented(dirty.iloc[taken], scores[taken], np.where(flipped[taken], VICTIM, HARMLESS), np.empty(0))
        )
        tried, found = tried + tries, found + len(victims)
        if found >= _NEARLY_ALL * wanted:
            break
        tries = min((wanted - found) * tried // (found + 1), _MOST_TRIES * wanted // 2)
    # Each fault counts by its share, not by how often it flips; but a handful of victims must not count for many.
    victim_weight = share / max(found, _ENOUGH * wanted)
    harmless_weight = share / harmless_wanted
    return [part._replace(weights=np.where(part.roles == VICTIM, victim_weight, harmless_weight)) for part in parts]
