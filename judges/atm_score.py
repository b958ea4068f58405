"""QS as the ATM-Bench leaderboard computes it. Its faults are kept on purpose, so that scores compare."""

import re
from collections.abc import Sequence

from judges import atm_reading as read
from judges.words import WEEKDAYS, jaccard

_ID = r"\b(?:\d{8}_\d{6}|email\d+)\b"
_ABSTENTION = r"unknown|abstention|not available|no evid(?:en|ne)ce|(?:no|insufficient) information"
_STOP_WORDS = {
    "a", "an", "and", "at", "be", "been", "being", "by", "for", "from", "in", "into", "is", "of", "on", "or", "the",
    "to", "was", "were", "with",
}  # fmt: skip
_ADDRESS_WORDS = {
    "ave", "avenue", "blvd", "boulevard", "cambridge", "city", "close", "country", "county", "court", "ct", "dr",
    "drive", "high", "highstreet", "lane", "ln", "oxford", "pl", "place", "rd", "road", "sq", "square", "st", "street",
    "town", "village", "way",
}  # fmt: skip
# What may stand beside a date or a time without having to be in the answer. They are removed in this order.
_FILLERS = (
    r"\b(?:it happened on|starting at)\b",
    r"\bfrom \d",
    r"\b(?:onwards|totaling|comprising)\b",
    r"\b(?:with pre-drinks at|with pre-\w+|and dinner at|dress code is|the total cost was)\b",
    r"\bcode:|\bexpires?",
    rf"\b(?:{'|'.join([*WEEKDAYS, *(day[:3] for day in WEEKDAYS)])}|tues|thurs)\b",
)


def official_score(qtype: str, question: str, gold: str, answer: str) -> float:
    """From 0 to 1. Open-ended questions are the LLM judge's, and raise `ValueError`."""
    if qtype == "list_recall":
        wanted = set(_items(gold)) - {""}
        given = set(re.findall(_ID, answer.lower()) or _items(answer)) - {""}
        return jaccard(wanted, given) if wanted or given else 1.0
    if qtype == "number":
        return float(_number_is_right(question, gold, answer))
    raise ValueError(f"a question of type {qtype!r} has no rule-based score: ask the LLM judge")


def _items(text: str) -> list[str]:
    return [read.normal(part) for part in re.split(r"(?i)[,;/]|\band\b", text) if part.strip()]


def _number_is_right(question: str, gold: str, answer: str) -> bool:
    abstains = [bool(re.search(_ABSTENTION, read.normal(text))) for text in (gold, answer)]
    if any(abstains):
        return all(abstains)
    today = read.date_asked(question)
    gold = read.cleaned(gold, today)
    answer = read.cleaned(answer, today)
    unlabelled = re.sub(r"\b(?:code|id|label|num|number|ref|reference): ?", "", answer.lower())
    if not all(code in unlabelled for code in read.codes(gold)):
        return False
    dates = read.dates(gold)
    times = read.times(gold)
    given_times = read.times(answer)
    if not _dates_agree(dates, read.dates(answer)) or (times and given_times and times != given_times):
        return False
    wanted = read.without_dates_and_times(gold)
    given = read.without_dates_and_times(answer)
    if (dates or times) and _words_beside(wanted) - _STOP_WORDS <= _words_beside(given):
        return True
    return _quantities_agree(wanted, given) and _texts_agree(gold, answer)


def _dates_agree(wanted: Sequence[read.Date], given: Sequence[read.Date]) -> bool:
    """Tell whether each wanted date has a given one of its own. The year counts only if both have one."""
    left = list(given)
    for day in wanted:
        match = next((other for other in left if _same_date(day, other)), None)
        if not match:
            return False
        left.remove(match)
    return True


def _same_date(wanted: read.Date, given: read.Date) -> bool:
    if len(wanted.days) < len(given.days):  # A day with no year passes for the end of a range.
        return not wanted.year and (wanted.month, wanted.days) == (given.month, given.days[1:])
    same_year = wanted.year == given.year or not (wanted.year and given.year)
    return same_year and (wanted.month, wanted.days) == (given.month, given.days)


def _words_beside(text: str) -> set[str]:
    text = read.normal(text)
    for pattern in _FILLERS:
        text = re.sub(pattern, " ", text)
    return read.words(text)


def _quantities_agree(gold: str, answer: str) -> bool:
    currencies = (read.currencies(gold), read.currencies(answer))
    amounts = read.amounts(gold)
    if (all(currencies) and currencies[0] != currencies[1]) or (amounts and amounts != read.amounts(answer)):
        return False
    wanted = [number for number in read.numbers(gold) if number not in amounts]
    return not wanted or wanted == [number for number in read.numbers(answer) if number not in amounts]


def _texts_agree(gold: str, answer: str) -> bool:
    wanted = read.normal(gold)
    given = read.normal(answer)
    items = _items(gold)
    if len(items) > 1:
        return all(item in given for item in items)
    if given in ("yes", "no") and wanted.startswith(("yes", "no")):
        return wanted.startswith(given)
    shorter, longer = sorted((wanted, given), key=len)
    if wanted == given or (len(shorter) >= 3 and shorter in longer):
        return True
    words = read.words(gold) - _STOP_WORDS
    said = read.words(answer)
    needed = words
    if words & _ADDRESS_WORDS:  # An address may lack its numbers.
        needed = {word for word in words if not word.isdigit()}
    if needed <= said:
        return True
    return _mostly_agree(gold, answer, {word for word in words if len(word) > 2})


def _mostly_agree(gold: str, answer: str, long_words: set[str]) -> bool:
    """The last resort: a date in common, the same amounts, and four in five of the longer words."""
    days, given_days = ({(day.month, day.days[-1]) for day in read.dates(text)} for text in (gold, answer))
    amounts = read.amounts(gold)
    if (days and not days & given_days) or (amounts and amounts != read.amounts(answer)):
        return False
    return 5 * len(long_words & read.words(answer)) >= 4 * len(long_words)
