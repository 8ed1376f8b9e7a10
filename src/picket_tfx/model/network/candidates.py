"""The values that a cell's own value competes with, and how common each is."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from picket_tfx.model.encoding import subwords
from picket_tfx.model.encoding.codebook import INVALID, MASKED, MISSING, OTHER, STATES, Codebook
from picket_tfx.model.encoding.encoder import Encoder, Tensor, stacked

CHUNK = 16
_EXACT = 64  # In a larger domain, this many of the commonest values compete always, beside as many sampled ones.


class Candidates(NamedTuple):
    """Chunks of CHUNK values of one column each, laid out as the network lays out cells, with the log of their mass."""

    tokens: Tensor
    numbers: Tensor
    text: Tensor
    log_mass: Tensor


class Pool:
    """Every value that can compete, column after column."""

    def __init__(self, encoder: Encoder) -> None:
        self.codebook = book = encoder.codebook
        tokens, self.values = [], []
        numbers, text = list[np.ndarray](), list[np.ndarray]()
        for entry in book.entries:
            rare = [] if entry.rare is None else list(entry.rare)
            none = np.nan if entry.axis else b""
            values = np.array([none, *entry.values, *(rare or [none])], float if entry.axis else object)
            tokens.append(np.r_[MISSING, STATES + np.arange(len(entry.values)), [OTHER] * max(1, len(rare))])
            self.values.append(values)
            if entry.table is not None:
                text.append(np.asarray(encoder.words(entry, tf.constant(values, tf.string)).vectors))
        if book.numeric:
            scaled = encoder.numbers(slice(book.numeric), tf.constant(stacked(self.values[: book.numeric], 0.0))).scaled
            numbers = [line[: len(own)] for line, own in zip(scaled.numpy(), self.values, strict=False)]
        sizes = [len(own) for own in tokens]
        self.starts = np.cumsum([0, *sizes])
        self.tokens = np.concatenate(tokens).astype("int32")
        self.global_tokens = self.tokens + np.repeat(book.offsets[:-1], sizes)
        self.numbers = np.concatenate([np.zeros(0, "float32"), *numbers])
        self.text = np.concatenate([np.zeros((0, subwords.WIDTH), "float32"), *text])
        self.columns = self.chunk_columns(2 * _EXACT)

    def chunk_columns(self, most: int) -> tuple[int, ...]:
        """The column of each chunk, when a column has at most `most` candidates."""
        chunks = -(-np.minimum(np.diff(self.starts), most) // CHUNK)
        return tuple(np.repeat(np.arange(len(chunks)), chunks).tolist())

    def gather(self, places: np.ndarray, mass: np.ndarray, columns: tuple[int, ...]) -> Candidates:
        """The candidates at `places` [chunks, CHUNK] of the pool."""
        book = self.codebook
        numeric, textual = np.searchsorted(columns, [book.numeric, book.numeric + book.text])
        text = self.text[places[numeric:textual] - self.starts[book.numeric]].transpose(0, 2, 1)
        log_mass = np.log(mass + 1e-30).astype("float32")
        return Candidates(self.tokens[places], self.numbers[places[:numeric]], text, log_mass)


class Marginals:
    """How common each token is among the trusted rows, and how common it would be in a corrupted cell.

    Attributes:
        table: [tokens, 3]: the log of the token's share; the log of its share under noise; and the mass with which
            a cell's own value joins the candidates, which is 0 for a value that always competes.
        support: [tokens, 1], from 0 for a value that two rows hold towards 1 for a common one.

    Args:
        trust: [rows] the chance that a row is clean.
        suspicion: [rows, columns] the chance that a row is corrupted, judged without that cell.
    """

    def __init__(self, pool: Pool, tokens: np.ndarray, trust: np.ndarray, suspicion: np.ndarray | None = None) -> None:
        self.pool, book = pool, pool.codebook
        sizes = np.diff(book.offsets)
        column, state = np.repeat(np.arange(len(sizes)), sizes), np.concatenate([np.arange(n) for n in sizes])
        flat = (tokens + book.offsets[:-1]).ravel()
        counts = np.bincount(flat, np.repeat(trust, len(sizes)), len(state))
        self.support = np.where(state < STATES, 1, np.maximum(counts - 2, 0) / (counts + 4))[:, None]
        counts = np.where((state == MASKED) | (state == INVALID), 1e-9, counts + 0.3)
        share = counts / np.bincount(column, counts)[column]

        noise = _noise(book, column, state, share, np.bincount(flat, minlength=len(state)))
        if suspicion is not None:
            # What turns up in suspect rows far beyond its share is what this table's fault writes.
            found, total = np.bincount(flat, suspicion.ravel(), len(state)), suspicion.sum(axis=0)[column]
            noise += np.maximum(found - total * share - 3 * np.sqrt(found + 1), 0) / (total + 0.02 * len(tokens))

        mass = share[pool.global_tokens] / np.bincount(pool.global_tokens)[pool.global_tokens]
        self._places = np.repeat(pool.starts[list(pool.columns)], CHUNK)
        self._mass, own_mass = np.zeros(len(self._places)), np.zeros(len(state))
        self._tails = []
        for index, first in enumerate(CHUNK * np.searchsorted(pool.columns, np.arange(len(sizes)))):
            places = np.arange(*pool.starts[index : index + 2])
            if len(places) > 2 * _EXACT:
                places, tail = np.split(places[np.argsort(-mass[places], kind="stable")], [_EXACT])
                slots = slice(first + _EXACT, first + 2 * _EXACT)
                self._tails.append((slots, tail, np.cumsum(mass[tail]) / mass[tail].sum()))
                self._mass[slots] = own_mass[pool.global_tokens[tail]] = mass[tail].sum() / _EXACT
            if book.entries[index].table is not None:
                own_mass[book.offsets[index] + OTHER] += mass[pool.starts[index + 1] - 1]
            self._places[first : first + len(places)], self._mass[first : first + len(places)] = places, mass[places]
        self.table = np.stack([np.log(share), np.log(noise), own_mass], axis=1).astype("float32")

    def draw(self, rng: np.random.Generator) -> Candidates:
        """The commonest values of each column, and negatives sampled from the rest by their mass."""
        places = self._places.copy()
        for slots, tail, cumulative in self._tails:
            drawn = np.searchsorted(cumulative, (np.arange(_EXACT) + rng.random(_EXACT)) / _EXACT)
            places[slots] = tail[np.minimum(drawn, len(tail) - 1)]
        return self.pool.gather(places.reshape(-1, CHUNK), self._mass.reshape(-1, CHUNK), self.pool.columns)


def _noise(book: Codebook, column: np.ndarray, state: np.ndarray, share: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Each token's share in a corrupted cell: another row's value, any word of the domain, or a new word.

    The number head adds the density of a new number.
    """
    distinct = np.array([max(entry.distinct, 1) for entry in book.entries])[column]
    # A rare word's share was counted with the very cell that is judged, so it looks likelier than it is (Good-Turing).
    once, twice = seen[book.offsets[:-1] + OTHER], np.bincount(column, (seen == 2) & (state >= STATES))
    discount = np.minimum(once / (once + 2 * twice + 1), 0.95)[column]
    known = (0.3 * share + 0.6 / distinct) / (1 - (1 + discount) / np.maximum(seen, 2))
    word = np.where(state == OTHER, 0.1 + 0.2 * share, known)
    return np.where(state == MISSING, 0.3 * share + 0.002, np.where(column < book.numeric, 0.3 * share, word))
