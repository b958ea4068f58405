"""Labels beside points, clear of other points and of each other. Vega-Lite has no such layout."""

import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import pairwise

from leaderboard.charts.chart import FONT_SIZE, INK, SOFT, Spec, datum, layer, pixels
from leaderboard.rows import Row

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # Left, top, right, bottom.

LINE_HEIGHT = FONT_SIZE + 2
MARKER_RADIUS = 6
CLEARANCE = 2
# Up and to the left comes first, since nothing of a frontier's group lies there.
DIRECTIONS = ((-1, -1), (-1, 0), (0, -1), (1, 0), (1, -1), (1, 1), (-1, 1), (0, 1))
DISTANCES = (8, 20, 34, 50, 70, 95, 125, 160)


def text_width(text: str) -> float:
    """Guess generously, as the reader's font is unknown."""
    return FONT_SIZE * sum(map(_ems, text))


def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1
    return 0.72 if character.isupper() or character in "mw" else 0.55


def shortened(text: str, room: float) -> str:
    """Cut from the middle, since figures and footnote marks stand at the end."""
    keep = min(len(text), 200) // 2
    cut = text
    while text_width(cut) > room and keep > 1:
        keep -= 1
        cut = f"{text[:keep]}…{text[-keep:]}"
    return cut


def margins(left: float, right: float = 0) -> Spec:
    """Leave room for words of these widths beside a plot to grow, in a wider font than Vega measured."""
    return {"left": 5 + left * 0.17, "right": 5 + right * 0.17, "top": 5, "bottom": 5}


def stairs(corners: Sequence[Point]) -> list[Box]:
    """Give the space that a line takes which goes right, then up, from each point to the next."""
    boxes = []
    for (left, bottom), (right, top) in pairwise(corners):
        boxes.append((left, bottom - CLEARANCE, right, bottom + CLEARANCE))
        boxes.append((right - CLEARANCE, top, right + CLEARANCE, bottom))
    return boxes


def label_layers(
    places: Mapping[str, Point], wanted: Sequence[tuple[Row, str]], size: Point, avoid: Sequence[Box] = ()
) -> list[Spec]:
    """Label each wanted row for which there is room. `places` has every point, by its row's key.

    No label lies on a box in `avoid`, though the line that leads to it may cross one."""
    taken = [(x - MARKER_RADIUS, y - MARKER_RADIUS, x + MARKER_RADIUS, y + MARKER_RADIUS) for x, y in places.values()]
    texts = []
    leaders = []
    for row, label in wanted:
        lines = textwrap.wrap(label, 24 if size[0] < 500 else 60, break_on_hyphens=False)
        (x, y) = places[row.key]
        width = max(map(text_width, lines), default=0)
        height = LINE_HEIGHT * len(lines)
        for distance, (across, down) in ((d, direction) for d in DISTANCES for direction in DIRECTIONS):
            near_x = x + across * distance
            near_y = y + down * distance
            left = near_x + (across - 1) * width / 2
            top = near_y + (down - 1) * height / 2
            # A leader that ran through another point would seem to end there.
            leader_path = ((x + across * step, y + down * step) for step in range(MARKER_RADIUS + 1, distance + 1, 3))
            box = left, top, left + width, top + height
            if _is_free(box, [*taken, *avoid], size) and all(_is_free(dot + dot, taken, size) for dot in leader_path):
                taken.append(box)
                align = ("right", "center", "left")[across + 1]
                texts.append(datum([row], left=near_x, top=top + 1, align=align, lines=lines))
                leaders.append(datum([row], left=x + across * 4, top=y + down * 4, right=near_x, bottom=near_y))
                break
    text = {"type": "text", "align": {"expr": "datum.align"}, "baseline": "top", "lineHeight": LINE_HEIGHT}
    at = {"x": pixels("left"), "y": pixels("top")}
    leader = {"type": "rule", "color": SOFT, "strokeWidth": 0.6}
    return [
        layer(leader, leaders, **at, x2={"field": "right"}, y2={"field": "bottom"}),
        layer(text | {"color": INK}, texts, **at, text={"field": "lines"}),
    ]


def _is_free(box: Box, taken: Sequence[Box], size: Point) -> bool:
    left, top, right, bottom = box
    inside = left >= 2 and top >= 0 and right <= size[0] and bottom <= size[1]
    return inside and not any(_overlap(box, other) for other in taken)


def _overlap(one: Box, other: Box) -> bool:
    left, top, right, bottom = one
    other_left, other_top, other_right, other_bottom = other
    return left < other_right and right > other_left and top < other_bottom and bottom > other_top
