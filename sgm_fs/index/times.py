"""Read times from metadata, file names and print, and choose among them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from zoneinfo import ZoneInfo

from sgm_fs.index.facts import Clue

_UNSET_CLOCKS = (datetime(1904, 1, 1), datetime(1970, 1, 1))
_WIDEST_OFFSET = timedelta(hours=14, minutes=30)

_STAMP = re.compile(
    r"(?:D:)?(\d{4})[-:/.]?(\d\d)[-:/.]?(\d\d)"
    r"(?:[T ]?(\d\d):?(\d\d)(?::?(\d\d))?(?:\.\d+)?\s*(Z|UTC|[-+]00[:']?00)?)?"
)
_NAMED = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)"
    r"(?:(?:[-_T ]| [^\W\d]{1,5} )?(\d\d|\d(?=\.))([-_.:]?)(\d\d)\6(\d\d)(?:\d{3})?(?:\s?([AP])M)?)?(?!\d)"
)
_NAMED_EPOCH = re.compile(r"(?:FB_IMG_|mmexport|wx_camera_)?(1[2-9]\d{8})\d{3}\.\w+")
_DATE_LABELS = (
    r"(?:invoice|issue|receipt|statement|bill) date|date of issue|rechnungsdatum|factuurdatum"
    r"|date de (?:la )?facture|开票日期",
    r"(?:^|(?<=  ))(?:date|datum|fecha|data|日期)\b(?! of| due)",
)
_MONTHS = (
    "jan|ene|gen", "feb|fév", "mar|mär|maa", "apr|avr|abr", "may|mai|mag|mei", "jun|juin|giu",
    "jul|juil|lug", "aug|aoû|ago", "sep|set", "oct|okt|ott", "nov", "dec|dez|déc|dic",
)  # fmt: skip


def clues_at(when: datetime, source: str, *, utc: bool = False) -> list[Clue]:
    """None for an unset clock or a time yet to come."""
    when = when.replace(tzinfo=None, microsecond=0)
    if when in _UNSET_CLOCKS or not 1800 < when.year <= datetime.now().year + 1:
        return []
    return [Clue(when, source, "utc" if utc else "local")]


def epoch_clues(seconds: object, source: str) -> list[Clue]:
    try:
        return clues_at(datetime.fromtimestamp(float(str(seconds)), UTC), source, utc=True)
    except (ValueError, OverflowError, OSError):
        return []


def stamp_clues(stamp: object, source: str) -> list[Clue]:
    """From an EXIF, ISO 8601 or PDF time. With an offset other than zero, its clock time is the local one."""
    match = _STAMP.match(str(stamp).strip())
    return _clues(match.groups()[:6], source, utc=bool(match[7])) if match else []


def name_clues(name: str) -> list[Clue]:
    if epoch := _NAMED_EPOCH.fullmatch(name):
        return epoch_clues(epoch[1], "file name")
    if not (match := _NAMED.search(name)):
        return []
    year, _, month, day, hour, _, minute, second, half = match.groups()
    if half:
        hour = int(hour) % 12 + 12 * (half == "P")
    # Pixel phones name their files in UTC.
    return _clues((year, month, day, hour, minute, second), "file name", utc=name.startswith("PXL_"))


def printed_clues(text: str) -> list[Clue]:
    """From a labelled date near the top of a document, unless its day and month could be swapped."""
    for label in _DATE_LABELS:
        beside, below = rf"(?:{label})[ :：]*", rf"^(?:{label}).*\n"
        matches = (re.finditer(rf"(?im){place}(?=(.{{6,30}}))", text[:4000]) for place in (beside, below))
        for match in chain(*matches):
            if parts := _printed_day(match[1].lower()):
                return _clues(parts, "printed date")
    return []


def local_time(clues: Sequence[Clue], zone: str | None) -> tuple[datetime, str] | None:
    """The most trusted time and its source. A vague one gives way to an exact one that agrees with it."""
    if not clues:
        return None
    best, *others = (_localised(clue, zone) for clue in clues)
    best = next((clue for clue in others if _refines(clue, best)), best)
    caveat = {"local": "", "utc": " (UTC)", "day": " (day only)"}[best.kind]
    return best.when, best.source + caveat


def _refines(clue: Clue, vague: Clue) -> bool:
    if clue.kind != "local" or vague.kind == "local":
        return False
    if vague.kind == "day":
        return clue.when.date() == vague.when.date()
    return abs(clue.when - vague.when) <= _WIDEST_OFFSET


def _localised(clue: Clue, zone: str | None) -> Clue:
    if clue.kind != "utc" or not zone:
        return clue
    return Clue(clue.when.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).replace(tzinfo=None), clue.source)


def _clues(parts: Sequence[str | int | None], source: str, *, utc: bool = False) -> list[Clue]:
    numbers = [int(part) for part in parts if part is not None]
    year, month, day, hour, minute, second = [*numbers, 0, 0, 0][:6]
    try:
        clues = clues_at(datetime(year, month, day, hour, minute, second), source, utc=utc)
    except ValueError:
        return []
    return clues if len(numbers) > 3 else [clue._replace(kind="day") for clue in clues]


def _printed_day(text: str) -> Sequence[str | int] | None:
    if match := re.match(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)", text):
        return match.groups()
    if match := re.match(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})", text):
        first, second = int(match[1]), int(match[3])
        if match[2] == "." or first > 12 or first == second:
            return match[4], second, first
        return (match[4], first, second) if second > 12 else None
    day, word = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?", r"(?P<month>[^\W\d]{3,10})"
    for order in (rf"{day}[-. ]+(?:de )?{word}", rf"{word}[. ]+{day}"):
        if match := re.match(rf"{order}[-., ]+(?:de )?(?P<year>\d{{4}})", text):
            for month, names in enumerate(_MONTHS, 1):
                if re.match(names, match["month"]):
                    return match["year"], month, match["day"]
    return None
