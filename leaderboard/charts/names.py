"""Short labels for a chart's rows, which still carry every mark."""

from collections.abc import Sequence

from leaderboard.columns import marks_of
from leaderboard.formats import percent, span
from leaderboard.rows import Row, letter

KINDS = ("Agent", "Memory", "RAG", "NIAH", "Oracle", None)  # Each keeps its colour in every chart.


class Names:
    """What all rows share is said once, under the title. Other marks become lettered footnotes."""

    def __init__(self, rows: Sequence[Row], with_memory: bool = True, with_group: bool = True) -> None:
        self.with_memory = with_memory
        groups = sorted({row.group for row in rows if row.entry and not row.is_ceiling})
        self.lesser_groups = groups[1:] if with_group else []
        self.same_model = len({row.model_label for row in rows}) == 1
        self.same_memory = len({row.memory for row in rows}) == 1
        self.meanings = marks_of(rows)
        shared = [mark for mark in self.meanings if all(mark in row.marks for row in rows)]
        others = [mark for mark in self.meanings if mark not in shared]
        self.footnotes = {mark: letter(index).lower() for index, mark in enumerate(others)}
        facts = [
            self.same_model and rows[0].model_label,
            with_memory and self.same_memory and rows[0].memory and f"{rows[0].memory} view",
            *shared,
        ]
        self.shared = "".join(f" · {fact}" for fact in facts if fact)

    def label(self, row: Row) -> str:
        parts = [
            row.agent_label,
            not self.same_model and row.model_label.rpartition("/")[2],
            self.with_memory and not self.same_memory and row.memory,
            row.group in self.lesser_groups and f"group {row.group}",
        ]
        letters = ",".join(self.footnotes[mark] for mark in row.marks if mark in self.footnotes)
        return " · ".join(str(part) for part in parts if part) + (f" [{letters}]" if letters else "")

    def notes(self) -> list[str]:
        prefixes = {mark: f"[{sign}] " for mark, sign in self.footnotes.items()}
        return [
            f"{prefixes.get(mark, '')}{mark[:1].upper()}{mark[1:]}. {meaning}"
            for mark, meaning in self.meanings.items()
            if meaning or mark in self.footnotes
        ]


def kind_series(row: Row) -> int:
    return KINDS.index(row.kind)


def kind_legend(rows: Sequence[Row]) -> list[tuple[int, str]]:
    return sorted({(kind_series(row), row.kind or "Other") for row in rows})


def tip(row: Row, score: float, interval: tuple[float, float] | None) -> str:
    name = " · ".join(filter(None, [row.agent_label, row.model_label, row.memory, *row.marks]))
    return f"{name}: {percent(score)}" + (f" ({span(interval)})" if interval else "")
