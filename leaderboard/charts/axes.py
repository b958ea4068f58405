"""Scales, and the frame of an x-y plot with its labels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from leaderboard.charts.canvas import MARGIN, WIDTH, Canvas, Point, text_width

Box = tuple[float, float, float, float]  # Left, top, right, bottom.


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: dict[float, str]
    place: Callable[[float], float]  # From 0 to 1 along the axis.


def score_axis(title: str, scores: Sequence[float]) -> Axis:
    """From zero, so that no gap looks larger than it is."""
    top = min(100, max(20, math.ceil(max(scores) * 5 + 0.01) * 20))
    ticks = {tick / 100: str(tick) for tick in range(0, top + 1, 20 if top > 40 else 10)}
    return Axis(title, ticks, lambda score: score * 100 / top)


def cost_axis(title: str, costs: Sequence[float], sign: str = "$") -> Axis:
    """Logarithmic. Zero has no logarithm, so it gets a place of its own before the scale."""
    powers = [math.log10(cost) for cost in costs if cost > 0] or [-2, 0]
    low, high = min(powers) - 0.12, max(powers) + 0.12
    if high - low < 1:
        low, high = (low + high - 1) / 2, (low + high + 1) / 2
    start = 0.14 if 0 in costs else 0
    decades = range(math.floor(low), math.ceil(high) + 1, math.ceil((high - low) / 8))
    steps = [Decimal(step).scaleb(power) for power in decades for step in ((1, 2, 5) if high - low < 3 else (1,))]
    ticks = {
        float(step): f"{sign}{step:,.2f}" if 0.09 < step < 1 else f"{sign}{step:,f}"
        for step in steps
        if low <= math.log10(step) <= high
    }
    return Axis(
        title,
        ({0.0: "free"} if start else {}) | ticks,
        lambda cost: start + (1 - start) * (math.log10(cost) - low) / (high - low) if cost else 0.04,
    )


def size_axis(title: str, ticks: dict[float, str]) -> Axis:
    """Logarithmic, with a tick at each size."""
    low, high = math.log(min(ticks)), math.log(max(ticks))
    return Axis(title, ticks, lambda size: 0.06 + 0.88 * (math.log(size) - low) / (high - low))


class Plot:
    def __init__(self, canvas: Canvas, x: Axis, y: Axis, height: float = 300) -> None:
        self.canvas, self.x, self.y = canvas, x, y
        self.left = MARGIN + 28 + max(map(text_width, y.ticks.values()))
        self.top, self.right, self.bottom = canvas.y + 14, WIDTH - 28, canvas.y + 14 + height
        self.taken: list[Box] = []
        for value, label in x.ticks.items():
            across = self.left + x.place(value) * (self.right - self.left)
            canvas.line([(across, self.top), (across, self.bottom)], "grid")
            canvas.text((across, self.bottom + 17), label, "soft", "middle")
        for value, label in y.ticks.items():
            down = self.bottom - y.place(value) * height
            canvas.line([(self.left, down), (self.right, down)], "grid")
            canvas.text((self.left - 8, down + 4), label, "soft", "end")
        canvas.line([(self.left, self.top), (self.left, self.bottom), (self.right, self.bottom)], "soft")
        canvas.text(((self.left + self.right) / 2, self.bottom + 37), x.title, anchor="middle")
        middle = (self.top + self.bottom) / 2
        canvas.text((-middle, MARGIN + 10), y.title, anchor="middle").set("transform", "rotate(-90)")
        canvas.y = self.bottom + 44

    def at(self, x: float, y: float) -> Point:
        across = self.left + self.x.place(x) * (self.right - self.left)
        return across, self.bottom - self.y.place(y) * (self.bottom - self.top)

    def avoid(self, start: Point, end: Point) -> None:
        """Keep labels off a level or upright line."""
        (left, right), (top, bottom) = sorted((start[0], end[0])), sorted((start[1], end[1]))
        self.taken.append((left - 1, top - 1, right + 1, bottom + 1))

    def label_all(self, labels: Sequence[tuple[Point, str]]) -> str:
        """Earlier labels get the better places. One that fits nowhere becomes a number in the key."""
        self.taken += [(x - 6, y - 6, x + 6, y + 6) for (x, y), _ in labels]
        key: list[str] = []
        for point, words in labels:
            if not self._label(point, words, (0, -10, 10, -25, 25)):
                key.append(f"{len(key) + 1}: {words}")
                if not self._label(point, str(len(key)), (0, -10, 10, -25, 25, -39, 39, -53, 53)):
                    self.canvas.text((point[0] + 8, point[1] + 4), str(len(key)))
        return ".  ".join(key)

    def _label(self, point: Point, words: str, lifts: Sequence[int]) -> bool:
        (x, y), width = point, text_width(words)
        for lift in lifts:
            gap = 9 if abs(lift) < 20 else 16
            for side, left in ((1, x + gap), (-1, x - gap - width)):
                box = (left - 2, y + lift - 6.5, left + width + 2, y + lift + 6.5)
                if self._is_free(box):
                    self.taken.append(box)
                    if abs(lift) > 20:
                        self.canvas.line([(x + side * 2, y + lift / 6), (x + side * 13, y + lift)], "soft", 0.6)
                    self.canvas.text((x + side * gap, y + lift + 4), words, anchor="start" if side > 0 else "end")
                    return True
        return False

    def _is_free(self, box: Box) -> bool:
        left, top, right, bottom = box
        inside = left > self.left and right < WIDTH - 6 and top > self.top - 10 and bottom < self.bottom
        return inside and not any(left < t[2] and t[0] < right and top < t[3] and t[1] < bottom for t in self.taken)
