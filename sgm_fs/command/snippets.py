"""The part of a record that best shows why it matched, quoted verbatim."""

from __future__ import annotations

import re

from .words import fold, is_unspaced

SNIPPET_CHARS = 160
LEAD_CHARS = 40
MAX_MATCHES_PER_TERM = 50
TEXT_LABEL = re.compile(r"\n(?:short_caption|short_summary|caption|detail|ocr_text|action|observation): ")


class _Folding(dict):  # type: ignore[type-arg]
    """Folds one character to one, so that positions hold in the original."""

    def __missing__(self, code: int) -> str:
        self[code] = folded = fold(chr(code))[:1] or "\u0300"
        return folded


def snippet(body: str, terms: list[str]) -> str:
    """Empty if no term is in the texts, as when only a tag matched."""
    folded = body.lower() if body.isascii() else body.translate(_Folding())
    matches = sorted((position, term) for term in terms for position in _positions(folded, term))
    if not matches:
        return ""
    counts = {term: sum(term == other for _, other in matches) for term in terms}

    def worth(first: int) -> float:
        end = matches[first][0] + SNIPPET_CHARS - LEAD_CHARS
        near = {term for position, term in matches[first : first + 30] if position < end}
        return sum(1 + 0.1 / counts[term] for term in near)

    position = matches[max(range(len(matches)), key=worth)][0]
    return _excerpt(body, position)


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


def _excerpt(body: str, position: int) -> str:
    """Whole words around the position, from one text only."""
    labels = list(TEXT_LABEL.finditer("\n" + body))
    floor = max((label.end() - 1 for label in labels if label.start() <= position), default=0)
    ceiling = min((label.start() for label in labels if label.start() > position), default=len(body))
    start = max(floor, min(position - LEAD_CHARS, ceiling - SNIPPET_CHARS))
    end = min(ceiling, start + SNIPPET_CHARS)
    if start > floor and (gap := re.search(r"\s", body[start - 1 : position])):
        start += gap.start()
    if end < ceiling and (tail := re.search(r"\s\S{0,30}\Z", body[position : end + 1])):
        end = position + tail.start()
    return ("… " if start > floor else "") + body[start:end].strip() + (" …" if end < ceiling else "")
