"""Read what cameras, Windows and photo editors write into a picture: EXIF and IPTC."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, cast

from PIL import Image, ImageFile, IptcImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from sgm_fs.decoding import decode
from sgm_fs.index.facts import Clue, Position, Reading
from sgm_fs.index.readers.common import angle, lines_of, valid_position
from sgm_fs.index.times import SAME_TIME, stamp_clues

_WINDOWS_CAPTIONS = (Base.XPTitle, Base.XPSubject, Base.XPComment)
_MAIN_TAGS = (Base.DateTime, Base.DateTimeOriginal, Base.ImageDescription, Base.XMLPacket, Base.XPKeywords)
_IPTC_CAPTIONS = (5, 105, 120)
_IPTC_PLACES = (92, 90, 95, 101)
_IPTC_KEYWORDS = 25
_IPTC_DAY = 55
_IPTC_CLOCK = 60

Tags = Mapping[int, Any]


class Directories(NamedTuple):
    main: Tags
    exif: Tags
    gps: Tags


def directories(holder: Image.Image | Image.Exif) -> Directories:
    """Damage to one spoils neither the others nor the photo."""
    found: list[Tags] = []
    for pointer in (None, IFD.Exif, IFD.GPSInfo):
        found.append({})
        with suppress(Exception):
            exif = holder.getexif() if isinstance(holder, Image.Image) else holder
            if pointer:
                found[-1] = exif.get_ifd(pointer)
            else:
                found[-1] = {tag: exif[tag] for tag in (*_MAIN_TAGS, *_WINDOWS_CAPTIONS) if tag in exif}
    return Directories(*found)


def read_exif(tags: Directories) -> Reading:
    main, exif, gps = tags
    taken = _text(exif.get(Base.DateTimeOriginal) or main.get(Base.DateTimeOriginal))
    clues = stamp_clues(taken + _text(exif.get(Base.OffsetTimeOriginal) or exif.get(Base.OffsetTime)), "EXIF")
    clues = clues or stamp_clues(_text(exif.get(Base.DateTimeDigitized)), "EXIF")
    position = _position(gps)
    for satellite in _gps_clues(gps) if position else ():  # A clock that shows the satellites' time is on UTC.
        clues = [
            clue._replace(kind="utc") if not clue.offset and abs(clue.when - satellite.when) <= SAME_TIME else clue
            for clue in clues
        ]
    captions = (_text(main.get(Base.ImageDescription)), *(_wide_text(main.get(tag)) for tag in _WINDOWS_CAPTIONS))
    keywords = [keyword.strip() for keyword in _wide_text(main.get(Base.XPKeywords)).split(";")]
    return Reading("image", clues, position, title=lines_of(*captions), tags=keywords)


def last_resorts(tags: Directories) -> list[Clue]:
    """Editors overwrite the first, and the second may be that of an old fix."""
    return [*stamp_clues(_text(tags.main.get(Base.DateTime)), "EXIF"), *_gps_clues(tags.gps)]


def read_iptc(picture: Image.Image) -> Reading:
    fields: Mapping[tuple[int, int], bytes | list[bytes]] = {}
    with suppress(Exception):
        fields = IptcImagePlugin.getiptcinfo(cast(ImageFile.ImageFile, picture)) or {}

    def texts(*numbers: int) -> list[str]:
        values = (fields.get((2, number)) or [] for number in numbers)
        return [_text(one) for value in values for one in (value if isinstance(value, list) else [value])]

    clues = stamp_clues(" ".join(texts(_IPTC_DAY, _IPTC_CLOCK)), "IPTC") if texts(_IPTC_DAY) else []
    return Reading(
        "image",
        [clue._replace(offset=None) for clue in clues],
        title=lines_of(*texts(*_IPTC_CAPTIONS)),
        entities=[(name, "location") for name in texts(*_IPTC_PLACES)],
        tags=texts(_IPTC_KEYWORDS),
    )


def _text(value: object) -> str:
    raw = value.encode("latin-1", "replace") if isinstance(value, str) else value  # Pillow assumed Latin-1.
    return decode(raw.partition(b"\0")[0]).strip() if isinstance(raw, bytes) else ""


def _wide_text(value: object) -> str:
    with suppress(ValueError, TypeError):
        if isinstance(value, bytes | tuple):
            return bytes(value).decode("utf-16-le", "ignore").partition("\0")[0].strip()
    return ""


def _position(gps: Tags) -> Position | None:
    try:
        return valid_position(
            angle(gps[GPS.GPSLatitude], _text(gps.get(GPS.GPSLatitudeRef))),
            angle(gps[GPS.GPSLongitude], _text(gps.get(GPS.GPSLongitudeRef))),
        )
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        return None


def _gps_clues(gps: Tags) -> list[Clue]:
    try:
        clock = ":".join(f"{int(part):02}" for part in gps[GPS.GPSTimeStamp])
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        return []
    return stamp_clues(f"{_text(gps.get(GPS.GPSDateStamp))} {clock}Z", "EXIF")
