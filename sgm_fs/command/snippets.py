"""The part of a record that best shows why it matched, quoted verbatim."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .query import Term
from .words import UNSTEMMED, fold, is_unspaced

SNIPPET_CHARS = 160
LEAD_CHARS = 40
MAX_MATCHES_PER_TERM = 50
MAX_BROKEN_TERMS = 4
MARKS = "-\u0300,.'"  # Folding turns a soft hyphen or a vowel mark into U+0300.
BREAK = r"(?:-\s*|\u0300+|[,.' ])?"


class _Folding(dict):  # type: ignore[type-arg]
    """Folds one character to one, so that positions hold in the original."""

    def __missing__(self, code: int) -> str:
        self[code] = folded = fold(chr(code))[:1] or "\u0300"
        return folded


_FOLDING = _Folding()


def snippet(texts: list[str], terms: list[Term]) -> str:
    """Empty if no term is in the texts, as when only a tag matched."""
    windows = [(*window, text) for text in texts for window in _windows(text, terms)]
    if not windows:
        windows = [(0, found, text) for text in texts for found in _broken_positions(text, terms)]
    if not windows:
        return ""
    _, position, text = max(windows, key=lambda window: window[0])
    return _excerpt(text, position)


def _windows(text: str, terms: list[Term]) -> Iterator[tuple[int, int]]:
    """For each match, how many different terms a snippet from there would show, and its position."""
    folded = _folded(text)
    matches = sorted((found, term) for term in terms for spelling in term for found in _positions(folded, spelling))
    for first, (start, _) in enumerate(matches):
        end = start + SNIPPET_CHARS - LEAD_CHARS
        yield len({term for position, term in matches[first : first + 30] if position < end}), start


def _positions(folded: str, spelling: str) -> list[int]:
    """Where it begins a word. A word's ending is left off, since the index matches by stem."""
    first, *others = spelling.split()
    if is_unspaced(first):
        needle = spelling.replace(" ", "")
    elif others:
        phrase = r"\w{0,4}\W+".join(map(_stem, (first, *others)))
        return [match.start() for match in re.finditer(rf"\b{phrase}", folded)][:MAX_MATCHES_PER_TERM]
    else:
        needle = _stem(first)
    positions: list[int] = []
    position = folded.find(needle)
    while position >= 0 and len(positions) < MAX_MATCHES_PER_TERM:
        before = folded[position - 1 : position]
        if is_unspaced(first) or not (before.isascii() and before.isalnum()):
            positions.append(position)
        position = folded.find(needle, position + len(needle))
    return positions


def _stem(word: str) -> str:
    whole = next((kept for kept in UNSTEMMED if word in (kept, f"{kept}s")), None)
    if whole:
        return whole
    stem = re.sub(r"(?:ies|ing|ed|es|s|e|y)\Z", "", word)
    return stem if len(stem) >= 3 else word


def _broken_positions(text: str, terms: list[Term]) -> Iterator[int]:
    """Where a word stands with a hyphen or a thousands separator inside it."""
    folded = _folded(text)
    unbroken = "".join(folded.split()).translate(dict.fromkeys(map(ord, MARKS)))  # Patterns are slow to compile.
    for word in {spelling.split()[0] for term in terms[:MAX_BROKEN_TERMS] for spelling in term}:
        stem = _stem(word)[:20]
        if (len(word) > 3 or not word.isascii()) and stem in unbroken:
            match = re.search(r"\b" + BREAK.join(stem), folded)
            if match:
                yield match.start()


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDING)


def _excerpt(text: str, position: int) -> str:
    """Whole words around the position."""
    start = max(0, min(position - LEAD_CHARS, len(text) - SNIPPET_CHARS))
    end = start + SNIPPET_CHARS
    gap = re.search(r"\s", text[start - 1 : position]) if start else None
    if gap:
        start += gap.start()
    tail = re.search(r"\s\S{0,30}\Z", text[position : end + 1]) if end < len(text) else None
    if tail:
        end = position + tail.start()
    before = "… " if start else ""
    after = " …" if end < len(text) else ""
    return before + text[start:end].strip() + after
