"""Read a photo: its EXIF and XMP, and the text in it."""

import html
import re
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from sgm_fs.index.facts import Clue, Position, Reading
from sgm_fs.index.readers.common import Context, valid_position, writing
from sgm_fs.index.readers.pictures import JPEG_FORMATS, decoded, open_picture, upright
from sgm_fs.index.readers.text import decode
from sgm_fs.index.times import name_clues, printed_clues, stamp_clues

# What agents and models can view is copied as it is. The rest becomes JPEG.
VIEWABLE = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png", "WEBP": ".webp"}
LONGEST_SIDE = 3072
_CAMERA_BOILERPLATE = re.compile(r"(?i).*digital camera|sony dsc|default|dcim\\.*|oplus_\d+|[\W_]*")

Tags = Mapping[int, Any]


def read_photo(data: bytes, name: str, sidecar: Reading, context: Context) -> Reading:
    picture = open_picture(data)
    ending = VIEWABLE.get(picture.format or "")
    if not _is_whole_jpeg(picture, data):
        picture = decoded(picture, data)
    main, exif, gps = _exif(picture)
    xmp = _Xmp(picture.info.get("xmp") or b"")
    pixels = upright(picture, LONGEST_SIDE) if context.recognise or not ending else picture
    text = context.recognise(pixels) if context.recognise else ""
    with writing(context.staged + (ending or ".jpg")) as path:
        path.write_bytes(data if ending else _as_jpeg(pixels))

    clues = [
        *stamp_clues(_text(exif.get(Base.DateTimeOriginal) or main.get(Base.DateTimeOriginal)), "EXIF"),
        *stamp_clues(_text(exif.get(Base.DateTimeDigitized)), "EXIF"),
        *xmp.clues("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate", "xap:CreateDate"),
        *sidecar.clues,
        *name_clues(name),
        *stamp_clues(_text(main.get(Base.DateTime)), "EXIF"),  # Editors overwrite this one.
        *_gps_clues(gps),
        *stamp_clues(picture.info.get("Creation Time"), "PNG header"),
        *printed_clues(text),
    ]
    captions = (sidecar.title, *xmp.values("dc:title"), *xmp.values("dc:description"))
    captions += (_text(main.get(Base.ImageDescription)),)
    people = [(person, "person") for person in xmp.values("Iptc4xmpExt:PersonInImage")]
    return Reading(
        "image",
        clues,
        _gps_position(gps) or xmp.position() or sidecar.position,
        title="\n".join(dict.fromkeys(line for line in captions if not _CAMERA_BOILERPLATE.fullmatch(line))),
        text=text,
        entities=sidecar.entities + people,
        tags=[
            "screenshot" if "screenshot" in name.lower() else "photo",
            *sidecar.tags,
            *xmp.values("dc:subject"),
        ],
        files=[ending or ".jpg"],
    )


def _is_whole_jpeg(picture: Image.Image, data: bytes) -> bool:
    """An end marker after the headers shows that it was not cut short, far faster than decoding would."""
    file = getattr(picture, "fp", None)
    return picture.format in JPEG_FORMATS and file is not None and data.rfind(b"\xff\xd9") > file.tell()


def _as_jpeg(pixels: Image.Image) -> bytes:
    buffer = BytesIO()
    try:
        pixels.save(buffer, "JPEG", quality=88, exif=pixels.info.get("exif") or b"")
    except ValueError:  # More EXIF than a JPEG can hold.
        pixels.save(buffer := BytesIO(), "JPEG", quality=88)
    return buffer.getvalue()


def _exif(picture: Image.Image) -> list[Tags]:
    """The main, Exif and GPS directories. Damage to one spoils neither the others nor the photo."""
    directories: list[Tags] = []
    for pointer in (None, IFD.Exif, IFD.GPSInfo):
        directories.append({})
        with suppress(Exception):
            exif = picture.getexif()
            wanted = (Base.DateTime, Base.DateTimeOriginal, Base.ImageDescription)
            directories[-1] = exif.get_ifd(pointer) if pointer else {tag: exif.get(tag) for tag in wanted}
    return directories


def _text(value: object) -> str:
    raw = value.encode("latin-1", "replace") if isinstance(value, str) else value  # Pillow assumed Latin-1.
    return decode(raw.partition(b"\0")[0]).strip() if isinstance(raw, bytes) else ""


def _gps_position(gps: Tags) -> Position | None:
    try:
        return valid_position(
            _angle(gps[GPS.GPSLatitude], _text(gps.get(GPS.GPSLatitudeRef))),
            _angle(gps[GPS.GPSLongitude], _text(gps.get(GPS.GPSLongitudeRef))),
        )
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        return None


def _angle(parts: Any, hemisphere: str) -> float:
    degrees, *finer = map(float, parts if isinstance(parts, tuple | list) else (parts,))
    # Some cameras write unused seconds as 0/0, which reads as NaN.
    angle: float = abs(degrees) + sum(part / 60**n for n, part in enumerate(finer, 1) if part > 0)
    return -angle if degrees < 0 or hemisphere.upper().startswith(("S", "W")) else angle


def _gps_clues(gps: Tags) -> list[Clue]:
    try:
        clock = ":".join(f"{int(part):02}" for part in gps[GPS.GPSTimeStamp])
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        return []
    return stamp_clues(f"{_text(gps.get(GPS.GPSDateStamp))} {clock}Z", "EXIF")


class _Xmp:
    """Read by pattern, since real packets are often not well-formed XML."""

    def __init__(self, packet: bytes | str) -> None:
        self._packet = packet if isinstance(packet, str) else packet.decode(errors="replace")

    def values(self, name: str) -> list[str]:
        match = re.search(rf"""(?s)\s{name}=(["'])(.*?)\1|<{name}(?:\s[^>]*)?>(.*?)</{name}>""", self._packet)
        parts = re.split(r"<[^<>]*>", match[2] or match[3] or "") if match else []
        return [html.unescape(part).strip() for part in parts if part.strip()]

    def clues(self, *names: str) -> list[Clue]:
        return [clue for name in names for stamp in self.values(name) for clue in stamp_clues(stamp, "XMP")]

    def position(self) -> Position | None:
        try:
            (north,), (east,) = self.values("exif:GPSLatitude"), self.values("exif:GPSLongitude")
            return valid_position(*(_angle(text.rstrip("NSEW").split(","), text[-1]) for text in (north, east)))
        except ValueError:
            return None
