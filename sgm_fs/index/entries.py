"""An entry is one item as it is stored: a reading whose time and place are settled."""

import re
import unicodedata
from typing import TypedDict

from sgm_fs.index.facts import Modality, Reading

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\ufeff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Entry(TypedDict):
    modality: Modality
    time: str | None  # Local, ISO 8601.
    time_source: str | None
    position: list[float]
    location: str
    city: str
    title: str
    text: str
    entities: list[dict[str, str]]
    tags: list[str]
    duration: float | None
    files: list[str]
    digest: str


def settle(reading: Reading) -> Entry:
    from sgm_fs.index.times import corrected, local_time

    place = zone = camera_zone = None
    if reading.position:
        from sgm_fs.index.places import place_at, time_zone

        place = place_at(reading.position)
        zone = time_zone(reading.position)
        if reading.camera_position and reading.corrections:
            camera_zone = time_zone(reading.camera_position)
    time = local_time(corrected(reading.clues, reading.corrections, camera_zone), zone)
    entities = dict(reading.entities) | ({place.town: "location"} if place else {})
    named_places = [name for name, kind in entities.items() if kind == "location"]
    return Entry(
        modality=reading.modality,
        time=time[0].isoformat() if time else None,
        time_source=time[1] if time else None,
        position=[round(angle, 6) for angle in reading.position] if reading.position and place else [],
        location=place.name if place else tidy(", ".join(named_places)),
        city=f"{place.town}, {place.country}" if place else "",
        title=tidy(reading.title),
        text=tidy(reading.text),
        entities=[{"entity": tidy(name), "type": kind} for name, kind in entities.items() if tidy(name)],
        tags=list(dict.fromkeys(filter(None, map(tidy, reading.tags)))),
        duration=reading.duration,
        files=reading.files,
        digest=reading.digest,
    )


def tidy(text: str) -> str:
    lines = (_UNPRINTABLE.sub("", line).rstrip() for line in encodable(text).splitlines())
    return unicodedata.normalize("NFC", re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip())


def encodable(text: str) -> str:
    """With a replacement mark for each byte of a file name or header that was not UTF-8."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
