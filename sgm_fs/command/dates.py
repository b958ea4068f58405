"""Dates as people write them, in a query or in an email."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
MONTH = "(?P<month>" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + r"|sept)\b\.?"
DAYS = r"(?P<day>\d\d?)(?:st|nd|rd|th)?(?: ?(?:-|–|to|until) ?(?P<last>\d\d?)(?:st|nd|rd|th)?)?"
YEAR = r"(?P<year>(?:19|20)\d\d)"
DAY_PATTERNS = (
    rf"(?<!\d){YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
    rf"(?<![\w:.]){DAYS}(?:\s+of\s+|\s*|-){MONTH}(?:(?:,?\s+|-){YEAR}\b)?",
    rf"\b{MONTH}\s+{DAYS}\b(?![:.]\d)(?:,?\s*{YEAR}\b)?",
    rf"(?:{YEAR}年)?(?P<month>\d\d?)月(?P<day>\d\d?)[日号]",
)


class Written:
    """A day, or several in one month, and where in the text it stands."""

    def __init__(self, match: re.Match[str]) -> None:
        parts = match.groupdict()
        self.start, self.end = match.span()
        self.year = int(parts["year"]) if parts["year"] else None
        self._month = _month_number(parts["month"])
        self._days = int(parts["day"]), int(parts.get("last") or parts["day"])

    def periods(self, years: Iterable[int]) -> Iterator[tuple[date, date]]:
        """Its first and last day in its own year or, if it gives none, in each of those."""
        for year in [self.year] if self.year else years:
            try:
                first, last = (date(year, self._month, day) for day in self._days)
            except ValueError:
                continue
            yield min(first, last), last


def written_days(lowered: str) -> list[Written]:
    """In the text's order. Where two readings overlap, the earlier pattern wins."""
    found: list[Written] = []
    taken: set[int] = set()
    for pattern in DAY_PATTERNS if re.search(r"(?<!\d)\d\d?(?!\d)", lowered) else ():  # They are slow to compile.
        for match in re.finditer(pattern, lowered):
            span = range(*match.span())
            if taken.isdisjoint(span):
                taken.update(span)
                found.append(Written(match))
    return sorted(found, key=lambda written: written.start)


def named_periods(query: str, years: range) -> list[tuple[date, date]]:
    """The days that a query names, or else its months, or else its years. `years` stands in for a missing one."""
    lowered = query.lower()
    years = range(max(years.start, 1900), min(years.stop, 2100))
    if not re.search(r"\d", lowered) and not any(month in lowered for month in MONTHS):
        return []
    days = [period for written in written_days(lowered) for period in written.periods(years)]
    if days:
        return days
    months = []
    for match in re.finditer(rf"(?P<lead>\b(?:in|of|during|last|early|late) )?\b{MONTH}(?:,? {YEAR}\b)?", lowered):
        if match["year"] or match["lead"]:  # "May" and "march" are also verbs.
            number = _month_number(match["month"])
            months += [_month(year, number) for year in ([int(match["year"])] if match["year"] else years)]
    named = [int(year) for year in re.findall(rf"(?<![\d.£$€]){YEAR}(?!\d|[.,]\d)", lowered)]
    return months or ([(date(min(named), 1, 1), date(max(named), 12, 31))] if named else [])


def _month(year: int, month: int) -> tuple[date, date]:
    return date(year, month, 1), (date(year, month, 28) + timedelta(4)).replace(day=1) - timedelta(1)


def _month_number(text: str) -> int:
    if text.isdigit():
        return int(text)
    abbreviations = [name[:3] for name in MONTHS]
    return abbreviations.index(text[:3]) + 1
