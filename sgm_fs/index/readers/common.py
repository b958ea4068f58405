"""What the readers share."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from sgm_fs.index.errors import IndexingError, UnusableError
from sgm_fs.index.facts import Position

if TYPE_CHECKING:
    from PIL.Image import Image

Kind = Literal["image", "video", "PDF", "mail", "HTML", "text"]

_EXTENSIONS: dict[Kind, str] = {
    "image": "jpg jpeg jpe jfif png heic heif hif avif webp gif tif tiff bmp",
    "video": "mp4 mov m4v mp 3gp 3g2 mkv webm avi",
    "PDF": "pdf",
    "mail": "eml emlx mbox mbx",
    "HTML": "html htm xhtml",
    "text": "txt text md markdown rst org csv tsv log json xml yaml yml ics vcf srt vtt tex",
}
_KINDS = {f".{extension}": kind for kind, names in _EXTENSIONS.items() for extension in names.split()}
_SIGNATURES: dict[Kind, re.Pattern[bytes]] = {
    "image": re.compile(rb"(?s)\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|....ftyp(?:he[iv][cxms]|m[is]f1|avi[fs])"),
    "video": re.compile(rb"(?s)\x00...ftyp(?:qt  |iso.|mp4.|avc1|M4V |3g..)"),
    "PDF": re.compile(rb"%PDF-"),
}
_HEADER = re.compile(rb"(?im)^(from|to|date|subject|received|message-id|mime-version):")


@dataclass(frozen=True)
class Context:
    staged: str  # How the paths of this item's media files begin.
    recognise: Callable[["Image"], str] | None  # None when OCR is off.


class Box(NamedTuple):
    left: float
    top: float
    bottom: float
    text: str


def kind_of(name: str, head: bytes) -> Kind | None:
    """By its first bytes, or else by its name."""
    for kind, signature in _SIGNATURES.items():
        if signature.match(head):
            return kind
    suffix = Path(name).suffix.lower()
    if suffix in _KINDS:
        return _KINDS[suffix]
    if re.match(rb"[\w-]+:|From ", head) and len(set(_HEADER.findall(head))) >= 3:  # As in a Maildir.
        return "mail"
    return None if suffix or b"\0" in head else "text"


@contextmanager
def decoding(kind: Kind) -> Iterator[None]:
    """Decoders raise anything at all on damaged input."""
    try:
        yield
    except (UnusableError, IndexingError):
        raise
    except ImportError as error:
        raise IndexingError(f"A library did not load: {error}. Install the 'index' extra again.") from error
    except MemoryError as error:
        raise UnusableError("too large: it does not fit in memory when unpacked") from error
    except Exception as error:
        raise UnusableError(f"corrupt {kind}: {getattr(error, 'strerror', None) or error}") from error


@contextmanager
def writing(path: str) -> Iterator[Path]:
    """A full disk is no fault of the file being read."""
    try:
        yield Path(path)
    except OSError as error:
        raise IndexingError(f"Cannot write {path}: {error.strerror}. Mend that and run it again.") from error


def valid_position(latitude: object, longitude: object) -> Position | None:
    """Devices with no fix write 0,0 or NaN."""
    try:
        north, east = float(str(latitude)), float(str(longitude))
    except ValueError:
        return None
    return (north, east) if abs(north) <= 90 and abs(east) <= 180 and (north or east) else None


def in_rows(boxes: Iterable[Box]) -> str:
    """Text in rows as printed, so that an amount stays beside its label."""
    rows: list[list[Box]] = []
    for box in sorted(boxes, key=lambda box: box.top + box.bottom):
        if rows and box.top <= (rows[-1][0].top + rows[-1][0].bottom) / 2 and _same_size(box, rows[-1][0]):
            rows[-1].append(box)
        else:
            rows.append([box])
    return "\n".join("  ".join(box.text.strip() for box in sorted(row)) for row in rows)


def _same_size(box: Box, other: Box) -> bool:
    return box.bottom - box.top <= 3 * (other.bottom - other.top)
