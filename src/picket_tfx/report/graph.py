"""Steps, and the artifacts that pass between them, as an SVG picture that reads downwards."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from picket_tfx.report.page import environment


class _Point(NamedTuple):
    x: int
    y: int


_BOX = _Point(210, 44)
_PITCH = _Point(250, 84)  # From one box's corner to the next.
_MARGIN = 10
_BOW_PER_LEVEL = 20
_ROOM_PER_LEVEL = 16  # For the bows, which reach about three quarters of the way to their control points.


def draw(steps: Sequence[tuple[str, str]], edges: Sequence[tuple[int, int, str]]) -> str:
    """`steps` are names with a note, each after those that it depends on. An edge is two of their places and a name."""
    depths = [0] * len(steps)
    for start, end, _ in sorted(edges, key=lambda edge: edge[1]):
        depths[end] = max(depths[end], depths[start] + 1)
    taken, places = Counter[int](), []
    for depth in depths:
        places.append(_Point(_MARGIN + _PITCH.x * taken[depth], _MARGIN + _PITCH.y * depth))
        taken[depth] += 1
    lines = [(_path(places[start], places[end]), name) for start, end, name in edges]
    size = _PITCH.x * max(taken.values()) + _ROOM_PER_LEVEL * len(taken), _PITCH.y * len(taken)
    return (
        environment()
        .get_template("graph.svg")
        .render(steps=zip(steps, places, strict=True), lines=lines, size=size, box=_BOX)
    )


def _path(start: _Point, end: _Point) -> str:
    (x0, y0), (x1, y1), (width, height) = start, end, _BOX
    if y1 - y0 == _PITCH.y:
        return f"M{x0 + width / 2},{y0 + height} L{x1 + width / 2},{y1}"
    # An edge that skips a level bows out to the right of the boxes between.
    bow = max(x0, x1) + width + _BOW_PER_LEVEL * (y1 - y0) / _PITCH.y
    return f"M{x0 + width},{y0 + height / 2} C{bow},{y0 + height} {bow},{y1} {x1 + width},{y1 + height / 2}"
