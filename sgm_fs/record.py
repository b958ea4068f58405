"""One item of memory, in Schema-Guided Memory's fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    modality: str
    texts: Mapping[str, str] = field(default_factory=dict)  # By label. The first is the headline in listings.
    time: str | None = None  # Local, as YYYY-MM-DDTHH:MM:SS.
    location: str = ""
    places: tuple[str, ...] = ()  # The names it is filed under. The first is shown in listings.
    entities: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    details: Mapping[str, str] = field(default_factory=dict)  # Other fields, such as the source.

    def header(self) -> str:
        """The fields other than the id and the texts, one a line."""
        return _labelled(
            [
                ("modality", self.modality),
                ("time", self.time or ""),
                ("location", self.location),
                ("entities", "; ".join(self.entities)),
                ("tags", "; ".join(self.tags)),
                *self.details.items(),
            ]
        )

    def body(self) -> str:
        """The texts, each after its label."""
        return _labelled(list(self.texts.items()))


def _labelled(fields: list[tuple[str, str]]) -> str:
    return "".join(f"{label}: {value}\n" for label, value in fields if value)
