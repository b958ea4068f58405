"""The part of a record that best shows why it matched, quoted verbatim."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .words import fold, is_unspaced

SNIPPET_CHARS = 160
LEAD_CHARS = 40
MAX_MATCHES_PER_TERM = 50


class _Folding(dict):  # type: ignore[type-arg]
    """Folds one character to one, so that positions hold in the original."""

    def __missing__(self, code: int) -> str:
        self[code] = folded = fold(chr(code))[:1] or "\u0300"
        return folded


def snippet(texts: list[str], terms: list[str]) -> str:
    """Empty if no term is in the texts, as when only a tag matched."""
    windows = [(*window, text) for text in texts for window in _windows(text, terms)]
    if not windows:
        return ""
    _, position, text = max(windows, key=lambda window: window[0])
    return _excerpt(text, position)


def _windows(text: str, terms: list[str]) -> Iterator[tuple[int, int]]:
    """For each match, how many different terms a snippet from there would show, and its position."""
    folded = text.lower() if text.isascii() else text.translate(_Folding())
    matches = sorted((position, term) for term in terms for position in _positions(folded, term))
    for first, (start, _) in enumerate(matches):
        end = start + SNIPPET_CHARS - LEAD_CHARS
        yield len({term for position, term in matches[first : first + 30] if position < end}), start


def _positions(folded: str, term: str) -> list[int]:
    """Where the term begins a word. Its ending is left off, since the index matches by stem."""
    first = term.split()[0]
    if is_unspaced(first):
        needle = term.replace(" ", "")
    else:
        stem = re.sub(r"(?:ies|ing|ed|es|s|e|y)\Z", "", first)
        needle = stem if len(stem) >= 3 else first
    positions: list[int] = []
    position = folded.find(needle)
    while position >= 0 and len(positions) < MAX_MATCHES_PER_TERM:
        before = folded[position - 1 : position]
        if is_unspaced(first) or not (before.isascii() and before.isalnum()):
            positions.append(position)
        position = folded.find(needle, position + len(needle))
    return positions


def _excerpt(text: str, position: int) -> str:
    """Whole words around the position."""
    start = max(0, min(position - LEAD_CHARS, len(text) - SNIPPET_CHARS))
    end = start + SNIPPET_CHARS
    if start and (gap := re.search(r"\s", text[start - 1 : position])):
        start += gap.start()
    if end < len(text) and (tail := re.search(r"\s\S{0,30}\Z", text[position : end + 1])):
        end = position + tail.start()
    return ("… " if start else "") + text[start:end].strip() + (" …" if end < len(text) else "")
