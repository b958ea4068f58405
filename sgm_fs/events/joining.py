"""Find the events of an archive: join the items of each booking, and the pictures taken in its time."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta

from sgm_fs.command.schema import CORRESPONDENCE
from sgm_fs.command.words import fold
from sgm_fs.events import wording
from sgm_fs.events.event import Event, in_order
from sgm_fs.events.notices import Notice, may_book, notices_in, own_words
from sgm_fs.events.references import quoted_codes, stated_references
from sgm_fs.links.bulk import is_bulk
from sgm_fs.links.places import Visit
from sgm_fs.links.survey import moment
from sgm_fs.record import Record

REFERENCE_LIFE = timedelta(days=366)  # After the event. Firms use their codes again.
NAME_LIFE = timedelta(days=14)
MIN_NAME_CHARS = 5
ATTENDED = ("table", "conference", "tickets", "appointment")  # Pictures from the days of a stay are seldom of it.
MAX_ATTENDED = timedelta(days=7)
WORKING_DAY = (time(7), time(19))
EARLY = timedelta(minutes=30)
LENGTHS = {"table": timedelta(hours=3), "appointment": timedelta(hours=2)}
USUAL_LENGTH = timedelta(hours=4)


class Bookings:
    """Show it each record with `add`, then all of them again with `events`."""

    def __init__(self) -> None:
        self._openers: list[Notice] = []
        self._events: list[Event] = []
        self._by_code: defaultdict[str, list[Event]] = defaultdict(list)
        self._by_month: defaultdict[int, set[Event]] = defaultdict(set)  # From its booking until just after it.

    def add(self, item: int, record: Record) -> None:
        if record.modality not in CORRESPONDENCE:
            return
        text = own_words(record)
        if may_book(text):
            notices = [notice for notice in notices_in(item, record, text) if notice.is_booking]
            is_stated = any(notice.references for notice in notices)
            if notices and (is_stated or not is_bulk(record)):
                self._openers += notices

    def events(self, records: Iterable[Record], pictures: Sequence[Visit]) -> list[Event]:
        """Give them in order of their days. `pictures` is in order of time."""
        for notice in sorted(self._openers, key=in_order):
            self._open(notice)
        if not self._events:
            return []
        heard = {event: event.notices[:1] for event in self._events}
        opened = defaultdict(list)
        for event in self._events:
            for notice in event.notices:
                opened[notice.item].append((event, notice))
        for item, record in enumerate(records):
            found = _reread(record, opened[item]) if item in opened else self._follow_ups(item, record)
            for event, notice in found:
                heard[event].append(notice)
        events = [_retold(notices) for notices in heard.values()]
        for event in events:
            event.pictures = _taken_during(event, pictures)
        return sorted(events, key=lambda event: (event.first, event.clock))

    def _open(self, notice: Notice) -> None:
        """Add it to the event that it continues, or else begin one."""
        codes = [*notice.references, *sorted(notice.codes | notice.quoted)]
        known = (event for code in codes for event in reversed(self._by_code.get(code, [])))
        quoted = [event for event in known if _is_open(event, notice.time)]
        event = next((event for event in quoted if _continues(event, notice)), None)
        event = event or _only([event for event in self._recent(notice.time) if _is_alike(event, notice)])
        if event:
            event.hear(notice)
        else:
            event = Event.opened_by(notice)
            self._events.append(event)
        for code in event.references or notice.codes:
            if event not in self._by_code[code]:
                self._by_code[code].append(event)
        if notice.time:
            for month in range(_month(notice.time), _month(event.last + NAME_LIFE) + 1):
                self._by_month[month].add(event)

    def _recent(self, sent: datetime | None) -> list[Event]:
        """Give the events that were booked by then and not long over, in no order."""
        if not sent:
            return self._events
        return [event for event in self._by_month[_month(sent)] if _is_recent(event, sent)]

    def _follow_ups(self, item: int, record: Record) -> Iterator[tuple[Event, Notice]]:
        """Read an item that books nothing itself as news of the events that it quotes, or else names."""
        text = own_words(record)
        if not text:
            return
        sent = moment(record)
        stated = stated_references(text).keys() | re.findall(r"(?m)^Calendar id: (.*)", text)
        codes = sorted((stated | quoted_codes(text)) & self._by_code.keys())
        quoted = dict.fromkeys(event for code in codes for event in _meant(self._by_code[code], sent))
        for event in quoted:
            about = text if len(quoted) == 1 else _sentences_about(event, text)
            yield event, notices_in(item, record, about, event.kind)[0]
        if quoted or not sent:
            return
        folded = fold(text)
        named = [event for event in self._recent(sent) if _is_named(event, folded)]
        if named and not is_bulk(record):
            read = ((event, notices_in(item, record, text, event.kind)[0]) for event in named)
            news = [(event, notice) for event, notice in read if _concerns(event, notice, record)]
            if len(news) == 1:
                yield news[0]


def _reread(record: Record, joined: list[tuple[Event, Notice]]) -> Iterator[tuple[Event, Notice]]:
    """Give an item's notices that continue an event, read as of that event's kind: a departure ends a stay."""
    for event, notice in joined:
        if notice is event.notices[0]:
            continue
        is_misread = event.kind and notice.kind != event.kind and len(joined) == 1
        yield event, notices_in(notice.item, record, own_words(record), event.kind)[0] if is_misread else notice


def _month(day: date) -> int:
    return 12 * day.year + day.month


def _only(events: list[Event]) -> Event | None:
    return events[0] if len(events) == 1 else None


def _is_open(event: Event, sent: datetime | None) -> bool:
    return not sent or sent.date() - event.last <= REFERENCE_LIFE


def _meant(events: list[Event], sent: datetime | None) -> list[Event]:
    """Choose among the events that share a code: the latest one booked by then."""
    events = [event for event in events if _is_open(event, sent)]
    earlier = [event for event in events if sent and (event.notices[0].time or sent) <= sent]
    return earlier[-1:] or events[:1]


def _is_recent(event: Event, sent: datetime) -> bool:
    return (event.notices[0].time or sent) <= sent and sent.date() - event.last <= NAME_LIFE


def _is_named(event: Event, folded: str) -> bool:
    return len(event.name) >= MIN_NAME_CHARS and fold(event.name) in folded


def _continues(event: Event, notice: Notice) -> bool:
    """Tell whether a shared code makes them one booking. A flight's number, or another firm's code, does not."""
    if notice.news in ("changed", "cancelled") or notice.days.first == event.first:
        return True
    if notice.news != "booked":
        return bool(event.references) or not notice.references
    is_same_kind = notice.kind == event.kind or not (notice.kind and event.kind)
    return is_same_kind and not notice.references.keys().isdisjoint(event.references)


def _is_alike(event: Event, notice: Notice) -> bool:
    """Tell whether they are one booking although they share no code."""
    if notice.references and event.references and notice.news != "paid":
        return False
    names = sorted((fold(event.name), fold(notice.name)), key=len)
    is_same_name = len(names[0]) >= MIN_NAME_CHARS and names[0] in names[1]
    is_same_day = notice.days.first == event.first
    if notice.news == "changed":
        return event.status != "cancelled" and (is_same_name or (notice.kind == event.kind and not notice.name))
    if notice.news == "cancelled":
        return is_same_day and (is_same_name or (notice.kind == event.kind and not notice.name))
    return is_same_name and is_same_day and event.status != "cancelled"


def _concerns(event: Event, notice: Notice, record: Record) -> bool:
    """Tell whether an item that names the event, and quotes none of its codes, is about this visit."""
    if event.status == "cancelled" or not notice.time:
        return False
    if record.modality not in CORRESPONDENCE:
        return notice.news == "paid" and event.first <= notice.time.date() <= event.last
    if notice.references and event.references and notice.news != "paid":
        return False
    is_on_its_day = bool(notice.days.first and event.first <= notice.days.first <= event.last)
    if notice.news == "paid":
        return is_on_its_day or notice.time.date() >= event.first
    if notice.news in ("changed", "cancelled"):
        return is_on_its_day or notice.news == "changed" or not notice.days.first
    return is_on_its_day and event.kind in ("conference", "tickets")


def _sentences_about(event: Event, text: str) -> str:
    """Give the sentences that quote it, of a text about several bookings. The first line stands for a subject."""
    codes = {*event.references, *(code for notice in event.notices for code in notice.codes)}
    sentences = wording.SENTENCE.findall(text)
    quoting = [each for each in sentences if codes & {*quoted_codes(each), *stated_references(each)}]
    return "\n" + "\n".join(quoting)


def _retold(notices: list[Notice]) -> Event:
    """Follow all of an event's notices in order, from the one that opened it."""
    opener, *others = notices
    event = Event.opened_by(opener)
    for notice in sorted(others, key=in_order):
        event.hear(notice)
    return event


def _taken_during(event: Event, pictures: Sequence[Visit]) -> list[int]:
    is_attended = event.kind in ATTENDED or (not event.kind and event.first == event.last)
    if not is_attended or event.status == "cancelled" or event.last - event.first > MAX_ATTENDED:
        return []
    opens, closes = WORKING_DAY if event.kind == "conference" else (time.min, time.max)
    start = datetime.combine(event.first, opens)
    end = datetime.combine(event.last, closes)
    if event.clock and event.first == event.last and event.kind != "conference":
        begins = datetime.combine(event.first, time.fromisoformat(event.clock))
        start = begins - EARLY
        end = begins + LENGTHS.get(event.kind, USUAL_LENGTH)
    during = pictures[bisect_left(pictures, start, key=_time) : bisect_right(pictures, end, key=_time)]
    return [picture.item for picture in during]


def _time(picture: Visit) -> datetime:
    return picture.time
