"""What ATM-Bench's evaluator reads in a text: dates, times, amounts and words. Its faults are kept on purpose."""

import re
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from judges.words import MONTH, MONTHS, ORDINAL, SMALL_NUMBERS, month_number

Clock = tuple[int, int]

_DAY = rf"(?P<day>\d\d?){ORDINAL}?"
_YEAR = r"(?:,? ?(?P<year>\d{4}))?"
_DAY_RANGE = rf"(?i)\b(?P<month>(?a:{MONTH}))\s+{_DAY}\s*(?:[-–]|to)\s*(?P<last>\d\d?){ORDINAL}?{_YEAR}\b"
_DATES = (
    r"\b(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)\b",
    r"\b(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>0[1-9]|[12]\d|3[01])\b",
    _DAY_RANGE,
    rf"(?i)\b(?P<month>(?a:{MONTH}))\s+{_DAY}{_YEAR}\b",
    rf"(?i)\b{_DAY}\s+(?P<month>(?a:{MONTH})){_YEAR}\b",
)
_HOUR = r"(\d\d?)(?::(\d\d))?\s*"
_TIME_RANGE = rf"(?i)\b{_HOUR}(am|pm)?\s*(?:[-–]|to|and)\s*{_HOUR}(am|pm)?\b"
_TIME_24 = r"\b([01]?\d|2[0-3]):([0-5]\d)\b"
_TIME_12 = rf"(?i)\b{_HOUR}(am|pm)\b"
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "midnight": "00:00"}
_DOTTED = r"([ap])\. ?m\."

_FIGURE = r"\d{1,3}(?:,\d{3})*(?:\.\d+)?"  # Three digits at most, once commas are gone: the source of misjudgements.
_CURRENCIES = {
    "GBP": r"£|\b(?:gbp|pounds?)\b",
    "USD": r"\$|\b(?:usd|dollars?)\b",
    "EUR": r"€|\b(?:eur|euros?)\b",
    "AUD": r"\baud\b",
    "JOD": r"\bjod\b",
}
_AMOUNTS = (rf"[£$€]\s*({_FIGURE})", rf"(?i)({_FIGURE})\s*(?:gbp|usd|eur|aud|jod|pounds?|dollars?|euros?)\b")
_DAYS_AHEAD = {"today": 0, "tonight": 0, "tomorrow": 1, "yesterday": -1}
_DROPPED = (
    (r",? ?totaling [£$€]\d+(?:\.\d+)? for \w+ sessions?", ""),
    (r",? ?comprising .*", ""),
    (r"per \d+[- ]minute session", "per session"),
)


class Date(NamedTuple):
    year: int  # 0 if there is none.
    month: int
    days: tuple[int, ...]  # Two for a range.


def cleaned(text: str, today: date | None) -> str:
    """Prepare either side of a number question. Letter case is kept, since some later steps depend on it."""
    text = _ungrouped(_with_days_named(text, today).rstrip("."))
    text = _spaced(_without_asides(re.sub(r"(?i)\b(\d+)\s+(?:spot|hour|session|day)s?\b", r"\1", text)))
    for pattern, replacement in _DROPPED:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    text = re.sub(r"(?i) and ", " to ", re.sub(r"(?i)\bbetween ", "", _spaced(text)))
    return re.sub(r"(?i)^(?:an?|the) ", "", text)


def normal(text: str) -> str:
    """Give the form in which two texts are compared as a whole."""
    text = re.sub(rf"\b(\d+){ORDINAL}\b", r"\1", _spaced(text.lower()))
    return _ungrouped(_spaced(_without_asides(text))).strip(" \"'`.,;:!?()[]{}")


def date_asked(question: str) -> date | None:
    """Find the question's first full date, taking the ways to write one in turn."""
    for year, month, days in dates(_spaced(question)):
        if 1 < year < date.max.year and len(days) == 1:
            try:
                return date(year, month, days[0])
            except ValueError:
                continue
    return None


def dates(text: str) -> list[Date]:
    found = []
    for pattern in _DATES:
        for match in re.finditer(pattern, text):
            days = tuple(int(day) for day in (match["day"], match.groupdict().get("last")) if day)
            found.append(Date(int(match["year"] or 0), month_number(match["month"].lower()), days))
        text = re.sub(pattern, " ", text) if pattern == _DAY_RANGE else text
    return list(dict.fromkeys(found))


def times(text: str) -> set[tuple[Clock, ...]]:
    """Give each time and range. Outside a range every reading counts, so "2:30 pm" is both 02:30 and 14:30."""
    text = text.lower()
    for name, digits in _NAMED_TIMES.items():
        text = text.replace(name, digits)
    text = re.sub(_DOTTED, r"\1m", text)
    found: set[tuple[Clock, ...]] = {
        (_clock(hour, minute, half or last[2]), _clock(*last))
        for hour, minute, half, *last in re.findall(_TIME_RANGE, text)
    }
    text = re.sub(_TIME_RANGE, " ", text)
    return found | {(_clock(*parts),) for pattern in (_TIME_24, _TIME_12) for parts in re.findall(pattern, text)}


def without_dates_and_times(text: str) -> str:
    joined_dots = rf"(?i)\b{_HOUR}[ap]\.m\.\b"
    for pattern in (*_DATES, _TIME_RANGE, _TIME_24, _TIME_12, joined_dots, *_NAMED_TIMES, _DOTTED):
        text = re.sub(pattern, " ", text)
    return text


def currencies(text: str) -> set[str]:
    return {code for code, pattern in _CURRENCIES.items() if re.search(pattern, text, re.IGNORECASE)}


def amounts(text: str) -> set[Decimal]:
    text = _ungrouped(_in_digits(text))
    return {Decimal(figure.replace(",", "")) for pattern in _AMOUNTS for figure in re.findall(pattern, text)}


def numbers(text: str) -> list[Decimal]:
    return sorted(Decimal(figure.replace(",", "")) for figure in re.findall(rf"\b{_FIGURE}\b", _in_digits(text)))


def codes(text: str) -> set[str]:
    """Find the words of four or more characters that mix letters and digits, other than a day's ordinal."""
    found = re.findall(r"\b[a-z0-9]{4,}\b", text.lower())
    return {word for word in found if not (word.isalpha() or re.fullmatch(rf"\d+|\d\d{ORDINAL}", word))}


def words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", text.lower()))


def _clock(hour: str, minute: str, half: str = "") -> Clock:
    hours = 0 if half and int(hour) == 12 else int(hour)
    if half == "pm":
        hours += 12
    return hours, int(minute or 0)


def _with_days_named(text: str, today: date | None) -> str:
    """Write "tomorrow" and its like as a month and day, in the first of three letter cases that the text has."""
    for word, ahead in _DAYS_AHEAD.items():
        spelt = next((form for form in (word, word.title(), word.upper()) if form in text), None)
        if today and spelt:
            day = today + timedelta(ahead)
            text = text.replace(spelt, f"{MONTHS[day.month - 1].title()} {day.day:02}")
    return text


def _in_digits(text: str) -> str:
    named = rf"(?i)\b(?a:{'|'.join(SMALL_NUMBERS)})\b"
    return re.sub(named, lambda match: str(SMALL_NUMBERS.index(match[0].lower())), text)


def _without_asides(text: str) -> str:
    closed, bracket, rest = text.rpartition(")")  # Searching past the last one would take quadratic time.
    return re.sub(r"\([^)]+\)", "", closed + bracket) + rest


def _ungrouped(text: str) -> str:
    return re.sub(r"(\d),(\d)", r"\1\2", text)


def _spaced(text: str) -> str:
    return " ".join(text.split())
