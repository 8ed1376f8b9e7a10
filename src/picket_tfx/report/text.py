"""Cells, counts and shares as text that is short and safe to show."""

import re
from typing import Any

import numpy as np

from picket_tfx.core.cells import as_text, clip

LIST_LENGTH = 20

# Control characters, line separators, the marks that reorder text, and halves of surrogate pairs.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def clip_cell(cell: Any) -> Any:
    """A cell of bounded size. Text stays text and a list stays a list."""
    if isinstance(cell, str):
        return clip(cell)
    if isinstance(cell, bytes):
        return clip(cell.decode(errors="backslashreplace"))
    if isinstance(cell, list | tuple | np.ndarray):
        return [clip_cell(item) for item in cell[:LIST_LENGTH]]
    return cell


def cell_text(cell: Any) -> str:
    """A cell as short text. tf.Example holds float32, whose 12.449999809265137 is shown as 12.45."""
    text = as_text(cell)
    widened = isinstance(cell, float) and len(text) > 15 and abs(cell) < 1e9 and cell == float(np.float32(cell))
    return as_text(np.float32(cell)) if widened else clip(text)


def visible(text: str) -> str:
    """`text` with what would steer a terminal or hide on a page written as an escape, such as \\x1b."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def mentions(sentence: str, name: str) -> bool:
    """Whether `sentence` holds `name` as a whole word: "average" does not mention "age"."""
    return not name or (name in sentence and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sentence)))


def percent(part: float, whole: float = 1.0) -> str:
    """A share that reads 0% or 100% only when it is exactly that."""
    share = 100 * part / whole if whole else 0.0
    if 0 < share < 0.1:
        return "<0.1%"
    if 99.9 < share < 100:
        return ">99.9%"
    return f"{share:.0f}%" if 10 <= share <= 99 or share in (0, 100) else f"{share:.1f}%"


def counted(count: int, one: str, many: str | None = None) -> str:
    """Such as "1 row" and "1,200 rows"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"
