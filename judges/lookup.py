"""The items that an agent could have seen or cited, and how text names them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from pathlib import Path
from threading import Lock

from judges.passages import unbroken

_NAME = re.compile(r"[\w-]+(?:\(\d+\)[\w-]*)?", re.ASCII)
_WIDE_NAME = re.compile(r"[\w.@+~-]+(?: ?\(\d+\))?")
_EXTENSION = r"\.(?:jpe?g|png|heic|heif|webp|gif|mp4|mov|pdf|eml|txt)$"
_QUANTITY = re.compile(r"[\d.-]+[a-zA-Z]{0,3}")


@dataclass(frozen=True, slots=True)
class Source:
    """What one item holds."""

    passages: tuple[str, ...]  # Free text.
    labels: tuple[str, ...] = ()  # Such as its place: content only beside its id.
    media: Path | None = None


class ItemLookup:
    """Looks items up by id or by their words. Keep one per corpus: it remembers what it has read."""

    def __init__(self, ids: Collection[str], source: Callable[[str], Source], id_pattern: str | None = None) -> None:
        self._shape = re.compile(id_pattern or "(?!)", re.ASCII)
        self._names = re.compile(f"(?:{self._shape.pattern})|{_NAME.pattern}", re.ASCII)
        self.ids = ids
        self.source = source
        self._lock = Lock()  # Trials end together, and one of them is enough to read the corpus.

    def occurs_outside(self, run: str, gold: Collection[str]) -> bool:
        """Whether an item other than those holds this run of words."""
        with self._lock:
            holders = min((self._holders.get(word, ()) for word in run.split()), key=len)
        return any(run in text and id_ not in gold for id_, text in holders)

    @cached_property
    def _holders(self) -> dict[str, list[tuple[str, str]]]:
        """For each word, the id and text of the items that hold it."""
        holders = defaultdict(list)
        for id_ in self.ids:
            source = self.source(id_)
            item = id_, unbroken("\n".join(source.passages + source.labels))
            for word in set(item[1].split()):
                holders[word].append(item)
        return holders

    def first_mention(self, text: str, other_than: str) -> re.Match[str] | None:
        return next(
            (name for name in self._names.finditer(text) if name[0] != other_than and name[0] in self.ids), None
        )

    def ids_in(self, answer: str) -> list[str]:
        """List the items' ids in an answer, and the names that are only written like one."""
        odd = (name[0] for name in self._names.finditer(answer) if not _NAME.fullmatch(name[0]))  # Such as D1:3.
        names = dict.fromkeys([*possible_ids(answer), *odd])
        return [name for name in names if name in self.ids or self._shape.fullmatch(name)]

    def named_in_paths(self, text: str) -> list[str]:
        """The items that a command or path names, even inside a longer name such as thumb_ID_01.jpg."""
        stems = [Path(path).stem for path in re.findall(r"[^\"'\n]+", text) if len(path) < 1000]
        whole = [stem for stem in stems if stem in self.ids]  # An id may hold spaces and dots.
        inner = (self._longest_id_in(name) for name in _NAME.findall(text))
        return list(dict.fromkeys([*whole, *filter(None, inner)]))

    def _longest_id_in(self, name: str) -> str | None:
        parts = re.split(r"([_-])", name)[:15]
        bounds = combinations_with_replacement(range(0, len(parts), 2), 2)  # Words are at the even places.
        spans = ("".join(parts[first : last + 1]) for first, last in bounds)
        return max((span for span in spans if len(span) > 3 and span in self.ids), key=len, default=None)


def as_id(citation: str) -> str:
    """A cited id without the folder and extension of its file."""
    return re.sub(_EXTENSION, "", citation.strip().rpartition("/")[2], flags=re.IGNORECASE)


def possible_ids(text: str) -> Iterator[str]:
    """The names in an answer that look more like ids than words, in its order."""
    for match in _WIDE_NAME.finditer(text):
        word = match[0].strip(".-_")
        name = as_id(word)
        # The whole first, for ids with dots or Chinese; then the parts, for an id run into other text.
        for part in dict.fromkeys([name, *(inner.strip("-_") for inner in _NAME.findall(name))]):
            is_file = part == name != word
            if is_file or (re.search(r"\d", part) and not _QUANTITY.fullmatch(part)):
                yield part
