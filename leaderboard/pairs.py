"""Which rows of a table are compared, and what the paired test says of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, product

from leaderboard.contrasts import VIEWS, compare_scores, only_view_differs, usual_view_pairs
from leaderboard.identity import CONDITIONS, group_by
from leaderboard.rows import Row, Table, conditions
from leaderboard.stats import ALPHA, Difference, holm

EVERY_PAIR_UP_TO = 8  # Rows. Beyond it, only the best is set against the rest.


@dataclass(frozen=True)
class Pair:
    a: Row
    b: Row
    test: Difference | None  # None for reported rows.
    p_value: float | None  # Holm-corrected over the pairs that were tested with it.

    @property
    def rows(self) -> tuple[Row, Row]:
        return self.a, self.b

    @property
    def difference(self) -> float:
        return self.a.qs - self.b.qs

    @property
    def separated(self) -> bool:
        """The pair's own verdict, which no other row on a board can change."""
        return self.test is not None and self.test.p_value < ALPHA

    @property
    def verdict(self) -> str:
        return "separated" if self.separated else "not separated"

    @property
    def significant(self) -> bool:
        return self.p_value is not None and self.p_value < ALPHA

    @property
    def views(self) -> str:
        names = [row.entry.system.name if row.entry else None for row in self.rows]
        own = names if names[0] != names[1] else [None, None]
        return " − ".join(name or str(row.memory) for name, row in zip(own, self.rows, strict=True))


@dataclass(frozen=True)
class Lead:
    row: Row
    rivals: list[Pair]
    unbeaten_floors: list[Pair]


def lead_of(table: Table) -> Lead | None:
    """Set the best row of the first ranked group against its rivals and the floor, if there is anything to say."""
    ranked = [row for row in table.rows if row.ranks]
    if not ranked:
        return None
    best = ranked[0]
    rivals = _tested((best, row) for row in ranked[1:] if row.group == best.group)
    floors = _tested((best, row) for row in table.rows if row.floor and _is_floor_for(row, best))
    unbeaten = [pair for pair in floors if not (pair.separated and pair.difference > 0)]
    return Lead(best, rivals, unbeaten) if rivals or unbeaten else None


def _is_floor_for(floor: Row, row: Row) -> bool:
    return floor.is_stand_in == row.is_stand_in and conditions(floor, *CONDITIONS) == conditions(row, *CONDITIONS)


def paired_test(a: Row, b: Row) -> Difference | None:
    """Test a minus b on the questions that both were asked, if they have scores for any."""
    if not a.entry or not b.entry or a.entry.hashes.questions != b.entry.hashes.questions:
        return None
    shared = shared_questions(a, b)
    if not shared:
        return None
    first = [trial for trial in a.entry.trials if trial.question in shared]
    second = [trial for trial in b.entry.trials if trial.question in shared]
    return compare_scores(first, second, [question for question in a.entry.questions if question.id in shared])


def shared_questions(a: Row, b: Row) -> set[str]:
    if not a.entry or not b.entry:
        return set()
    return {question.id for question in a.entry.questions} & {question.id for question in b.entry.questions}


def every_pair(table: Table) -> list[Pair]:
    """Pair the measured rows that sat the same test, the higher score first."""
    pairs: list[tuple[Row, Row]] = []
    measured = [row for row in table.rows if row.entry]
    for rows in group_by(measured, lambda row: conditions(row, *CONDITIONS)).values():
        rows.sort(key=lambda row: -row.qs)
        best = next((row for row in rows if row.ranks), rows[0])
        few = len(rows) <= EVERY_PAIR_UP_TO
        pairs += combinations(rows, 2) if few else ((best, row) for row in rows if row is not best)
    return _tested(pairs)


def view_pairs(table: Table) -> tuple[list[Pair], list[str]]:
    """Pair the rows that differ only in their view, within a run first, and say what was left out."""
    pairs = []
    notes = []
    for rows in _systems(table):
        by_view = group_by(rows, lambda row: row.memory or "")
        for richer, plainer in _contrasts([*by_view]):
            candidates = [(a, b) for a, b in product(by_view[richer], by_view[plainer]) if _can_be_paired(a, b)]
            found = _unambiguous([(a, b) for a, b in candidates if a.runs & b.runs])
            used = {row.key for pair in found for row in pair}
            across = _unambiguous([(a, b) for a, b in candidates if used.isdisjoint((a.key, b.key))])
            used.update(row.key for pair in across for row in pair)
            pairs += found + across
            notes += [f"{a.label} and {b.label} are from different runs." for a, b in across if a.runs and b.runs]
            unused = sorted({row.label for pair in candidates for row in pair if row.key not in used})
            if unused:
                notes.append(
                    f"Left out of {richer} − {plainer}, with no one partner in their run: {'; '.join(unused)}."
                )
    return _tested(pairs), notes


def _systems(table: Table) -> Iterable[list[Row]]:
    viewed = (row for row in table.rows if row.memory)
    return group_by(viewed, lambda row: (row.group, row.agent, row.model_label)).values()


def _contrasts(views: Sequence[str]) -> list[tuple[str, str]]:
    """Choose the usual pairs. So that a chart shows every view, any other is set against the most usual one."""
    chosen = usual_view_pairs(sorted(views))
    for view in sorted(views, key=lambda view: (-VIEWS.index(view) if view in VIEWS else -len(VIEWS), view)):
        bases = ("sgm", *VIEWS, *sorted(views))
        base = next((base for base in bases if base in views and base != view), None)
        if base and not any(view in pair for pair in chosen):
            chosen.append((view, base))
    return chosen


def _can_be_paired(a: Row, b: Row) -> bool:
    if a.identity and b.identity:
        return only_view_differs(a.identity, b.identity)
    return True


def _unambiguous(pairs: Sequence[tuple[Row, Row]]) -> list[tuple[Row, Row]]:
    keys = [row.key for pair in pairs for row in pair]
    return [(a, b) for a, b in pairs if keys.count(a.key) == keys.count(b.key) == 1]


def _tested(pairs: Iterable[tuple[Row, Row]]) -> list[Pair]:
    tests = [(a, b, paired_test(a, b)) for a, b in pairs]
    corrected = iter(holm([test.p_value for _, _, test in tests if test]))
    return [Pair(a, b, test, next(corrected) if test else None) for a, b, test in tests]
