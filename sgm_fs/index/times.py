"""Read times from metadata, and choose among an item's times."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from sgm_fs.index.facts import Clue

_UNSET_CLOCKS = (datetime(1904, 1, 1), datetime(1970, 1, 1))
_WIDEST_OFFSET = timedelta(hours=14, minutes=30)
_ZONE_STEP = timedelta(minutes=15)
SAME_TIME = timedelta(seconds=60)
_SAME_SECOND = timedelta(seconds=5)  # A live photo's clip starts a little before its still.

_STAMP = re.compile(
    r"(?:D:)?(\d{4})[-:/.]?(\d\d)[-:/.]?(\d\d)"
    r"(?:[T ]?(\d\d):?(\d\d)(?::?(\d\d))?(?:\.\d+)?\s*(?:(Z|UTC)|([-+])(\d\d)[:']?(\d\d))?)?"
)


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
    if not match:
        return []
    offset = timedelta(hours=int(match[9]), minutes=int(match[10])) * int(f"{match[8]}1") if match[8] else None
    clues = part_clues(match.groups()[:6], source, utc=bool(match[7]) or offset == timedelta(0))
    if offset and abs(offset) <= _WIDEST_OFFSET:
        return [clue._replace(offset=offset) for clue in clues]
    return clues


def corrected(clues: Sequence[Clue], corrections: Sequence[Clue], camera_zone: str | None) -> Sequence[Clue]:
    """The owner's time alone if it is not simply the camera's own, and otherwise the clues as they are."""
    if clues and clues[0] not in corrections:
        for correction in corrections:
            if not _repeats(correction, clues[0], camera_zone):
                return [correction]
    return clues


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
    # A time from the same source, or with the same digits, was read off the same clock.
    return clue.source != vague.source and SAME_TIME < abs(clue.when - vague.when) <= _WIDEST_OFFSET


def _localised(clue: Clue, zone: str | None) -> Clue:
    """A camera's clock may have been left on UTC, or on the time at home."""
    if not zone or not (clue.kind == "utc" or clue.offset):
        return clue
    moment = (clue.when - (clue.offset or timedelta(0))).replace(tzinfo=UTC)
    return Clue(moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None), clue.source)


def _repeats(claim: Clue, camera: Clue, zone: str | None) -> bool:
    """Whether a sidecar gives the camera's time again, on the same clock or in UTC."""
    ahead = camera.when - claim.when
    if "day" in (claim.kind, camera.kind):
        return camera.when.date() == claim.when.date()
    if abs(ahead) <= SAME_TIME or claim.kind != "utc" or camera.kind == "utc":
        return abs(ahead) <= SAME_TIME
    offsets = [offset for offset in (camera.offset, zone and ZoneInfo(zone).utcoffset(camera.when)) if offset]
    if camera.offset or zone:
        return any(abs(ahead - offset) <= SAME_TIME for offset in offsets)
    return abs(ahead) <= _WIDEST_OFFSET and (ahead + _SAME_SECOND) % _ZONE_STEP <= 2 * _SAME_SECOND


def part_clues(parts: Sequence[str | int | None], source: str, *, utc: bool = False) -> list[Clue]:
    """From the year, month and day, and any hour, minute and second."""
    numbers = [int(part) for part in parts if part is not None]
    year, month, day, hour, minute, second = [*numbers, 0, 0, 0][:6]
    try:
        clues = clues_at(datetime(year, month, day, hour, minute, second), source, utc=utc)
    except ValueError:
        return []
    return clues if len(numbers) > 3 else [clue._replace(kind="day") for clue in clues]
