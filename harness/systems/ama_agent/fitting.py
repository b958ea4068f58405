"""Keep a prompt within a size, whatever the size of the records in it."""

from collections.abc import Sequence
from dataclasses import replace

from harness.systems.baselines.reader import Block
from harness.systems.baselines.text import passages, terms

GAP = "\n[...]\n"
_PIECES = 8  # A shortened text has room for at least this many passages.


def fit(blocks: Sequence[Block], size: int, focus: str = "") -> list[Block]:
    """At most `size` UTF-8 bytes of text. Short blocks stay whole, and the long ones share the rest."""
    lengths = sorted(_bytes(block.text) for block in blocks)
    for position, length in enumerate(lengths):
        if length > (share := size // (len(lengths) - position)):
            return [replace(block, text=_shorten(block.text, share, focus)) for block in blocks]
        size -= length
    return list(blocks)


def _shorten(text: str, size: int, focus: str) -> str:
    """Its start, then the passages with the rarest words of `focus`, then those nearest either end."""
    if _bytes(text) <= size:
        return text
    pieces = passages(text, min(max(size // _PIECES, 16), 800))
    wanted = set(terms(focus))
    found = [wanted.intersection(terms(piece)) if wanted else set() for piece in pieces]
    weight = {term: 1 / (sum(term in held for held in found) or 1) for term in wanted}

    def priority(n: int) -> tuple[bool, float, int]:
        return n > 0, -sum(weight[term] for term in sorted(found[n])), min(n, len(pieces) - 1 - n)

    kept = set()
    for n in sorted(range(len(pieces)), key=priority):
        if (size := size - _bytes(pieces[n]) - len(GAP)) < 0:
            break
        kept.add(n)
    return "".join(piece if n in kept else GAP * (n - 1 in kept) for n, piece in enumerate(pieces))


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
