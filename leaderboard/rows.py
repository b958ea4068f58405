"""Measured and reported results as rows, gathered into tables where like is ranked with like."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import TypeVar

from leaderboard.entry import Entry, Index, Judge, Kind, slug
from leaderboard.stats import Interval, rank_ranges
from leaderboard.summary import NO_EVIDENCE, NO_ISOLATION, REPORTED, STAND_IN, SUBSET

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

HEADLINE_DEPTH = "10"


@dataclass(frozen=True)
class Row:
    """Tokens and cost are for one pass over the questions, so that repeats do not look dearer."""

    benchmark: str
    split: str
    kind: Kind | None
    agent: str
    model: str | None
    memory: str | None
    qs: float
    marks: tuple[str, ...]
    effort: str | None = None
    variant: str = ""  # What tells it from a row that is otherwise named alike.
    interval: Interval | None = None
    tokens: float | None = None
    cost_usd: float | None = None
    recall: float | None = None
    index: Index | None = None
    link: str | None = None
    entry: Entry | None = field(default=None, compare=False)
    group: str = ""  # The letter of the rows that it may be ranked with.
    ranks: tuple[int, int] | None = None

    @property
    def is_ceiling(self) -> bool:
        """The floor is an Oracle too, but one that is given nothing."""
        return self.kind == "Oracle" and NO_EVIDENCE not in self.marks

    @property
    def model_label(self) -> str:
        return " ".join(filter(None, [self.model, self.effort and f"({self.effort})"]))

    @property
    def agent_label(self) -> str:
        return " ".join(filter(None, [self.agent, self.variant and f"[{self.variant}]"]))


@dataclass(frozen=True)
class Table:
    benchmark: str
    split: str
    rows: Sequence[Row]  # By group, then best first.
    groups: dict[str, str]  # What each letter's rows share.

    @property
    def title(self) -> str:
        return f"{self.benchmark}, {self.split}"


def measured_row(entry: Entry) -> Row:
    system, summary, repeats = entry.system, entry.summary, entry.protocol.repeats
    recall = summary.recall_at.get(HEADLINE_DEPTH)
    return Row(
        benchmark=entry.benchmark,
        split=entry.split,
        kind=system.kind,
        agent=system.agent,
        model=system.model,
        effort=system.effort,
        memory=system.memory,
        qs=summary.qs,
        marks=tuple(entry.marks),
        interval=summary.qs_ci,
        tokens=summary.tokens.total / repeats if summary.tokens else None,
        cost_usd=None if summary.cost_usd is None else summary.cost_usd / repeats,
        recall=recall.share if recall else None,
        index=entry.index,
        entry=entry,
    )


def tabulate(entries: Iterable[Entry], reported: Iterable[Row] = ()) -> list[Table]:
    """One table per benchmark and split. An entry that is given twice counts once."""
    distinct = {entry.to_json(): entry for entry in entries}.values()
    rows = [*_told_apart([measured_row(entry) for entry in distinct]), *reported]
    by_split = group_by(rows, lambda row: (row.benchmark.casefold(), row.split.casefold()))
    return [_table(by_split[key]) for key in sorted(by_split, key=lambda key: natural(" ".join(key)))]


def merged(rows: Sequence[Row]) -> Row:
    """The first row with the marks of all, to label them as one."""
    return replace(rows[0], marks=tuple(dict.fromkeys(mark for row in rows for mark in row.marks)))


def group_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def natural(text: str) -> list[str]:
    """A sort key that puts 8K before 16K."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", text)]


def letter(index: int) -> str:
    return chr(ord("A") + index % 26) + (str(index // 26 + 1) if index >= 26 else "")


def file_names(stems: Iterable[str]) -> list[str]:
    """Safe names, numbered where they would collide."""
    names: dict[str, None] = {}
    for stem in map(slug, stems):
        name, number = stem, 1
        while name in names:
            name = f"{stem}-{(number := number + 1)}"
        names[name] = None
    return list(names)


def judged_by(entry: Entry) -> Hashable:
    judge = entry.protocol.judge
    return judge and (frozenset(judge.models.items()), judge.rubric, judge.custom_endpoint)


def _likeness(row: Row) -> Hashable:
    if not (entry := row.entry):
        return None
    told_the_gold = row.is_ceiling, row.kind == "NIAH"
    asked = entry.hashes.data, entry.hashes.questions, frozenset(question.id for question in entry.questions)
    return asked, judged_by(entry), told_the_gold, STAND_IN in row.marks, NO_ISOLATION in row.marks


def _describe(row: Row) -> str:
    if not (entry := row.entry):
        return "Reported elsewhere, under conditions that were not checked; not ranked"
    judge = entry.protocol.judge
    facts = [
        "Ceiling, given the gold items" * row.is_ceiling,
        "Given a pool with the gold items" * (row.kind == "NIAH"),
        f"{len(entry.questions):,} of {entry.protocol.questions_in_split:,} questions ({entry.hashes.questions[:6]})",
        f"data {entry.hashes.data[:6]}" if entry.hashes.data else "answers made elsewhere",
        _describe_judge(judge) if judge else "no judge needed",
        *(mark for mark in (STAND_IN, NO_ISOLATION) if mark in row.marks),
    ]
    return "; ".join(filter(None, facts))


def _describe_judge(judge: Judge) -> str:
    models = " + ".join(f"{model} ({effort})" if effort else model for model, effort in judge.models.items())
    return f"judge {models}{' at a custom endpoint' * judge.custom_endpoint}, rubric {judge.rubric[:6]}"


def _table(rows: Sequence[Row]) -> Table:
    def prominence(alike: list[Row]) -> tuple[object, ...]:
        first = alike[0]
        caveats = [mark in first.marks for mark in (REPORTED, STAND_IN, SUBSET, NO_ISOLATION)]
        return caveats, first.is_ceiling, -len(alike), _describe(first)

    ranked, groups = [], {}
    for index, alike in enumerate(sorted(group_by(rows, _likeness).values(), key=prominence)):
        alike.sort(key=lambda row: (-row.qs, row.agent_label, row.model_label, row.memory or ""))
        ranges = rank_ranges([row.interval for row in alike if row.interval])
        ranked += [replace(row, group=letter(index), ranks=r) for row, r in zip_longest(alike, ranges)]
        groups[letter(index)] = _describe(alike[0])
    return Table(rows[0].benchmark, rows[0].split, ranked, groups)


def _told_apart(rows: Sequence[Row]) -> list[Row]:
    """Name the settings in which namesakes differ, so that no chart takes them for one system."""

    def settings(row: Row) -> set[str]:
        assert row.entry
        system = row.entry.system
        stated = system.options | {"version": system.version} | row.entry.protocol.limits
        return {f"{name}={value}" for name, value in stated.items() if value is not None}

    named = []
    for namesakes in group_by(rows, lambda row: (row.agent, row.model, row.effort)).values():
        shared = set.intersection(*map(settings, namesakes))
        named += [replace(row, variant=", ".join(sorted(settings(row) - shared))) for row in namesakes]
    seen: Counter[Hashable] = Counter()
    for index, row in enumerate(named):
        key = row.split, row.agent_label, row.model_label, row.memory, _likeness(row)
        seen[key] += 1
        if seen[key] > 1:
            named[index] = replace(row, variant=", ".join(filter(None, [row.variant, f"run {seen[key]}"])))
    return named
