"""Names, counts and shares as short text for a message."""

from collections.abc import Iterable

CELL_LENGTH = 200  # The most of a cell that a page shows.


def listed(names: Iterable[object], most: int = 20) -> str:
    """Names for a one-line message."""
    shown = [str(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def clip(text: str, length: int = CELL_LENGTH) -> str:
    """`text`, ending in "..." if it was longer than `length`."""
    return text if len(text) <= length else text[: length - 3] + "..."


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
