"""Cost against accuracy."""

from collections.abc import Callable, Sequence

from leaderboard.charts.chart import (
    SOFT,
    WIDE,
    Chart,
    Spec,
    cost_scale,
    datum,
    ends,
    layer,
    points,
    score_scale,
    series,
    whiskers,
)
from leaderboard.charts.labels import label_layers, stairs
from leaderboard.charts.names import Names, tip
from leaderboard.formats import dollars
from leaderboard.identity import differences, group_by
from leaderboard.rows import Row, Table
from leaderboard.spending import Spent
from leaderboard.stats import Interval

Spend = Callable[[Row], float]

KINDS = ("Agent", "Memory", "RAG", "NIAH", "Oracle", "Other")  # Each keeps its colour in every chart.
ALL_LABELLED_UP_TO = 10


def frontier(rows: Sequence[Row], spend: Spend) -> list[Row]:
    """List, cheapest first, the rows that no other matches on cost and score and beats on one."""
    best: list[Row] = []
    for row in sorted(rows, key=lambda row: (spend(row), -row.qs)):
        if not best or row.qs > best[-1].qs or (row.qs, spend(row)) == (best[-1].qs, spend(best[-1])):
            best.append(row)
    return best


def cost_chart(table: Table) -> Chart | None:
    rows = [row for row in table.rows if row.cost_usd is not None]
    if not rows:
        return None
    in_tokens = all(_whole_cost(row) == 0 and row.tokens for row in rows)
    indexed = any(map(_index_cost, rows))
    spans = {row.key: None if in_tokens else _cost_interval(row) for row in rows}
    if in_tokens:
        x = cost_scale("Tokens of one pass (log scale), as every row is free", [row.tokens or 0 for row in rows], "")
    else:
        title = "Cost of the index and one pass" if indexed else "Answer cost of one pass"
        reach = [end for span in spans.values() for end in span or ()]
        x = cost_scale(f"{title} (USD, log scale)", [*map(_whole_cost, rows), *reach])
    y = score_scale("Score (%)", (row.top for row in rows))
    names = Names(rows)

    def spend(row: Row) -> float:
        return (row.tokens if in_tokens else _whole_cost(row)) or x.free

    def dot(row: Row, tied: Sequence[Row] = ()) -> Spec:
        words = "" if tied else f"{tip(row, row.qs, row.interval)}, {_cost_words(row)}"
        facts = {"series": row.kind or "Other", "reported": not row.entry, "line": tied[0].key if tied else None}
        return datum(tied or [row], words, spend=spend(row), score=row.qs, **facts, **ends(row.interval))

    only_pools = all(row.kind == "NIAH" or row.bound for row in rows)
    wholly_priced = [row for row in rows if not _index_is_unpriced(row)]
    contenders = (row for row in wholly_priced if not row.bound and (row.kind != "NIAH" or only_pools))
    groups = group_by(contenders, lambda row: row.group).values()
    frontiers = [frontier(alike, spend) for alike in groups if len(alike) > 1]
    efforts = _efforts(rows)
    few = len(rows) <= ALL_LABELLED_UP_TO
    best = [row for line in frontiers[:1] for row in reversed(line)]
    notable = rows if few else [row for row in rows if row.bound and row.entry]
    labelled = best + [row for row in notable if row not in best]
    present = {row.kind or "Other" for row in rows}
    kinds = [kind for kind in KINDS if kind in present]

    def spec(width: int) -> Spec:
        tall = 520 if width == WIDE else 400
        size = width - 50, 300 if few else tall
        colour, shape = series(kinds, width, [*map(KINDS.index, kinds)])
        at = {"x": x.of("spend"), "y": y.of("score")}
        line = {"detail": {"field": "line"}}
        steps = {"type": "line", "interpolate": "step-after", "strokeDash": [5, 3], "color": SOFT, "strokeWidth": 1.2}
        joined = {"type": "line", "strokeWidth": 1.5, "opacity": 0.6}
        places = {row.key: (x.share(spend(row)) * size[0], (1 - y.share(row.qs)) * size[1]) for row in rows}
        corners = [[places[row.key] for row in same] for same in frontiers]
        treads = [box for points in corners for box in stairs(points)]
        across = (dot(row) | ends(spans[row.key]) for row in rows if spans[row.key])
        layers = [
            whiskers(
                map(dot, rows), 0.4 if few else 0.15, x=at["x"], y=y.of("low"), y2={"field": "high"}, stroke=colour
            ),
            whiskers(across, 0.4 if few else 0.15, x=x.of("low"), x2={"field": "high"}, y=at["y"], stroke=colour),
            layer(steps, [dot(row, same) for same in frontiers for row in same], **at, **line),
            layer(joined, [dot(row, same) for same in efforts for row in same], **at, **line, stroke=colour),
            *label_layers(places, [(row, names.label(row)) for row in labelled], size, treads),
            points([*map(dot, rows)], colour, shape, **at),
        ]
        return {"width": size[0], "height": size[1], "layer": layers}

    unpriced = len(table.rows) - len(rows)
    partly_priced = len(rows) - len(wholly_priced)
    guide = {
        "Dashed: the best score at each cost among like rows (the Pareto frontier).": frontiers,
        "Solid lines join one system's efforts.": efforts,
        "Whiskers: 95% intervals.": any(row.interval for row in rows),
        "Each cost includes that of building the system's index once.": indexed,
        f"On no frontier, as the cost of their index is unknown: {partly_priced}.": partly_priced,
        "Hollow: reported.": any(not row.entry for row in rows),
        f"Left out for unknown cost: {unpriced}.": unpriced,
    }
    notes = " ".join(note for note, applies in guide.items() if applies)
    return Chart("cost", "Cost against accuracy", table.title, names, notes, spec)


def _index_cost(row: Row) -> float:
    return (row.index.cost_usd or 0) if row.index else 0


def _whole_cost(row: Row) -> float:
    """Add up what is known to have been paid for its score."""
    return (row.cost_usd or 0) + _index_cost(row)


def _index_is_unpriced(row: Row) -> bool:
    """A reported memory system built an index, whether or not its source says so."""
    if row.index:
        return row.index.cost_usd is None
    return row.kind == "Memory" and not row.entry


def _cost_words(row: Row) -> str:
    answers = dollars(row.cost_usd)
    if _index_is_unpriced(row):
        return f"{answers} and an index of unknown cost"
    if _index_cost(row):
        return f"{dollars(_whole_cost(row))} ({answers} for answers, {dollars(_index_cost(row))} for the index)"
    return answers


def _cost_interval(row: Row) -> Interval | None:
    """Give the interval of its whole cost. Only the answers' share depends on the questions."""
    answers = Spent.of_entry(row.entry).pass_interval if row.entry else None
    index = _index_cost(row)
    return (answers[0] + index, answers[1] + index) if answers else None


def _efforts(rows: Sequence[Row]) -> list[list[Row]]:
    """Gather the rows that differ only in their effort."""
    lines: list[list[Row]] = []
    for row in rows:
        for line in lines:
            if all(_only_effort_differs(row, other) for other in line):
                line.append(row)
                break
        else:
            lines.append([row])
    return [line for line in lines if len(line) > 1]


def _only_effort_differs(a: Row, b: Row) -> bool:
    if a.identity and b.identity:
        return differences(a.identity, b.identity) == ["effort"]
    return a.effort != b.effort and (a.group, a.agent, a.model, a.memory) == (b.group, b.agent, b.model, b.memory)
