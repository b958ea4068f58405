"""The charts of one table."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import get_args

from leaderboard.charts.axes import Plot, cost_axis, score_axis
from leaderboard.charts.canvas import MARGIN, WIDTH, Canvas, Chart, shortened, text_width
from leaderboard.charts.curves import length_charts
from leaderboard.charts.names import Names, tip
from leaderboard.contrasts import CONTRASTS, VIEWS, compare_entries
from leaderboard.entry import Kind
from leaderboard.formats import dollars, percent, points
from leaderboard.rows import Row, Table, group_by, merged, natural

KINDS = (*get_args(Kind)[::-1], None)
VIEW_SERIES = {"raw": 1, "descriptive": 3, "sgm": 0, "sgm-fs": 2}
VIEW_LABELS = {"raw": "raw (SGM off)", "sgm": "sgm (SGM on)"}


def charts_within(table: Table) -> list[Chart]:
    """Those for which the table has data."""
    lengths = length_charts(table)
    names = dict.fromkeys(name for row in table.rows if row.entry for name in row.entry.summary.breakdowns)
    breakdowns = [_breakdown(table, name) for name in names if not (lengths and name == "length")]
    return [chart for chart in [_cost(table), _ablation(table), *breakdowns, *lengths] if chart]


def frontier(rows: Sequence[Row]) -> list[Row]:
    """Cheapest first, the rows of known cost that no other matches on cost and score and beats on one."""
    best: list[Row] = []
    for row in sorted((r for r in rows if r.cost_usd is not None), key=lambda r: (r.cost_usd, -r.qs)):
        if not best or row.qs > best[-1].qs or (row.qs, row.cost_usd) == (best[-1].qs, best[-1].cost_usd):
            best.append(row)
    return best


def _cost(table: Table) -> Chart | None:
    rows = [row for row in table.rows if row.cost_usd is not None]
    if not rows:
        return None
    names = Names(rows)
    canvas = Canvas("Cost against accuracy", table.title + names.shared)
    canvas.legend((index, kind or "Other") for index, kind in enumerate(KINDS) if any(row.kind == kind for row in rows))
    x = cost_axis("Answer cost of one pass (USD, log scale)", [row.cost_usd or 0 for row in rows])
    y = score_axis("Score (%)", [row.interval[1] if row.interval else row.qs for row in rows])
    plot = Plot(canvas, x, y, 340 if len(rows) < 16 else 480)
    contenders = group_by((row for row in rows if not row.is_ceiling), lambda row: row.group)
    frontiers = [frontier(alike) for alike in contenders.values() if len(alike) > 1]
    for best in frontiers:
        corners = [plot.at(row.cost_usd or 0, row.qs) for row in best]
        ends = [across for across, _ in corners[1:]] + [plot.right]
        steps = [point for corner, end in zip(corners, ends, strict=True) for point in (corner, (end, corner[1]))]
        canvas.line(steps, "soft", 1.2, dashed=True).set("data-frontier", best[0].group)
        for start, end in pairwise(steps):
            plot.avoid(start, end)
    for row in rows:
        if row.interval:
            low, high = (plot.at(row.cost_usd or 0, end) for end in row.interval)
            canvas.whisker(low, high, KINDS.index(row.kind))
            plot.avoid(low, high)
    for row in rows:
        words = f"{tip(row, row.qs, row.interval)}, {dollars(row.cost_usd)}"
        canvas.marker(plot.at(row.cost_usd or 0, row.qs), KINDS.index(row.kind), words, hollow=not row.entry)
    rows.sort(key=lambda row: not any(row in best for best in frontiers))
    key = plot.label_all([(plot.at(row.cost_usd or 0, row.qs), names.label(row)) for row in rows])
    unpriced = len(table.rows) - len(rows)
    notes = [
        "Dashed: the Pareto frontier among like rows. " * bool(frontiers)
        + "Whiskers: 95% intervals."
        + " Hollow: reported." * any(not row.entry for row in rows)
        + f" Left out for unknown cost: {unpriced}." * bool(unpriced),
        key,
    ]
    return canvas.finish("cost", notes + names.notes())


def _ablation(table: Table) -> Chart | None:
    viewed = sorted((row for row in table.rows if row.memory in VIEWS), key=lambda r: VIEWS.index(r.memory or ""))
    systems = group_by(viewed, lambda row: (row.group, row.agent_label, row.model_label))
    sets = [rows for rows in systems.values() if len({row.memory for row in rows}) > 1]
    if not sets:
        return None
    sets.sort(key=lambda rows: (rows[0].group, -max(row.qs for row in rows)))
    shown = [row for rows in sets for row in rows]
    names = Names(shown, with_memory=False)
    canvas = Canvas("SGM on against off", table.title + names.shared)
    views = [view for view in VIEWS if any(row.memory == view for row in shown)]
    canvas.legend((VIEW_SERIES[view], VIEW_LABELS.get(view, view)) for view in views)
    labels = [names.label(merged(rows)) for rows in sets]
    left, right = MARGIN + min(220, max(map(text_width, labels))) + 20, WIDTH - 250
    axis = score_axis("Score (%)", [row.interval[1] if row.interval else row.qs for row in shown])

    def across(score: float) -> float:
        return left + axis.place(score) * (right - left)

    canvas.text((right + 22, canvas.y + 8), "Difference in points (95% interval)", "soft")
    top = canvas.y = canvas.y + 16
    bottom = top + sum(14 * len(rows) + 18 for rows in sets)
    for value, tick in axis.ticks.items():
        canvas.line([(across(value), top), (across(value), bottom)], "grid")
        canvas.text((across(value), bottom + 16), tick, "soft", "middle")
    for rows, label in zip(sets, labels, strict=True):
        canvas.line([(MARGIN, canvas.y), (WIDTH - MARGIN, canvas.y)], "grid")
        middle = canvas.y + 7 * len(rows) + 9
        canvas.text((MARGIN, middle + 4), shortened(label, 220))
        for index, row in enumerate(rows):
            _estimate(canvas, across, canvas.y + 16 + 14 * index, row, row.qs, row.interval)
        gaps = _gaps(rows)
        for index, (contrast, gap) in enumerate(gaps):
            down = middle + 11.5 + 15 * index - 7.5 * len(gaps)
            canvas.text((right + 22, down), contrast, "soft")
            canvas.text((WIDTH - MARGIN, down), gap, anchor="end")
        canvas.y += 14 * len(rows) + 18
    canvas.line([(MARGIN, bottom), (WIDTH - MARGIN, bottom)], "soft")
    canvas.text(((left + right) / 2, bottom + 35), axis.title, anchor="middle")
    canvas.y += 42
    note = "Measured differences are paired by question. The cost of making the records is not counted."
    return canvas.finish("sgm", [note, *names.notes()])


def _gaps(rows: Sequence[Row]) -> list[tuple[str, str]]:
    by_view = {row.memory or "": row for row in rows}
    pairs = [pair for pair in CONTRASTS if set(pair) <= by_view.keys()] or [(list(by_view)[-1], next(iter(by_view)))]
    gaps = []
    for richer, plainer in pairs:
        a, b = by_view[richer], by_view[plainer]
        gap = points(a.qs - b.qs)
        if a.entry and b.entry:
            gap += " ({}, {})".format(*map(points, compare_entries(a.entry, b.entry).interval))
        gaps.append((f"{richer} − {plainer}", gap))
    return gaps


def _estimate(
    canvas: Canvas,
    across: Callable[[float], float],
    down: float,
    row: Row,
    score: float,
    interval: tuple[float, float] | None,
    series: int | None = None,
) -> None:
    series = VIEW_SERIES[row.memory or ""] if series is None else series
    if interval:
        canvas.whisker((across(interval[0]), down), (across(interval[1]), down), series)
    canvas.marker((across(score), down), series, tip(row, score, interval), hollow=not row.entry)


def _breakdown(table: Table, name: str) -> Chart:
    rows = [(row, scores) for row in table.rows if row.entry and (scores := row.entry.summary.breakdowns.get(name))]
    names = Names([row for row, _ in rows])
    canvas = Canvas(f"Score by {'question type' if name == 'type' else name}", table.title + names.shared)
    canvas.legend(
        (index, kind or "Other") for index, kind in enumerate(KINDS) if any(row.kind == kind for row, _ in rows)
    )
    values = sorted({value for _, scores in rows for value in scores}, key=natural)
    room = min(260, max(text_width(names.label(row)) for row, _ in rows))
    per_line = len(values) if len(values) <= 4 else 3
    width = (WIDTH - 2 * MARGIN - room) / per_line
    for first in range(0, len(values), per_line):
        top = canvas.y + 26
        bottom = top + 22 * len(rows)
        for index, (row, _) in enumerate(rows):
            canvas.text((MARGIN, top + 22 * index + 15), shortened(names.label(row), room))
        for panel, value in enumerate(values[first : first + per_line]):
            left = MARGIN + room + panel * width + 20

            def across(score: float, left: float = left) -> float:
                return left + score * (width - 68)

            canvas.text((left, top - 8), shortened(value, width - 26), bold=True)
            for tick in (0, 50, 100):
                canvas.line([(across(tick / 100), top), (across(tick / 100), bottom)], "grid")
                canvas.text((across(tick / 100), bottom + 15), str(tick), "soft", "middle")
            for index, (row, scores) in enumerate(rows):
                if score := scores.get(value):
                    down = top + 22 * index + 11
                    _estimate(canvas, across, down, row, score.qs, score.qs_ci, KINDS.index(row.kind))
                    canvas.text((across(1) + 36, down + 4), percent(score.qs), "soft", "end")
        canvas.y = bottom + 22
    return canvas.finish(f"by-{name}", ["Scores in percent, with 95% intervals.", *names.notes()])
