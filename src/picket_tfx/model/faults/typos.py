"""Misspelt words. There can be so many that a network takes an unknown word for a normal value of their column."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from picket_tfx.model.encoding import raw
from picket_tfx.table.spec import Kind

_RARER = 20  # How many times commoner a word is than its misspelling.
_LENGTHS = range(4, 41)
_MOST_WORDS = 2000


def find(sample: pd.DataFrame, kinds: Mapping[str, Kind]) -> np.ndarray:
    """The rows with a rare word one letter away from a common one, in a column where most rare words are such."""
    mistyped = np.zeros(len(sample), bool)
    for name in (name for name, kind in kinds.items() if not kind.is_measure):
        codes, words = pd.factorize(raw.read_words(sample[name]).per_row())
        counts, words = np.bincount(codes), [word.decode().casefold() for word in words]
        # By each form of a word, how many rows hold the commonest word with that form.
        common = [at for at in np.argsort(counts) if counts[at] >= _RARER and len(words[at]) in _LENGTHS]
        holders = {form: counts[at] for at in common for form in _forms(words[at])}
        rare = np.flatnonzero(counts * _RARER <= max(holders.values(), default=0)).tolist()
        if rare and np.mean([_nearest(words[at], holders) >= _RARER * counts[at] for at in rare[:_MOST_WORDS]]) > 0.5:
            mistyped |= np.isin(codes, [at for at in rare if _nearest(words[at], holders) >= _RARER * counts[at]])
    return mistyped if mistyped.mean() < 0.5 else np.zeros(len(sample), bool)


def _nearest(word: str, holders: Mapping[str, int]) -> int:
    """How many rows hold the commonest word that is one letter away."""
    return max(holders.get(form, 0) for form in _forms(word))


def _forms(word: str) -> list[str]:
    """The word, and the word without each letter. Digits stay, since codes differ by them on purpose."""
    return [word, *(word[:at] + word[at + 1 :] for at in range(len(word[: _LENGTHS[-1]])) if not word[at].isdigit())]
