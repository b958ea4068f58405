"""What a site holds beside its entries, so that it can be built again from itself."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError

from leaderboard.entry import Amount, Index, Kind, Name, Part, Share
from leaderboard.errors import LeaderboardError
from leaderboard.identity import group_by
from leaderboard.marks import Mark
from leaderboard.rows import Row

RECORD = "board.json"
VERSION = 1

WebAddress = Annotated[str, Field(pattern="(?i)^https?://")]


class ReportedResult(Part):
    benchmark: Name
    split: Name
    kind: Kind | None
    agent: Name
    model: Name | None
    effort: Name | None
    memory: Name | None
    qs: Share
    floor: bool
    tokens: Amount | None
    cost_usd: Amount | None
    recall: Share | None
    index: Index | None
    link: WebAddress | None

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(**{name: getattr(row, name) for name in cls.model_fields})

    @property
    def row(self) -> Row:
        return Row(marks=(Mark.REPORTED,), **dict(self))


class SiteRecord(Part):
    format: Literal["atm-harness-board"] = "atm-harness-board"
    version: Literal[1] = 1
    title: str
    tool_url: WebAddress | None = None
    runs: list[list[str]] = []  # The paths of the entries that were made together.
    reported: list[ReportedResult] = []


def record_of(rows: Iterable[Row], paths: Mapping[str, str], title: str, tool_url: str | None) -> SiteRecord:
    """Describe a site. `paths` has the file of each measured row, by the row's key."""
    rows = list(rows)
    members = [(run, paths[row.key]) for row in rows for run in row.runs]
    by_run = group_by(members, lambda member: member[0])
    runs = [sorted(path for _, path in same) for same in by_run.values()]
    reported = [ReportedResult.of(row) for row in rows if not row.entry]
    return SiteRecord(title=title, tool_url=tool_url, runs=sorted(runs), reported=reported)


def parse_record(value: Any) -> SiteRecord:
    try:
        return SiteRecord.model_validate(value)
    except ValidationError as error:
        fault = error.errors()[0]
        raise LeaderboardError(f"It is damaged ({'.'.join(map(str, fault['loc']))}: {fault['msg']}).") from None
