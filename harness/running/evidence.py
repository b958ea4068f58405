"""The evidence that a trial saw and cited, from its wire transcript."""

from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary, proxy

from pydantic import BaseModel, ConfigDict

from harness.running.own_views import OwnView
from harness.suites.base import Corpus, Task
from harness.systems.base import Answer
from harness.wire.messages import Message
from judges import ItemLookup, Shown, Source, find_cited, find_seen, shows_any


class Evidence(BaseModel):
    model_config = ConfigDict(frozen=True)

    seen: tuple[str, ...] = ()  # Gold items whose content reached the model.
    cited: tuple[str, ...] = ()  # Every id that the answer names, invented ones too.
    invented: tuple[str, ...] = ()
    unattributed_images: int = 0
    untraced: str | None = None  # Why it is unknown which were seen.
    excerpt: str = ""  # Of what was seen, for the judge of support.
    excerpt_is_partial: bool = False


def assess_evidence(
    task: Task,
    corpus: Corpus,
    id_pattern: str | None,
    messages: Sequence[Message],
    answer: Answer,
    own_view: OwnView | None = None,
) -> Evidence:
    """Find what the model saw and the answer cited. `corpus.items` is read only if there is something to look up."""
    lookup = lookup_of(corpus, id_pattern)
    shown = list(_shown(messages))
    question = task.question.text
    sightings = find_seen(shown, task.evidence, lookup, question=question, answer=answer.text)
    seen = {*sightings.seen, *(own_view.trace(task.evidence, shown, question) if own_view else ())}
    cited, invented = find_cited(answer.text, answer.cited, lookup)
    return Evidence(
        seen=tuple(name for name in dict.fromkeys(task.evidence) if name in seen),
        cited=cited,
        invented=invented,
        unattributed_images=sightings.unattributed_images,
        untraced=own_view.why_untraced(set(task.evidence) - seen) if own_view else None,
        excerpt=sightings.excerpt,
        excerpt_is_partial=sightings.excerpt_is_partial,
    )


def has_seen_gold(
    task: Task, corpus: Corpus, id_pattern: str | None, messages: Sequence[Message], own_view: OwnView | None
) -> bool:
    shown = list(_shown(messages))
    question = task.question.text
    if own_view and own_view.trace(task.evidence, shown, question):
        return True
    return shows_any(shown, task.evidence, lookup_of(corpus, id_pattern), question)


def _shown(messages: Sequence[Message]) -> Iterator[Shown]:
    arguments: dict[str | None, str] = {}
    imageless: dict[str | None, str] = {}  # The last turn's calls whose image may yet follow.
    for message in messages:
        if message.role == "assistant":
            imageless = {call.id: call.arguments for call in message.calls}
            arguments |= imageless
        elif message.role == "tool":
            yield Shown(message.text, message.images, (arguments.get(message.call_id, ""),))
            if message.images:
                imageless.pop(message.call_id, None)
        elif message.role == "user":
            yield Shown(message.text, message.images, tuple(imageless.values()), from_tool=False)


class _Items:
    """A corpus as the judges read it."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus

    def __contains__(self, item_id: object) -> bool:
        return item_id in self._corpus.items

    def __iter__(self) -> Iterator[str]:
        return iter(self._corpus.items)

    def __len__(self) -> int:
        return len(self._corpus.items)

    def source(self, item_id: str) -> Source:
        item = self._corpus.items[item_id]
        labels = (item.location, ", ".join(item.entities), ", ".join(item.tags))
        return Source(item.passages or (item.description,), labels, item.media)


_lookups: WeakKeyDictionary[Corpus, ItemLookup] = WeakKeyDictionary()


def lookup_of(corpus: Corpus, id_pattern: str | None) -> ItemLookup:
    """Keep one lookup for as long as the corpus lives, since it holds the corpus's searchable text."""
    try:
        if corpus not in _lookups:
            items = _Items(proxy(corpus))
            _lookups[corpus] = ItemLookup(items, items.source, id_pattern)
        return _lookups[corpus]
    except TypeError:  # A corpus need not be hashable.
        items = _Items(corpus)
        return ItemLookup(items, items.source, id_pattern)
