"""SVG shapes. Each has its light colour as an attribute, for print, and a class that a page can restyle."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, tostring

from leaderboard.formats import one_line

WIDTH, MARGIN, FONT = 740, 16, 12
SERIES = ("#0b6bb5", "#d1590a", "#0a8a66", "#a2489a", "#a07800", "#3b9fc9", "#b3263a", "#6a6f2b")
COLOURS = {"ink": "#1b2028", "soft": "#5b6472", "grid": "#e2e5ea", "paper": "#ffffff"} | {
    f"s{index}": colour for index, colour in enumerate(SERIES)
}
SHAPES = (  # Round the origin. They tell series apart without colour.
    "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0z",
    "m-4-4h8v8h-8z",
    "m0-5.5 5.5 5.5-5.5 5.5-5.5-5.5z",
    "m0-5.5 5.5 9.5h-11z",
    "m0 5.5 5.5-9.5h-11z",
)

Point = tuple[float, float]


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    svg: str


def colour(series: int) -> str:
    return f"s{series % len(SERIES)}"


def text_width(text: str) -> float:
    """A generous guess, as the reader's font is unknown."""
    ems = (
        1
        if unicodedata.east_asian_width(c) in "WF"
        else 0.33
        if c in "iljtfr ./()·,-[]"
        else 0.72
        if c.isupper() or c in "mw"
        else 0.58
        for c in text
    )
    return FONT * sum(ems)


def shortened(text: str, room: float) -> str:
    """Cut from the middle, since names differ most at their ends."""
    keep = min(len(text), 200) // 2
    cut = text
    while text_width(cut) > room and keep > 1:
        keep -= 1
        cut = f"{text[:keep]}…{text[-keep:]}"
    return cut


class Canvas:
    """Filled from the top; `y` is the first free line."""

    def __init__(self, title: str, subtitle: str) -> None:
        self.title = title
        font = {"font-family": "Helvetica, Arial, sans-serif", "font-size": str(FONT)}
        self.root = Element("svg", font, xmlns="http://www.w3.org/2000/svg", role="img")
        SubElement(self.root, "title").text = one_line(title)
        self.background = self._add("rect", fill="paper", width=WIDTH)
        self.text((MARGIN, 27), title, bold=True).set("font-size", "15")
        self.y = 32.0
        self.notes([subtitle])
        self.y += 8

    def text(self, at: Point, words: str, ink: str = "ink", anchor: str = "start", bold: bool = False) -> Element:
        element = self._add("text", fill=ink, x=at[0], y=at[1], text_anchor=anchor)
        element.text = one_line(words)
        if bold:
            element.set("font-weight", "bold")
        return element

    def line(self, points: Iterable[Point], ink: str, width: float = 1, dashed: bool = False) -> Element:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        element = self._add("polyline", stroke=ink, points=path, stroke_width=width)
        if dashed:
            element.set("stroke-dasharray", "5 4")
        return element

    def whisker(self, start: Point, end: Point, series: int) -> None:
        self.line([start, end], colour(series), 1.5).set("stroke-opacity", "0.45")

    def marker(self, at: Point, series: int, tip: str = "", hollow: bool = False) -> None:
        ink, path = colour(series), f"M{at[0]:.1f} {at[1]:.1f}{SHAPES[series % len(SHAPES)]}"
        element = self._add("path", fill="paper" if hollow else ink, stroke=ink, d=path, stroke_width=1.3)
        if tip:
            SubElement(element, "title").text = one_line(tip)

    def legend(self, series: Iterable[tuple[int, str]]) -> None:
        x = float(MARGIN)
        self.y += 16
        for index, name in series:
            label = shortened(name, WIDTH - 80)
            if x + text_width(label) + 16 > WIDTH - MARGIN:
                x, self.y = MARGIN, self.y + 18
            self.marker((x + 5, self.y - 4), index)
            self.text((x + 16, self.y), label)
            x += text_width(label) + 34
        self.y += 8

    def notes(self, notes: Sequence[str]) -> None:
        for note in filter(None, notes):
            columns = int(len(note) * (WIDTH - 3 * MARGIN) / text_width(note))
            for line in textwrap.wrap(note, columns):
                self.y += 16
                self.text((MARGIN, self.y), line, "soft")

    def finish(self, name: str, notes: Sequence[str]) -> Chart:
        self.notes(notes)
        height = f"{self.y + MARGIN:.0f}"
        self.background.set("height", height)
        self.root.attrib.update(width=str(WIDTH), height=height, viewBox=f"0 0 {WIDTH} {height}")
        return Chart(name, self.title, tostring(self.root, encoding="unicode") + "\n")

    def _add(self, tag: str, fill: str = "", stroke: str = "", **values: str | float) -> Element:
        attributes = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
            for name, value in values.items()
        }
        paints = {name: ink for name, ink in (("fill", fill), ("stroke", stroke)) if ink}
        attributes |= {"fill": "none"} | {name: COLOURS[ink] for name, ink in paints.items()}
        attributes["class"] = " ".join(f"{name}-{ink}" for name, ink in paints.items())
        return SubElement(self.root, tag, attributes)
