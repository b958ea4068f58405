"""What every benchmark gives the trial loop. A system receives a `Question` and a `Corpus`, never a `Task`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

ViewName = Literal["raw", "descriptive", "sgm", "sgm-fs"]
QuestionType = Literal["number", "list_recall", "open_end"]


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    text: str


@dataclass(frozen=True, slots=True)
class Task:
    """A question with everything that must stay outside the sandbox."""

    question: Question
    gold: str
    qtype: QuestionType
    corpus: str  # Its name in the suite.
    cluster: str  # Questions of one cluster are not independent.
    evidence: tuple[str, ...] = ()
    pool: tuple[str, ...] = ()  # The NIAH haystack.
    groups: Mapping[str, str] = field(default_factory=dict)  # Breakdowns, such as {"type": "number"}.
    background: str = ""  # What the judge is told beside the question.


@dataclass(frozen=True, slots=True)
class Item:
    """One photo, video, email or turn."""

    id: str
    modality: str
    fields: str  # Every SGM field as text, without the id.
    description: str  # Prose alone, without the id: what SGM-off text views hold.
    passages: tuple[str, ...] = ()  # Its free-text values as the views spell them, to find it in a transcript.
    time: str | None = None  # Local, ISO 8601.
    location: str = ""
    entities: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    media: Path | None = None


@dataclass(frozen=True, slots=True)
class View:
    folder: Path  # Mounted read-only at memory/. Its bin/, if any, joins the agent's PATH.
    guide: str  # The paragraph of the prompt that says what memory/ holds.


class Corpus(Protocol):
    @property
    def key(self) -> str:
        """A hash of the content, the same on every machine."""

    @property
    def items(self) -> Mapping[str, Item]:
        """By id, in the corpus's own order. Read on first use."""

    def view(self, name: ViewName) -> View:
        """Built on first use and cached on disk; raises `InputError` if this corpus cannot give it."""


@dataclass(frozen=True)
class Suite:
    benchmark: str
    split: str
    tasks: Sequence[Task]  # Those of one corpus are adjacent.
    corpus: Callable[[str], Corpus]  # By `Task.corpus`.
    data_hash: str  # Of all the corpora, without the questions.
    instructions: str  # How to answer; part of every system's prompt.
    rubric: str  # The name of the judge's built-in rubric.
    warnings: Sequence[str] = ()
