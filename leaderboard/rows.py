"""Measured and reported results as rows, gathered into tables where like is ranked with like."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count

from leaderboard.entry import Entry, Index, Judge, Kind, Score, is_isolated, is_stand_in, slug
from leaderboard.identity import CONDITIONS, Identity, differences, distinctions, group_by, identify_entry, short_hash
from leaderboard.marks import Mark
from leaderboard.stats import Interval, rank_ranges
from leaderboard.summary import standalone_cost

HEADLINE_DEPTH = "10"
NUMBERED = {"data": "data set", "questions": "question set", "judge": "judge setting"}  # Their values are hashes.


@dataclass(frozen=True)
class Row:
    """Tokens and cost are for one pass over the questions. A measured row's cost is the standalone one."""

    benchmark: str
    split: str
    kind: Kind | None
    agent: str
    model: str | None
    memory: str | None
    qs: float
    marks: tuple[str, ...]
    floor: bool = False  # It was shown nothing but the question.
    effort: str | None = None
    name: str | None = None
    variant: str = ""  # What tells its system from another with the same agent, model and effort.
    interval: Interval | None = None
    tokens: float | None = None
    cost_usd: float | None = None
    recall: float | None = None
    index: Index | None = None
    link: str | None = None
    entry: Entry | None = field(default=None, compare=False)
    identity: Identity | None = field(default=None, compare=False)
    group: str = ""  # The letter of the rows that it may be ranked with.
    ranks: tuple[int, int] | None = None
    runs: frozenset[int] = frozenset()  # The runs that it is known to have come from.
    key: str = ""  # Unique on its page, and the same on any other that has this row.

    @property
    def part(self) -> str | None:
        return self.entry.protocol.part if self.entry else None

    @property
    def is_ceiling(self) -> bool:
        """The floor is an Oracle too, but one that is given nothing."""
        return self.kind == "Oracle" and not self.floor

    @property
    def is_stand_in(self) -> bool:
        return is_stand_in(self.model)

    @property
    def is_exposed(self) -> bool:
        """Whether it ran with no isolation."""
        return self.entry is not None and not is_isolated(self.entry.protocol.sandbox)

    @property
    def bound(self) -> str | None:
        """Say which bound it is, if it is a reference and no contender."""
        if self.floor:
            return "floor"
        return "ceiling" if self.is_ceiling else None

    @property
    def top(self) -> float:
        return self.interval[1] if self.interval else self.qs

    @property
    def system(self) -> Hashable:
        """What follows it from one split to another."""
        return self.system_label, self.model_label, self.memory, self.entry is None

    @property
    def label(self) -> str:
        return " · ".join(filter(None, [self.agent_label, self.model_label, self.memory]))

    @property
    def model_label(self) -> str:
        return " ".join(filter(None, [self.model, self.effort and f"({self.effort})"]))

    @property
    def agent_label(self) -> str:
        return self.name or self.system_label

    @property
    def system_label(self) -> str:
        """With `model_label`, it is the same for rows that differ only in their view or conditions."""
        return " ".join(filter(None, [self.agent, self.variant and f"[{self.variant}]"]))


@dataclass(frozen=True)
class Table:
    benchmark: str
    split: str
    rows: Sequence[Row]  # By group, then best first.
    groups: dict[str, str]  # What each letter's rows share.

    @property
    def title(self) -> str:
        part = self.rows[0].part
        return f"{self.benchmark}, {self.split} ({part} part)" if part else f"{self.benchmark}, {self.split}"

    @property
    def breakdowns(self) -> dict[str, list[str]]:
        """The values of each breakdown that some row has."""
        found: dict[str, set[str]] = {}
        for row in self.rows:
            for name, scores in row.entry.summary.breakdowns.items() if row.entry else ():
                found.setdefault(name, set()).update(scores)
        return {name: sorted(values, key=natural) for name, values in found.items()}

    def breakdown(self, name: str) -> list[tuple[Row, dict[str, Score]]]:
        """Return the rows that have the breakdown, each with its scores."""
        scored = [(row, row.entry.summary.breakdowns.get(name)) for row in self.rows if row.entry]
        return [(row, scores) for row, scores in scored if scores]


def measured_row(entry: Entry) -> Row:
    system = entry.system
    summary = entry.summary
    repeats = entry.protocol.repeats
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
        floor=system.floor,
        interval=summary.qs_ci,
        tokens=None if entry.index and entry.index.unmetered else summary.tokens_per_pass(repeats),
        cost_usd=standalone_cost(entry, entry.trials),
        recall=recall.share if recall else None,
        index=entry.index,
        name=system.name,
        entry=entry,
        identity=identify_entry(entry),
    )


def tabulate(
    entries: Iterable[Entry], reported: Iterable[Row] = (), runs: Iterable[Iterable[Entry]] = ()
) -> list[Table]:
    """Make one table per benchmark and split. An entry that is given twice counts once.

    `runs` says which of the entries were made together."""
    origins = [{id(entry) for entry in run} for run in runs]

    def runs_of(same: Sequence[Entry]) -> frozenset[int]:
        return frozenset(number for number, run in enumerate(origins) if not run.isdisjoint(map(id, same)))

    measured = [
        replace(measured_row(same[0]), runs=runs_of(same)) for same in group_by(entries, Entry.to_json).values()
    ]
    rows = _with_keys([*_told_apart(measured), *reported])
    by_split = group_by(rows, lambda row: (row.benchmark.casefold(), row.split.casefold(), row.part or ""))
    return [_table(by_split[split]) for split in sorted(by_split, key=lambda split: natural(" ".join(split)))]


def merged(rows: Sequence[Row]) -> Row:
    """The first row with the marks of all, to label them as one."""
    name = rows[0].name if len({row.name for row in rows}) == 1 else None
    return replace(rows[0], name=name, marks=tuple(dict.fromkeys(mark for row in rows for mark in row.marks)))


def natural(text: str) -> list[str]:
    """A sort key that puts 8K before 16K."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", text)]


def letter(index: int) -> str:
    return chr(ord("A") + index % 26) + (str(index // 26 + 1) if index >= 26 else "")


def file_names(stems: Iterable[str]) -> list[str]:
    """Safe names, numbered where they would collide."""
    names: dict[str, None] = {}
    for stem in map(slug, stems):
        candidates = chain([stem], (f"{stem}-{number}" for number in count(2)))
        name = next(name for name in candidates if name not in names)
        names[name] = None
    return list(names)


def conditions(row: Row, *names: str) -> Hashable:
    return row.identity and tuple(map(row.identity.settings.get, names))


def _with_keys(rows: Sequence[Row]) -> list[Row]:
    """Name each row by what was tested, never by its place, so that a link to it outlives a rebuild."""
    uses = Counter(map(_system_key, rows))
    keys = []
    for row in rows:
        key = _system_key(row)
        if uses[key] > 1:  # Several results of one system.
            key += short_hash(row.entry.hashes.answers if row.entry else row.qs).replace("#", "-")
        keys.append(key)
    return [replace(row, key=key) for row, key in zip(rows, file_names(keys), strict=True)]


def _system_key(row: Row) -> str:
    system = row.identity.hash if row.identity else [row.kind, row.label, row.link]
    digest = short_hash([row.benchmark.casefold(), row.split.casefold(), system])
    return slug("row", row.agent[:40], digest)


def _likeness(row: Row) -> Hashable:
    apart = row.is_ceiling, row.kind == "NIAH", row.is_stand_in, row.is_exposed
    return conditions(row, *CONDITIONS), apart


def _describe(row: Row, others: Sequence[Row] = ()) -> str:
    """Say what a row was tested on. A condition that is not the same for all `others` is numbered."""
    facts = []
    if row.is_ceiling:
        facts.append("Ceiling, given the gold items")
    if row.kind == "NIAH":
        facts.append("Given a pool with the gold items")
    entry = row.entry
    if not entry:
        return ". ".join([*facts, "Reported elsewhere, under conditions that were not checked"])
    facts.append(f"{len(entry.questions):,} of {entry.protocol.questions_in_split:,} questions")
    if not entry.hashes.data:
        facts.append("answers made elsewhere")
    facts.append(_describe_judge(entry.protocol.judge) if entry.protocol.judge else "no judge needed")
    if row.is_stand_in:
        facts.append(Mark.STAND_IN)
    if row.is_exposed:
        facts.append(Mark.NO_ISOLATION)
    for name in CONDITIONS:
        values = list(dict.fromkeys(_identity(other).settings.get(name) for other in others if other.entry))
        value = _identity(row).settings.get(name)
        if len(values) > 1 and value:
            numbered = f"{NUMBERED[name]} {values.index(value) + 1}" if name in NUMBERED else None
            facts.append(numbered or f"{name.replace('_', ' ')} {value}")
    return "; ".join(facts)


def _describe_judge(judge: Judge) -> str:
    models = " + ".join(f"{model} (effort {effort})" if effort else model for model, effort in judge.models.items())
    server = " at a custom endpoint" if judge.custom_endpoint else ""
    rubric = "" if judge.built_in_rubric else ", own rubric"
    return f"judge {models}{server}{rubric}"


def _table(rows: Sequence[Row]) -> Table:
    def prominence(alike: list[Row]) -> tuple[object, ...]:
        first = alike[0]
        is_subset = bool(first.entry and first.entry.is_subset)
        caveats = first.entry is None, first.is_stand_in, is_subset, first.is_exposed
        return caveats, first.is_ceiling, first.kind == "NIAH", -len(alike), _describe(first), repr(_likeness(first))

    ranked = []
    groups = {}
    ordered = sorted(group_by(rows, _likeness).values(), key=prominence)
    for index, alike in enumerate(ordered):
        alike.sort(key=lambda row: (-row.qs, row.agent_label, row.model_label, row.memory or ""))
        intervals = {id(row): row.interval for row in alike if row.interval and not row.bound}
        ranks = dict(zip(intervals, rank_ranges([*intervals.values()]), strict=True))
        ranked += [replace(row, group=letter(index), ranks=ranks.get(id(row))) for row in alike]
        groups[letter(index)] = _describe(alike[0], [group[0] for group in ordered])
    return Table(rows[0].benchmark, rows[0].split, ranked, groups)


def _told_apart(rows: Sequence[Row]) -> list[Row]:
    """Give namesakes the settings in which they differ, so that no chart takes them for one system."""
    varied = []
    for namesakes in group_by(rows, lambda row: (row.benchmark, row.agent, row.model, row.effort)).values():
        by_run = group_by(namesakes, lambda row: min(row.runs, default=None)).values()
        within_runs = [_joined([row] for row in run) for run in by_run]
        systems = _joined(system for joined in within_runs for system in joined)
        words = distinctions([_identity(system[0]).without("memory", "view", *CONDITIONS) for system in systems])
        varied += [
            replace(row, variant=", ".join(w)) for system, w in zip(systems, words, strict=True) for row in system
        ]
    named = []
    for alike in group_by(
        varied, lambda row: (row.benchmark, row.split, row.part, row.agent_label, row.model_label, row.memory)
    ).values():
        words = distinctions([_identity(row) for row in alike])
        named += [
            replace(row, name=f"{row.agent_label} [{', '.join(w)}]") if w else row
            for row, w in zip(alike, words, strict=True)
        ]
    return named


def _joined(parts: Iterable[list[Row]]) -> list[list[Row]]:
    """Join each part to the first system whose rows are all siblings of its own."""
    systems: list[list[Row]] = []
    for part in parts:
        own = next((system for system in systems if _are_siblings(part, system)), None)
        if own is None:
            systems.append(list(part))
        else:
            own += part
    return systems


def _are_siblings(rows: Sequence[Row], others: Sequence[Row]) -> bool:
    return all(_is_sibling(row, other) for row in rows for other in others)


def _is_sibling(row: Row, other: Row) -> bool:
    """Tell whether two rows are one system under another view or other conditions, and not a second run of it."""
    found = set(differences(_identity(row), _identity(other)))
    return found <= {"memory", *CONDITIONS} and (bool(found) or row.split != other.split)


def _identity(row: Row) -> Identity:
    assert row.identity, "reported rows keep the names that they were given"
    return row.identity
