"""How a query becomes terms."""

# ruff: noqa: SIM905
from __future__ import annotations

import re

from .words import fold, is_unspaced, joined_forms, tokens, unstemmed

Term = tuple[str, ...]  # The spellings of a word or phrase, each as tokens with spaces between them.

STOP_WORDS = frozenset(
    "a about after all also an and any are as at be been before being both by can could did do does during ever "
    "find for from had has have he help her him his how i if in into is it its many me much my of on or our "
    "please s she so some such than that the their them then there these they this those to us was we were what "
    "when where which while who why with would you your".split()
)
# Forms of one word that the stemmer does not join.
FORMS = (
    "become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught, "
    "choose chose chosen, come came, draw drew drawn, drink drank, drive drove driven, eat ate eaten, feel felt, "
    "fly flew flown, forget forgot, get got, give gave given, go went gone, grow grew grown, hear heard, "
    "hide hid hidden, hold held, keep kept, know knew known, lose lost, make made, meet met, pay paid, "
    "ride rode ridden, run ran, say said, see saw seen, sell sold, send sent, sing sang sung, sleep slept, "
    "speak spoke spoken, spend spent, steal stole stolen, swim swam, take took taken, teach taught, tell told, "
    "think thought, throw threw thrown, wear wore worn, win won, write wrote written, child children, man men, "
    "woman women, tooth teeth, foot feet, mouse mice, favorite favourite, color colour, center centre, "
    "theater theatre, neighbor neighbour, gray grey, mother mom mum, father dad, wednesday wed"
)
MAX_TERMS = 64


def query_terms(query: str, exact: bool = False) -> list[Term]:
    """Its words, and its phrases in double quotes. Unless `exact`, the parts of a compound count too."""
    terms: list[Term] = []
    for phrase, word in re.findall(r'["“]([^"“”]+)["”]|([^\s"“”]+)', query):
        if phrase:
            terms.append(whole_term(phrase))
            continue
        word = re.sub(r"['’]s\W*\Z", "", word)
        parts = tokens(word)
        terms.append(_with_forms(whole_term(word)))
        if len(parts) > 1 and not exact:
            terms += [(part,) for part in _parts(parts)]
    terms = [term for term in dict.fromkeys(terms) if term[0]]
    return ([term for term in terms if term[0] not in STOP_WORDS] or terms)[:MAX_TERMS]


def whole_term(text: str) -> Term:
    """The term that matches these words in this order."""
    joined = joined_forms(fold(text)) if len(text.split()) == 1 else []
    return tuple(dict.fromkeys(" ".join(tokens(spelling)) for spelling in (text, *joined)))


def match_expression(terms: list[Term], operator: str = "OR") -> str:
    """For FTS5. A spelling holds only letters, digits and spaces, so no query can be read as syntax."""
    alternatives = (" OR ".join(f'"{unstemmed(spelling)}"' for spelling in term) for term in terms)
    return f" {operator} ".join(f"({either})" for either in alternatives)


def _with_forms(term: Term) -> Term:
    groups = (group.split() for group in FORMS.split(", ") if term[0] in group)
    return next((tuple(group) for group in groups if term[0] in group), term)


def _parts(parts: list[str]) -> list[str]:
    """Words, and each pair of Chinese characters: there is no telling where a sentence's words end."""
    neighbours = zip(parts, parts[1:])  # noqa: B905, RUF007
    pairs = [f"{first} {second}" for first, second in neighbours if is_unspaced(first) and is_unspaced(second)]
    # The digits of a price, a date or an id mean nothing apart.
    return pairs + [part for part in parts if len(part) > 1 and not part.isdigit()]
