"""Each system's results on pools of growing size, with the Oracle that had the gold items alone."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from leaderboard.identity import differences, group_by
from leaderboard.rows import Row, Table, conditions


@dataclass(frozen=True)
class Haystack:
    by_size: dict[int, Row]
    oracle: Row | None  # None unless exactly one has the same model, view, questions and judge.


def haystacks(tables: Sequence[Table]) -> list[Haystack]:
    """Follow each system across the `niah` splits of one benchmark."""
    rows = [row for table in tables for row in table.rows]
    pooled = (row for row in rows if _size(row) and not row.bound)
    found = []
    for same in group_by(pooled, lambda row: (row.system, _asked(row))).values():
        oracles = [row for row in rows if row.is_ceiling and _is_oracle_of(row, same[0])]
        oracle = oracles[0] if len(oracles) == 1 else None
        found.append(Haystack({_size(row): row for row in same}, oracle))
    return found


def _size(row: Row) -> int:
    match = re.fullmatch(r"niah-?([1-9][0-9]{0,8})", row.split.lower())
    return int(match[1]) if match else 0


def _asked(row: Row) -> Hashable:
    """Tell what a row was tested on. Each pool size has a question file of its own, so ids stand for its hash."""
    return row.entry and (conditions(row, "data", "judge"), frozenset(q.id for q in row.entry.questions))


def _is_oracle_of(oracle: Row, row: Row) -> bool:
    if oracle.identity and row.identity:
        alike = set(differences(oracle.identity, row.identity)) <= {"agent", "questions"}
        return alike and _asked(oracle) == _asked(row)
    both_reported = not (oracle.entry or row.entry) and oracle.split.lower() != "main"
    return both_reported and (oracle.model_label, oracle.memory) == (row.model_label, row.memory)
