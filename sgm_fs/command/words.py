"""How text is spelt in the index, and how a query becomes terms."""

from __future__ import annotations

import re
import unicodedata

# Scripts written without spaces: Thai, kana, Han and Hangul. Each character is indexed as a word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
UNDECOMPOSED = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
STOP_WORDS = frozenset(
    "a about all an and any are as at be been by can could did do does find for from had has have help how "  # noqa: SIM905
    "i in is it its many me much my of on or our please s that the their there these they this to us was we "
    "were what when where which who why with you your".split()
)
MAX_TERMS = 64


def fold(text: str) -> str:
    """Without case, accents or typographic variants."""
    if text.isascii():
        return text.lower()
    bare = re.sub("[\u0300-\u036f\ud800-\udfff]", "", unicodedata.normalize("NFKD", text).casefold())
    for letter, plain in UNDECOMPOSED.items():
        bare = bare.replace(letter, plain)
    return unicodedata.normalize("NFC", bare)


def indexable(text: str) -> str:
    """Folded, and spaced so that SQLite's tokenizer finds the words."""
    folded = fold(text)
    if folded.isascii():
        return folded
    # The tokenizer would take an emoji that is newer than its tables for a letter.
    folded = re.sub(r"[^\x00-\x7f\w]", " ", folded)
    return re.sub(f"[{UNSPACED}]+", lambda run: f" {' '.join(run[0])} ", folded)


def tokens(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", indexable(text))


def name_key(name: str) -> str:
    """A place, entity or tag in a form where containing another means containing its whole words."""
    return f" {' '.join(tokens(name))} "


def query_terms(query: str, exact: bool = False) -> list[str]:
    """Phrases of space-separated tokens. Unless `exact`, the parts of a compound count too."""
    terms = []
    for word in query.split():
        parts = tokens(word)
        terms.append(" ".join(parts))
        if len(parts) > 1 and not exact:
            terms += _parts(parts)
    terms = [term for term in dict.fromkeys(terms) if term]
    return ([term for term in terms if term not in STOP_WORDS] or terms)[:MAX_TERMS]


def is_unspaced(token: str) -> bool:
    return len(token) == 1 and unicodedata.category(token) in ("Lo", "Lm")


def _parts(parts: list[str]) -> list[str]:
    """Words, and each pair of Chinese characters: there is no telling where a sentence's words end."""
    pairs = [" ".join(parts[i : i + 2]) for i in range(len(parts) - 1) if all(map(is_unspaced, parts[i : i + 2]))]
    # The digits of a price, a date or an id mean nothing apart.
    return pairs + [part for part in parts if len(part) > 1 and not part.isdigit()]
