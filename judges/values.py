"""Finds the dates, times, amounts and counts that a text states, in their usual spellings."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Literal

from judges import units
from judges.words import MONTH, ORDINAL, SMALL_NUMBERS, month_number, plain, with_relative_days_named

Kind = Literal["date", "month", "time", "number"]


@dataclass(frozen=True, slots=True)
class Value:
    kind: Kind
    readings: tuple[object, ...]  # The likeliest first: 05/06/2024 has two.
    start: int
    end: int
    qualifier: frozenset[str] = frozenset()  # A date's year, or the currencies or units that a number may be in.

    @property
    def is_money(self) -> bool:
        return units.is_money(self.qualifier)


_ID = r"\d{8}_\d{6}|email\d+"
_NOT_A_CLOCK = r"(?![:.]\d| ?[ap]m\b)"
_DAY = rf"(?:3[01]|[12]\d|0?[1-9]){ORDINAL}?\b{_NOT_A_CLOCK}"
_DAYS = rf"(?P<days>{_DAY}(?: ?(?:-|/|&|to|and|or|until|through) ?(?:the )?{_DAY})?)"
_MONTH = rf"(?P<month>{MONTH})\b(?! be\b| have\b)"
_YEAR = r"(?:[,.]?[ -]?(?:of |in )?(?P<year>(?:19|20)\d\d)\b(?![:.]\d))?"
_FRESH = r"(?<![\w:£$€])(?<!\d[.,])"  # Not the tail of another number.
_DATES = (
    r"(?<!\d)(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<days>\d\d?)(?!\d)",
    r"(?<![\d.£$€])(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<days>[0-3]\d)(?!\d)",
    r"(?:(?P<year>\d{4}) ?年 ?)?(?P<month>\d\d?) ?月 ?(?P<days>\d\d?) ?[日号]?",
    rf"{_FRESH}(?P<days>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<year>\d{{4}}|\d\d)\b(?![-.]\d)",
    rf"{_FRESH}{_DAYS}[ -](?:of )?{_MONTH}(?! {_DAY}){_YEAR}",
    rf"\b{_MONTH}\.? ?(?:the )?{_DAYS}{_YEAR}",
)
_MONTHS = (
    r"(?<![\d./-])(?P<year>(?:19|20)\d\d)[-/](?P<month>0[1-9]|1[0-2])(?![\d/-])",
    r"(?<![\d./-])(?P<month>0?[1-9]|1[0-2])[-/](?P<year>(?:19|20)\d\d)(?!\d)",
    r"(?:(?P<year>\d{4}) ?年 ?)?(?<!\d)(?P<month>0?[1-9]|1[0-2]) ?月",
    rf"\b(?!may (?!(?:and|or|to|of|in|until|through)\b)[a-z])(?P<month>{MONTH})\b{_YEAR}",
)

_HALVES = {
    **dict.fromkeys(("am", "in the morning", "上午", "早上", "凌晨"), "am"),
    **dict.fromkeys(("pm", "in the afternoon", "in the evening", "at night", "下午", "晚上"), "pm"),
}
_HALF = "(?:" + "|".join(_HALVES) + ")"
_HOUR = r"(?:2[0-4]|[01]?\d)"
_CLOCKS = (
    rf"(?:(?P<half>{_HALF}) ?)?(?P<hour>{_HOUR})[点时](?:(?P<minute>[0-5]?\d)分?)?",
    rf"(?P<half>上午|早上|凌晨|下午|晚上) ?(?P<hour>{_HOUR}):(?P<minute>[0-5]\d)",
    rf"(?<![\d:£$€])(?P<hour>{_HOUR})(?:[:.](?P<minute>[0-5]\d)(?::\d\d)?)?"
    rf"(?: o'clock)? ?(?P<half>{_HALF})\b",
    rf"(?<![\d:£$€+])(?P<hour>{_HOUR})(?:[:h](?P<minute>[0-5]\d)(?::\d\d)?(?!\d)| o'clock)",
)
_RANGE_START = r"(?<![\d:.£$€])(?P<hour>1[0-2]|0?[1-9])(?:[:.](?P<minute>[0-5]\d))?(?= ?(?:-|to|and|or|until) ?$)"

_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORD_VALUES = {word: n for n, word in enumerate(SMALL_NUMBERS)} | {word: 20 + 10 * n for n, word in enumerate(_TENS)}
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})[ -](?:{'|'.join(SMALL_NUMBERS[1:10])})|{'|'.join(_WORD_VALUES)})\b"
_BELOW_1000 = rf"(?:(?:{_BELOW_100}|a) hundred\b(?: (?:and )?{_BELOW_100})?|{_BELOW_100})"
_SPELT = rf"\b(?:(?:{_BELOW_1000}|a) thousand\b(?:,? (?:and )?{_BELOW_1000})?|{_BELOW_1000})"
_DAY_WORDS = (
    "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth", "eleventh",
    "twelfth", *(f"{word}th" for word in SMALL_NUMBERS[13:20]), "twentieth",
)  # fmt: skip
_SPELT_DAY = rf"\b(?:(twenty|thirty)[ -])?({'|'.join(_DAY_WORDS)}|thirtieth)\b"
_HAN_DIGITS = "零一二三四五六七八九"
_HAN = (
    rf"(?<![{_HAN_DIGITS}十百千])(?:[二三四五六七八九]?十[{_HAN_DIGITS}]?|[{_HAN_DIGITS}两])"
    r"(?=[天晚周个张次人元点月日号]|$)"
)
_FIGURE = (
    r"(?P<european>\d{1,3}(?:[. ]\d{3})*,\d\d(?![\d,]))"
    r"|(?P<figure>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?)"
)
_NUMBER = (
    rf"(?<![a-z\d])(?<!\d\.)(?P<minus>(?<!\S)-)?(?:(?P<before>{units.BEFORE_NUMBER}) ?)?(?:{_FIGURE})"
    rf"(?: ?(?P<scale>{units.any_of(units.SCALES)}|(?(before)m|(?!)))(?![a-z]))?"
    rf"(?:[ -]?(?:(?:full|whole|more) )?(?P<after>{units.AFTER_NUMBER})(?![a-z])(?!(?<=[£$€¥])\d))?"
)
_COUNT = rf"(?<!\bat )\b{units.any_of(units.COUNTS)}\b(?! (?:a|again|as|he|i|it|more|she|the|they|we|you)\b)"


def normalise(text: str, today: date | None = None) -> str:
    """Lower-case text without markup or item ids, its numbers in digits."""
    if re.search(r"^1[.)] .*\n+2[.)] ", text, re.MULTILINE):  # A numbered list's markers are not values.
        text = re.sub(r"^\d+[.)] ", "* ", text, flags=re.MULTILINE)
    text = re.sub(r"(?<=\d)[\u2009\u202f\u00a0'](?=\d{3}\b)", ",", text)
    text = re.sub(_ID, " ", units.mark_codes(unicodedata.normalize("NFKC", text)).lower())
    text = plain(re.sub(r"[‐-―−]", "-", re.sub(r"[*_`\\]", "", text)))
    text = re.sub(r"(?<![a-z])([ap])\. ?m\b\.?", r"\1m", text, flags=re.ASCII)
    text = re.sub(r"\b(?:12(?::00)? )?(noon|midday|midnight)\b", _named_time, text)
    text = re.sub(r"([£$€]\d{1,3}) (?=\d{3}\b)", r"\1,", text)
    text = re.sub(r"\b(?:no|the|this|that|which) one\b|\bone of\b", "it", text)
    text = re.sub(r"(?<!half )\ban? (?=(?:hour|day|week)\W*$)", "1 ", text)
    text = re.sub(r"\b(half )?a (?=[mb]illion\b)", lambda match: "0.5 " if match[1] else "1 ", text)
    text = re.sub(_SPELT, _spelt_number, re.sub(_SPELT_DAY, _spelt_day, text))
    text = re.sub(r"\b(?:a )?(half|quarter) (past|to) ([1-9]|1[0-2])\b", _spoken_time, text)
    return with_relative_days_named(re.sub(_HAN, _han_number, text), today)


def find_values(text: str) -> list[Value]:
    """The values of a normalised text, in its order."""
    values: list[Value] = []
    readers = [(pattern, _dates) for pattern in _DATES] + [(pattern, _times) for pattern in _CLOCKS]
    for pattern, read in [*readers, (_NUMBER, _numbers)]:
        found = [value for match in re.finditer(pattern, text, re.ASCII) for value in read(match)]
        values += found
        text = blank_out(text, found)
    if not any(value.kind == "number" and not value.qualifier for value in values):
        values += _counts(text)
    return sorted(values, key=lambda value: value.start)


def find_months(text: str, values: Sequence[Value]) -> list[Value]:
    """The months that a text names without a day, given its other values."""
    months: list[Value] = []
    text = blank_out(text, [value for value in values if value.kind == "date"])
    for pattern in _MONTHS:
        matches = re.finditer(pattern, text, re.ASCII)
        found = [Value("month", (month_number(match["month"]),), *match.span(), _year(match)) for match in matches]
        months += found
        text = blank_out(text, found)
    return months


def month_of(day: Value) -> Value:
    return replace(day, kind="month", readings=tuple(pair[0] for pair in day.readings if isinstance(pair, tuple)))


def qualifiers_agree(one: frozenset[str], other: frozenset[str]) -> bool:
    """Tell whether two values may have the same year, currency or unit. An omitted one agrees with any."""
    return not one or not other or bool(one & other)


def blank_out(text: str, values: list[Value]) -> str:
    letters = list(text)
    for value in values:
        letters[value.start : value.end] = "\0" * (value.end - value.start)
    return "".join(letters)


def _named_time(match: re.Match[str]) -> str:
    return "12:00 am" if match[1] == "midnight" else "12:00 pm"


def _spoken_time(match: re.Match[str]) -> str:
    minutes = 30 if match[1] == "half" else 15
    hour, minute = divmod(int(match[3]) * 60 + (minutes if match[2] == "past" else -minutes), 60)
    return f"{hour or 12}:{minute}"


def _spelt_day(match: re.Match[str]) -> str:
    """Only beside a month: "the second hotel" holds no value."""
    before = match.string[max(match.start() - 14, 0) : match.start()]
    after = match.string[match.end() :][:14]
    if not (re.search(rf"\b{MONTH} (?:the )?$", before) or re.match(rf" of {MONTH}\b", after)):
        return match[0]
    day = 30 if match[2] == "thirtieth" else _DAY_WORDS.index(match[2]) + 1
    return f"{_WORD_VALUES.get(match[1], 0) + day}th"


def _spelt_number(match: re.Match[str]) -> str:
    total = 0
    for word in re.findall("[a-z]+", match[0]):
        if word == "thousand":
            total = (total or 1) * 1000
        elif word == "hundred":
            total += (total % 1000 or 1) * 100 - total % 1000
        else:
            total += _WORD_VALUES.get(word, 0)
    return str(total)


def _han_number(match: re.Match[str]) -> str:
    tens, ten, ones = match[0].replace("两", "二").rpartition("十")
    value = _HAN_DIGITS.index(ones or "零")
    if ten:
        value += 10 * _HAN_DIGITS.index(tens or "一")
    return str(value)


def _dates(match: re.Match[str]) -> Iterator[Value]:
    month = month_number(match["month"])
    days = list(re.finditer(r"\d+", match["days"]))
    for day in days:
        readings = [(month, int(day[0]))]
        if "mark" in match.groupdict():  # Day first, or month first.
            readings.append((int(day[0]), month))
        start = match.start() if day is days[0] else match.start("days") + day.start()
        end = match.end() if day is days[-1] else match.start("days") + day.end()
        possible = tuple(pair for pair in readings if 1 <= pair[0] <= 12 and 1 <= pair[1] <= 31)
        if possible:
            yield Value("date", possible, start, end, _year(match))


def _year(match: re.Match[str]) -> frozenset[str]:
    return frozenset([match["year"].rjust(4, "x").replace("xx", "20")] if match["year"] else [])


def _counts(text: str) -> Iterator[Value]:
    """Read "twice" and its like, as far as the end of the first clause that has one."""
    clause = re.search(rf"{_COUNT}[^.,;:(]*", text)
    for word in re.compile(_COUNT).finditer(text, *clause.span()) if clause else ():
        yield Value("number", (Decimal(units.COUNTS[word[0]]),), *word.span())


def _times(match: re.Match[str]) -> Iterator[Value]:
    hour = int(match["hour"])
    minute = int(match["minute"] or 0)
    half = _HALVES.get(match.groupdict().get("half") or "")
    if half is None or hour > 12:
        minutes = hour % 24 * 60 + minute
        # "5:30" may be either half of the day, but "05:30" is on the 24-hour clock.
        yield Value("time", (minutes, minutes + 720) if len(match["hour"]) == 1 else (minutes,), *match.span())
        return
    minutes = (hour % 12 + 12 * (half == "pm")) * 60 + minute
    before = re.compile(_RANGE_START, re.ASCII).search(match.string, max(match.start() - 12, 0), match.start())
    if before:  # "2-3 pm" starts at the last 2 o'clock before its end.
        start = int(before["hour"]) * 60 + int(before["minute"] or 0)
        yield Value("time", ((minutes - (minutes - start) % 720) % 1440,), *before.span())
    yield Value("time", (minutes,), *match.span())


def _numbers(match: re.Match[str]) -> Iterator[Value]:
    if match["european"]:
        digits = re.sub("[. ]", "", match["european"]).replace(",", ".")
    else:
        digits = match["figure"].replace(",", "")
    power = units.SCALES.get(match["scale"], 6) if match["scale"] else 0
    before, after = (units.meanings(name) if name else frozenset() for name in (match["before"], match["after"]))
    # In "$20 AUD" the code says which dollar is meant.
    yield Value(
        "number",
        (Decimal(f"{match['minus'] or ''}{digits}e{power}"),),
        *match.span(),
        before & after or before or after,
    )
