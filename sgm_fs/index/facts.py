"""What passes between the indexer and its readers."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

Modality = Literal["image", "video", "email", "document"]
Position = tuple[float, float]  # Latitude, longitude.


class Job(NamedTuple):
    """One file, or one message of a mailbox."""

    path: str
    name: str  # The path from its source's own name on, which is all that a record tells of it.
    stamp: str  # Changes when the job must be done again.
    sidecar: str | None = None
    part: str = ""  # Names a message within its mailbox.
    span: tuple[int, int] | None = None

    @property
    def key(self) -> str:
        return ascii((self.path, self.part))


class Clue(NamedTuple):
    """A statement of when an item was made."""

    when: datetime  # Naive.
    source: str
    kind: Literal["local", "utc", "day"] = "local"


@dataclass
class Reading:
    """What a reader found, before its time and place are worked out."""

    modality: Modality
    clues: list[Clue] = field(default_factory=list)  # The most trusted first.
    position: Position | None = None
    title: str = ""
    text: str = ""
    entities: list[tuple[str, str]] = field(default_factory=list)  # Name, type.
    tags: list[str] = field(default_factory=list)
    duration: float | None = None
    files: list[str] = field(default_factory=list)  # Endings of the staged media file and its key frames.
    digest: str = ""
