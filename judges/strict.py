"""The strict score: an answer is right if it states each gold value and offers no rival to it."""

import re
import string
from collections.abc import Sequence
from itertools import pairwise

from judges import units
from judges.lookup import as_id
from judges.markup import without_markup
from judges.values import Value, blank_out, find_months, find_values, month_of, normalise, qualifiers_agree
from judges.words import WEEKDAYS, abstains, date_asked, jaccard, plain, without_asides

MANY_VALUES = 3  # Beside this many others of its kind, gold must come first or last.
READ_LIMIT = 10_000  # Characters from each end of a number answer. No one would look further for it.

_ID = r"(?<!\d)\d{8}_\d{6}(?!\d)(?:_\d+)?|(?<![a-z])email\d+"
_OWN_ID = r"(?!.*\d{8}_\d{6})(?=.*\d)[\w.-]+"
_SERIAL = r"(?<![\d.-])(?!\d{4}[-.]\d\d?[-.]\d\d?\b|\d\d?[-.]\d\d?[-.]\d{4}\b)\d+(?:[-.]\d+){2,}(?![\d:])"
_DOUBT = (
    r"\b(?:or(?! so\b)|maybe|perhaps|possibly|alternatively|(?:could|might|may) (?:also )?(?:be|have been))\b|或|还是"
)
_RANGE = r"(?:st|nd|rd|th)? ?(?:-|~|to|until|到|至) ?"
_LIST = r"(?:st|nd|rd|th)?[ ,;/&、\"'-]*(?:and )?"
_DENIAL = r"(?:\bnot|n't|\bnever|rather than|instead of|不是) ?(?:(?:on|at|be|cost|pay) )?$"
_NOT_FOUND = (
    r"(?:\b(?:no|(?:not|n't) (?:\w+ )?any) (?:evidence|information|mention|proof|records?|sign|trace)"
    r"|(?:not|n't|unable to) (?:confirm|find|verify))\b"
    r"(?:(?! - |\b(?:apart|besides|beyond|but|except|only|so|than)\b)[^.,;:()])*$"
)
_DECLINES = (
    r"\W*(?:(?:the )?answer(?: is)?\W+)?(?:unknown|i do(?: not|n['’]t) know)\b"
    r"(?!-\w|[ \t]+(?!(?:as|because|since)\b)\w)"
)
_CONCLUSION = (
    r"(?:\btotall?ing|for a total of|=|\banswer(?: is|:)) ?$"
    r"|\b(?:actually|correction|(?:changed|moved|revised|rescheduled) to|but the final)\b[^.\d]*$"
)


def strict_score(qtype: str, question: str, gold: str, answer: str) -> float:
    """From 0 to 1. Open-ended questions are the LLM judge's, and raise `ValueError`."""
    if qtype == "list_recall":
        return jaccard(*listed_items(gold, answer))
    if qtype == "number":
        return float(_number_is_right(question, gold, answer))
    raise ValueError(f"a question of type {qtype!r} has no rule-based score: ask the LLM judge")


def listed_items(gold: str, answer: str) -> tuple[set[str], set[str]]:
    """Give the items that a list's gold has, and those that its answer has."""
    gold = gold.lower()
    answer = answer.lower().replace("\\_", "_")  # LaTeX and Markdown escape the underscore of an id.
    items = _items(gold)
    wanted = set(re.findall(_ID, gold)) | {item for item in items if re.fullmatch(_OWN_ID, item)}
    if not wanted or not (re.search(_ID, gold) or wanted == items):
        return items, _items(answer)
    # An archive's own ids, such as img_0012, are picked out of prose by their shape.
    shapes = {re.sub(r"\d+", r"\\d+", re.escape(id_)) for id_ in wanted if not re.fullmatch(_ID, id_)}
    own = (rf"(?<![\w-]){shape}(?![\w-])" for shape in sorted(shapes, key=len, reverse=True))
    return wanted, set(re.findall("|".join([*own, _ID]), answer, re.ASCII))


def _items(text: str) -> set[str]:
    parts = re.split(r"[,;/]|\band\b", plain(text.replace("\n", ",")))
    items = [part.strip(string.punctuation + " ") for part in parts]
    return {as_id(item) for item in items if item}


def _number_is_right(question: str, gold: str, answer: str) -> bool:
    if abstains(gold):
        return abstains(answer)
    if len(answer) > 2 * READ_LIMIT:
        answer = f"{answer[:READ_LIMIT].rstrip(string.digits)} [cut] {answer[-READ_LIMIT:].lstrip(string.digits)}"
    gold = without_markup(gold)
    answer = without_markup(answer)
    if re.match(_DECLINES, answer[:200], re.IGNORECASE):  # What follows is not the answer.
        return False
    today = date_asked(question)
    gold = normalise(without_asides(units.mark_codes(gold)) or gold, today)
    answer = normalise(answer, today)
    for serial in re.findall(_SERIAL, gold):  # A telephone number or an address, not three numbers.
        if not re.search(r"(?<!\d)" + r"\W{0,2}".join(re.findall(r"\d+", serial)) + r"(?!\d)", answer):
            return False
        gold = gold.replace(serial, "").strip(" .")
        if not gold:
            return True
    wanted = find_values(gold)
    given = find_values(answer)
    months = find_months(gold, wanted)
    if months:
        if not _months_agree(months, given, answer):
            return False
        if any(month.qualifier for month in months):
            wanted = find_values(blank_out(gold, months))
            if not wanted:
                return True
    if not wanted:
        words = set(re.findall(r"\w+", gold))
        return bool(words) and words <= set(re.findall(r"\w+", answer))
    if _other_weekday(wanted, gold, answer):
        return False
    if "how many" in plain(question) and not any(value.is_money for value in wanted):
        asked = units.named_in(normalise(question))  # A price is no count, unless it is yuan that are counted.
        given = [value for value in given if not value.is_money or value.qualifier & asked]
    return all(_is_stated(value, wanted, _comparable(value, given), answer) for value in wanted)


def _months_agree(wanted: Sequence[Value], values: Sequence[Value], answer: str) -> bool:
    """A month with its year must be stated. One without, as in "3 nights in May", may be omitted but not changed."""
    given = [*find_months(answer, values), *(month_of(value) for value in values if value.kind == "date")]
    given.sort(key=lambda value: value.start)
    if any(month.qualifier for month in wanted):
        return all(_is_stated(month, wanted, given, answer) for month in wanted)
    return not given or any(_equal(month, value) for month in wanted for value in given)


def _other_weekday(wanted: Sequence[Value], gold: str, answer: str) -> bool:
    """A weekday matters only where gold has no date to say the same."""
    days = [{day for day in WEEKDAYS if day in text} for text in (gold, answer)]
    return all(days) and not days[0] & days[1] and all(value.kind != "date" for value in wanted)


def _comparable(gold: Value, given: Sequence[Value]) -> list[Value]:
    """The answer's values that could be meant as this one."""
    values = [value for value in given if value.kind == gold.kind]
    if gold.kind != "number" or not gold.qualifier:
        return values
    if gold.is_money and any(value.is_money for value in values):
        return [value for value in values if value.is_money]
    return [value for value in values if qualifiers_agree(gold.qualifier, value.qualifier)]


def _equal(gold: Value, value: Value) -> bool:
    same = gold.kind == value.kind and gold.readings[0] in value.readings
    return same and qualifiers_agree(gold.qualifier, value.qualifier)


def _is_stated(gold: Value, wanted: Sequence[Value], given: Sequence[Value], answer: str) -> bool:
    stated = [value for value in given if _equal(gold, value) and not _is_denied(value, answer)]
    if not stated:
        return False
    others = {value for value in given if not any(_equal(one, value) for one in wanted)}
    is_only_an_aside = all(_is_aside(value, answer) for value in stated)
    if is_only_an_aside and any(not _is_aside(other, answer) for other in others):
        return False
    if any(value.start > stated[-1].start and _follows(_CONCLUSION, value, answer) for value in others):
        return False
    if len({value.readings for value in others}) >= MANY_VALUES and {given[0], given[-1]} <= others:
        return False
    return not any(
        _are_rivals(left, right, answer)
        for left, right in pairwise(given)
        if (left in others and _equal(gold, right)) or (right in others and _equal(gold, left))
    )


def _is_denied(value: Value, answer: str) -> bool:
    return _follows(_DENIAL, value, answer) or _follows(_NOT_FOUND, value, answer, reach=80)


def _follows(pattern: str, value: Value, answer: str, reach: int = 40) -> bool:
    return bool(re.search(pattern, answer[max(value.start - reach, 0) : value.start]))


def _is_aside(value: Value, answer: str) -> bool:
    return bool(re.search(r"\([^()]*$", answer[max(value.start - 80, 0) : value.start]))


def _are_rivals(left: Value, right: Value, answer: str) -> bool:
    """Whether two neighbouring values are offered for the same thing."""
    gap = answer[left.end : right.start]
    if len(gap) <= 40 and re.search(_DOUBT, gap):
        return True
    if re.fullmatch(_RANGE, gap):
        # "3-4 days" is a guess. An event's hours, or a change "from" one date or price, commit to both ends.
        if left.kind == "time":
            return _follows("between $", left, answer)
        return not (_follows("from $", left, answer) and (left.kind in ("date", "month") or left.is_money))
    return len(gap) <= 10 and bool(re.fullmatch(_LIST, gap)) and left.is_money == right.is_money
