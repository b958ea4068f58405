"""How much of the gold evidence's wording a system's memories keep. docs/scoring.md defines the measure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from harness.suites.base import Corpus, Item, View
from harness.systems.baselines.reader import item_text
from harness.systems.contents import Contents, Remembered
from judges.passages import tokens, unescape
from leaderboard.entry import Survival

PHRASE_WORDS = 3
Phrase = tuple[str, ...]


class GoldTracer:
    """Reads the corpus and the store once, for every question about them."""

    def __init__(self, gold: Iterable[str], corpus: Corpus, view: View, contents: Contents) -> None:
        items = corpus.items
        traceable = [name for name in gold if name in items and not items[name].briefing]
        given = {name: set(_phrases(item_text(items[name], view))) for name in traceable}
        shared = {name: _wording(items[name]) & given[name] for name in given}
        self._wording = {name: wording for name, wording in shared.items() if wording}
        full = {phrase: name for name in self._wording for phrase in given[name] if len(phrase) == PHRASE_WORDS}
        holders = Counter[Phrase]()
        for item in items.values():
            words = _words(item_text(item, view))
            holders.update(full.keys() & _runs(words))
        self._sole_holder = {phrase: name for phrase, name in full.items() if holders[phrase] == 1}
        self._stored = None if contents.memories is None else self._shares(contents.memories)
        self._unlisted = contents.unlisted

    def measure(self, gold: Sequence[str], retrieved: Sequence[Remembered]) -> Survival:
        """Average over one question's gold items."""
        names = [name for name in dict.fromkeys(gold) if name in self._wording]
        if not names:
            return Survival(stored=None, retrieved=None, unknown="the system was given no text of the gold items")
        stored = self._stored
        shown = self._shares(retrieved)
        return Survival(
            stored=None if stored is None else fmean(stored.get(name, 0) for name in names),
            retrieved=fmean(shown.get(name, 0) for name in names),
            unknown=self._unlisted,
        )

    def _shares(self, memories: Iterable[Remembered]) -> dict[str, float]:
        """A memory counts only for the items that it is about, or boilerplate would survive in any large store."""
        kept: dict[str, set[Phrase]] = defaultdict(set)
        for memory in memories:
            quoted = map(self._sole_holder.get, self._sole_holder.keys() & _runs(_words(memory.text)))
            about = self._wording.keys() & {*memory.sources, *quoted}
            if about:
                phrases = set(_phrases(memory.text))
                for name in about:
                    kept[name] |= self._wording[name] & phrases
        return {name: len(phrases) / len(self._wording[name]) for name, phrases in kept.items()}


def _wording(item: Item) -> set[Phrase]:
    """The phrases of its free text, without the labels that a view adds. A shorter line is one phrase."""
    phrases: set[Phrase] = set()
    for text in item.passages or (item.description,):
        for line in unescape(text).splitlines():
            words = tokens(line)
            if words:
                phrases.update(_runs(words, min(len(words), PHRASE_WORDS)))
    return phrases


def _phrases(text: str) -> Iterator[Phrase]:
    words = _words(text)
    for length in range(1, PHRASE_WORDS + 1):
        yield from _runs(words, length)


def _words(text: str) -> list[str]:
    return tokens(unescape(text) if "\\" in text else text)


def _runs(words: Sequence[str], length: int = PHRASE_WORDS) -> Iterator[Phrase]:
    return zip(*(words[start:] for start in range(length)), strict=False)
