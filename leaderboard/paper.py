"""The tables of a paper."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from leaderboard.columns import COLUMNS, UNITS, columns, marks_of
from leaderboard.contrasts import compare_scores
from leaderboard.errors import LeaderboardError
from leaderboard.formats import UNKNOWN, p_value, percent, points
from leaderboard.haystacks import haystacks
from leaderboard.identity import CONDITIONS, differences, group_by, identify_entry
from leaderboard.pairs import Pair, every_pair, view_pairs
from leaderboard.rows import Row, Table, conditions, file_names, merged
from leaderboard.spending import Spent, amount_text, cost_ratio, ratio_text, tokens_ratio
from leaderboard.stats import Interval, Ratio, holm, is_no_worse
from leaderboard.typeset import Cells, Sheet

TESTED = "Differences are in points, paired by question. p is Holm-corrected over this table; intervals are not."
VERSIONS_TESTED = "Versions tested: how many versions of the arm were run on test questions. This is self-reported."
RATIOS = "A ratio is A over B for one pass, with its 95% interval."
UNIT_COSTS = (
    "Costs are for one pass, without the index and the judge, with 95% intervals."
    " The cost of a right answer is that of all answers over the sum of their scores."
)


@dataclass(frozen=True)
class Claim:
    """What the tables of pairs are to test."""

    margin: float | None = None  # In points.
    baselines: Collection[str] = ()  # The ids of the entries that the others are set against.


NO_CLAIM = Claim()


def sheets(tables: Sequence[Table], chosen: Sequence[str] = (), claim: Claim = NO_CLAIM) -> dict[str, Sheet]:
    """Make each table for which there is data, by file name. `chosen` has the keys of the arms table's columns."""
    found = [(table.title, _arms(table, chosen)) for table in tables]
    for table in tables:
        found += [(f"{table.title} sgm", _views(table, claim)), (f"{table.title} pairs", _pairs(table, claim))]
        found.append((f"{table.title} cost", _unit_costs(table)))
        found += [(f"{table.title} points lost", _points_lost(table)), (f"{table.title} tokens", _tokens(table))]
        found += [(f"{table.title} by {name}", _breakdown(table, name)) for name in table.breakdowns]
    for related in group_by(tables, lambda table: table.benchmark.casefold()).values():
        found.append((f"{related[0].benchmark} haystack", _haystack(related)))
    filled = [(name, sheet) for name, sheet in found if sheet.columns[0].cells]
    return dict(zip(file_names(name for name, _ in filled), (sheet for _, sheet in filled), strict=True))


def _arms(table: Table, chosen: Sequence[str]) -> Sheet:
    known = {column.key: column for column in COLUMNS}
    unknown = [key for key in chosen if key not in known]
    if unknown:
        raise LeaderboardError(f"There is no column {unknown[0]!r:.40}. Choose from: {', '.join(known)}.")
    shown = [known[key] for key in chosen] or columns(table)
    cells = [Cells(column.title, [*map(column.text, table.rows)], column.numeric) for column in shown]
    if table.rows[0].part != "test":
        return _sheet(table.title, table.rows, cells, [UNITS], table)
    records = (row.entry and row.entry.held_out for row in table.rows)
    tested = Cells("Versions tested", [str(one.versions_run_on_test) if one else UNKNOWN for one in records])
    return _sheet(table.title, table.rows, [*cells, tested], [UNITS, VERSIONS_TESTED], table)


def _views(table: Table, claim: Claim) -> Sheet:
    pairs, left_out = view_pairs(table)
    rows = [merged(pair.rows) for pair in pairs]
    cells = [*_names(rows, with_memory=False), Cells("Views (A − B)", [pair.views for pair in pairs], numeric=False)]
    title = f"{table.title}: the memory view (sgm is with SGM, raw is without)"
    claimed, notes = _claims(pairs, claim.margin)
    return _sheet(title, rows, [*cells, *_tests(pairs), *claimed], [TESTED, *notes, *left_out], table)


def _pairs(table: Table, claim: Claim) -> Sheet:
    pairs = _against(table, claim.baselines) or every_pair(table)
    names = [Cells(title, [pair.rows[n].label for pair in pairs], numeric=False) for n, title in enumerate("AB")]
    counts = Cells("Won, lost", [f"{pair.test.won}, {pair.test.lost}" for pair in pairs if pair.test])
    rows = [merged(pair.rows) for pair in pairs]
    claimed, notes = _claims(pairs, claim.margin)
    cells = [*names, *_tests(pairs), counts, *claimed]
    return _sheet(f"{table.title}: pairs of arms", rows, cells, [TESTED, *notes], table)


def _against(table: Table, baselines: Collection[str]) -> list[Pair]:
    """Set each measured row against the baseline that sat the same test, or the most similar if several did."""
    measured = [(row, row.entry) for row in table.rows if row.entry]
    bases = [(row, entry) for row, entry in measured if entry.id in baselines]
    tests = []
    for row, entry in measured:
        rivals = [base for base in bases if conditions(base[0], *CONDITIONS) == conditions(row, *CONDITIONS)]
        distances = [len(differences(identify_entry(entry), identify_entry(rival))) for _, rival in rivals]
        for (base, base_entry), distance in zip(rivals, distances, strict=True):
            if entry.id not in baselines and distance == min(distances):
                tests.append((row, base, compare_scores(entry.trials, base_entry.trials, entry.questions)))
    corrected = holm([test.p_value for _, _, test in tests])
    return [Pair(*test, p) for test, p in zip(tests, corrected, strict=True)]


def _claims(pairs: Sequence[Pair], margin: float | None) -> tuple[list[Cells], list[str]]:
    """Give the columns of ratios and of the margin, with the notes that explain them."""
    entries = {row.key: row.entry for pair in pairs for row in pair.rows}
    spent = {key: Spent.of_entry(entry) for key, entry in entries.items() if entry}
    cells = []
    for title, divide in (("Cost ratio", cost_ratio), ("Tokens ratio", tokens_ratio)):
        ratios = [divide(spent[pair.a.key], spent[pair.b.key]) if pair.test else None for pair in pairs]
        if any(ratios):
            texts = [_estimate(ratio, ratio_text, pair.rows) for ratio, pair in zip(ratios, pairs, strict=True)]
            cells.append(Cells(title, texts))
    notes = [RATIOS] if cells else []
    if margin is None:
        return cells, notes
    intervals = [pair.test.interval if pair.test else None for pair in pairs]
    mirrored = [interval and (-interval[1], -interval[0]) for interval in intervals]
    for side, some in (("A", intervals), ("B", mirrored)):
        cells.append(Cells(f"{side} no worse", [_shown(interval, margin) for interval in some], numeric=False))
    return cells, [*notes, f"No worse: the interval rules out a loss as large as the margin of {margin:g} points."]


def _shown(interval: Interval | None, margin: float) -> str:
    if interval is None:
        return UNKNOWN
    return "shown" if is_no_worse(interval, margin) else "not shown"


def _unit_costs(table: Table) -> Sheet:
    priced = [(row, Spent.of_entry(row.entry)) for row in table.rows if row.entry and row.cost_usd]
    rows = [row for row, _ in priced]
    cells = [
        *_names(rows),
        Cells("Score", [percent(row.qs) for row in rows]),
        Cells("Cost per question", [_estimate(one.per_question, amount_text, [row]) for row, one in priced]),
        Cells("Cost per right answer", [_estimate(one.per_right_answer, amount_text, [row]) for row, one in priced]),
    ]
    return _sheet(f"{table.title}: cost", rows, cells, ["Scores are percentages.", UNIT_COSTS], table)


def _estimate(ratio: Ratio | None, write: Callable[[float, Interval | None], str], rows: Sequence[Row]) -> str:
    if ratio is None:
        return UNKNOWN
    about = "~" if any(row.entry and row.entry.is_estimated for row in rows) else ""
    return about + write(ratio.value, ratio.interval)


def _breakdown(table: Table, name: str) -> Sheet:
    found = table.breakdown(name)
    rows = [row for row, _ in found]
    cells = []
    for value in table.breakdowns[name]:
        counts = {scores[value].questions for _, scores in found if value in scores}
        title = f"{value} (n = {counts.pop():,})" if len(counts) == 1 else value
        cells.append(Cells(title, [percent(scores[value].qs) if value in scores else UNKNOWN for _, scores in found]))
    cells = [*_names(rows), *cells, Cells("All", [percent(row.qs) for row in rows])]
    return _sheet(f"{table.title}: score by {name}", rows, cells, ["Scores are percentages."], table)


def _points_lost(table: Table) -> Sheet:
    lost = [(row, row.entry.analysis.points_lost) for row in table.rows if row.entry and row.entry.analysis]
    note = "Points lost, by the first cause that fits each trial. They sum to 100 minus the score."
    return _shares(table, "points lost by cause", lost, note)


def _tokens(table: Table) -> Sheet:
    shares = []
    for row in table.rows:
        counts = row.entry.analysis.tokens_by_source if row.entry and row.entry.analysis else None
        if counts and any(counts.values()):
            shares.append((row, {source: count / sum(counts.values()) for source, count in counts.items()}))
    note = "Percentages of all tokens, counting what is sent again. They are apportioned from each call's total."
    return _shares(table, "tokens by source", shares, note)


def _shares(table: Table, title: str, found: Sequence[tuple[Row, dict[str, float]]], note: str) -> Sheet:
    rows = [row for row, _ in found]
    names = dict.fromkeys(name for _, shares in found for name in shares)
    cells = [
        Cells(name.replace("_", " ").capitalize(), [percent(shares.get(name, 0)) for _, shares in found])
        for name in names
    ]
    return _sheet(f"{table.title}: {title}", rows, [*_names(rows), *cells], [note], table)


def _haystack(tables: Sequence[Table]) -> Sheet:
    found = haystacks(tables)
    rows = [merged([*one.by_size.values(), *filter(None, [one.oracle])]) for one in found]
    scores = {"Oracle": [one.oracle for one in found]}
    for size in sorted({size for one in found for size in one.by_size}):
        scores[f"{size} items"] = [one.by_size.get(size) for one in found]
    cells = []
    for title, column in scores.items():
        cells.append(Cells(title, [percent(row.qs if row else None) for row in column]))
    note = "Scores are percentages. The Oracle is the same model, given the gold items alone."
    return _sheet(f"{tables[0].benchmark}: score by haystack size", rows, [*_names(rows), *cells], [note])


def _names(rows: Sequence[Row], with_memory: bool = True) -> list[Cells]:
    keys = ("agent", "model", "memory") if with_memory else ("agent", "model")
    return [Cells(c.title, [*map(c.text, rows)], numeric=False) for c in COLUMNS if c.key in keys]


def _tests(pairs: Sequence[Pair]) -> list[Cells]:
    return [
        Cells("Score A", [percent(pair.a.qs) for pair in pairs]),
        Cells("Score B", [percent(pair.b.qs) for pair in pairs]),
        Cells("Difference", [points(pair.difference) for pair in pairs]),
        Cells("95% interval", [" to ".join(map(points, p.test.interval)) if p.test else UNKNOWN for p in pairs]),
        Cells("p", [p_value(pair.p_value) for pair in pairs]),
    ]


def _sheet(title: str, rows: Sequence[Row], cells: list[Cells], notes: list[str], table: Table | None = None) -> Sheet:
    """Add what no choice of columns may drop: each row's group and marks."""
    used = {row.group for row in rows}
    groups = {name: shared for name, shared in table.groups.items() if name in used} if table else {}
    if len(groups) > 1:
        cells = [Cells("Group", [row.group for row in rows], numeric=False), *cells]
    marks = marks_of(rows)
    if marks:
        cells = [*cells, Cells("Marks", [", ".join(row.marks) or UNKNOWN for row in rows], numeric=False)]
    described = [f"Group {name}: {shared}." if len(groups) > 1 else f"{shared}." for name, shared in groups.items()]
    meanings = [f"{mark.capitalize()}: {meaning}" for mark, meaning in marks.items() if meaning]
    return Sheet(title, cells, [*notes, *described, *meanings])
