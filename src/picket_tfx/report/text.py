"""Cells, counts and shares as text that is short and safe to show."""

import re

import numpy as np

from picket_tfx.core.text import clip
from picket_tfx.table.cells import as_text

LIST_LENGTH = 20
_WIDENED_LENGTH = 15  # A float32 has at most 9 digits of its own; a longer text shows the noise of widening.
_WIDENED_LIMIT = 1e9  # A larger float32 would be shown with an exponent.

# Control characters, line separators, the marks that reorder text, and halves of surrogate pairs.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def clip_cell(cell: object) -> object:
    """A cell of bounded size. Text stays text and a list stays a list."""
    if isinstance(cell, str):
        return clip(cell)
    if isinstance(cell, bytes):
        return clip(cell.decode(errors="backslashreplace"))
    if isinstance(cell, list | tuple | np.ndarray):
        return [clip_cell(item) for item in cell[:LIST_LENGTH]]
    return cell


def cell_text(cell: object) -> str:
    """A cell as short text. tf.Example holds float32, whose 12.449999809265137 is shown as 12.45."""
    text = as_text(cell)
    if isinstance(cell, float) and len(text) > _WIDENED_LENGTH and _fits_float32(cell):
        return as_text(np.float32(cell))
    return clip(text)


def _fits_float32(number: float) -> bool:
    return abs(number) < _WIDENED_LIMIT and number == float(np.float32(number))


def visible(text: str) -> str:
    """`text` with what would steer a terminal or hide on a page written as an escape, such as \\x1b."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def mentions(sentence: str, name: str) -> bool:
    """Whether `sentence` holds `name` as a whole word: "average" does not mention "age"."""
    return not name or (name in sentence and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sentence)))
