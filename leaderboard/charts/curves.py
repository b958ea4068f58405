"""A score or a cost against the size of the memory, one line per system."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from leaderboard.charts.axes import Axis, Plot, cost_axis, score_axis, size_axis
from leaderboard.charts.canvas import Canvas, Chart, colour
from leaderboard.charts.names import Names, tip
from leaderboard.formats import dollars
from leaderboard.rows import Row, Table
from leaderboard.stats import Interval
from leaderboard.summary import grouped_trials, total


@dataclass(frozen=True)
class Sample:
    row: Row
    size: float
    value: float
    interval: Interval | None
    tip: str


Curves = Sequence[tuple[str, Sequence[Sample]]]


def score_sample(row: Row, size: float, score: float, interval: Interval | None) -> Sample:
    return Sample(row, size, score, interval, tip(row, score, interval))


def score_axis_for(curves: Curves) -> Axis:
    return score_axis("Score (%)", [s.interval[1] if s.interval else s.value for _, curve in curves for s in curve])


def draw_curves(canvas: Canvas, x: Axis, y: Axis, curves: Curves) -> None:
    canvas.legend((series, label) for series, (label, samples) in enumerate(curves) if samples)
    plot = Plot(canvas, x, y)
    for series, (_, unordered) in enumerate(curves):
        samples = sorted(unordered, key=lambda sample: sample.size)
        shift = (series - (len(curves) - 1) / 2) * min(6, 40 / len(curves))  # Keeps the whiskers apart.

        def at(size: float, value: float, shift: float = shift) -> tuple[float, float]:
            across, down = plot.at(size, value)
            return across + shift, down

        if len(samples) > 1:
            canvas.line([at(sample.size, sample.value) for sample in samples], colour(series), 1.8)
        for sample in samples:
            if sample.interval:
                canvas.whisker(at(sample.size, sample.interval[0]), at(sample.size, sample.interval[1]), series)
            canvas.marker(at(sample.size, sample.value), series, sample.tip, hollow=not sample.row.entry)


def length_charts(table: Table) -> list[Chart]:
    """For a breakdown called "length" whose values read like 8K."""
    rows = [row for row in table.rows if row.entry and "length" in row.entry.summary.breakdowns]
    bins = {name for row in rows if row.entry for name in row.entry.summary.breakdowns["length"]}
    sizes = {name: float(name[:-1]) for name in bins if re.fullmatch(r"[1-9][0-9]{0,8}K", name)}
    if len(sizes) < max(2, len(bins)):
        return []
    names = Names(rows)
    x = size_axis("Episode length (tokens, log scale)", {size: name for name, size in sorted(sizes.items())})
    scores, costs = [], []
    for row in rows:
        assert row.entry
        by_length = row.entry.summary.breakdowns["length"].items()
        scores.append((names.label(row), [score_sample(row, sizes[n], s.qs, s.qs_ci) for n, s in by_length]))
        priced = []
        for name, trials in grouped_trials(row.entry.questions, row.entry.trials)["length"].items():
            if (cost := total(trial.cost_usd for trial in trials)) is not None:
                each = cost / len(trials)
                priced.append(Sample(row, sizes[name], each, None, f"{names.label(row)}: {dollars(each)}"))
        costs.append((names.label(row), priced))
    canvas = Canvas("Score against length", table.title + names.shared)
    draw_curves(canvas, x, score_axis_for(scores), scores)
    charts = [canvas.finish("score-by-length", ["Whiskers: 95% intervals.", *names.notes()])]
    if known := [sample.value for _, samples in costs for sample in samples]:
        canvas = Canvas("Cost against length", table.title + names.shared)
        draw_curves(canvas, x, cost_axis("Answer cost of a question (USD, log scale)", known), costs)
        note = "Index cost is not included, and unknown costs are left out."
        charts.append(canvas.finish("cost-by-length", [note, *names.notes()]))
    return charts
