"""Reads a conversation for the evidence that its model saw and cited."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from judges.evidence import WHOLE_LIMIT, excerpt_of, key_terms, whole_text
from judges.lookup import ItemLookup, as_id
from judges.passages import unescape
from judges.pictures import look_alikes, named_by_call, opens_image
from judges.seen import Observation, seen_in_text
from judges.words import well_formed

_QUESTION = re.compile(r"<question>(?:(?!<question>).)*?</question>", re.DOTALL)
# Some agents' tools hand the model such a file whole, and a transcript keeps no trace of it.
_OPENS_ATTACHMENT = re.compile(r'(?i)path"\s*:\s*"[^"]{1,1000}\.(?:pdf|mp[34]|m4[av]|mov|webm|wav)"')
_ITEM_TAG = re.compile(r'<item id="([^"\n]*)">')


@dataclass(frozen=True, slots=True)
class Shown:
    """A tool result or a user message: what the model was shown, as opposed to what it wrote."""

    text: str
    images: tuple[str, ...] = ()  # As data: URLs.
    calls: tuple[str, ...] = ()  # The arguments of the tool calls that it follows from.
    from_tool: bool = True


@dataclass(frozen=True, slots=True)
class Sightings:
    seen: tuple[str, ...]  # Gold items, in gold's order.
    unattributed_images: int
    excerpt: str
    excerpt_is_partial: bool  # The model was shown text or pictures that the excerpt lacks.


def find_seen(
    shown: Sequence[Shown], gold: Sequence[str], lookup: ItemLookup, *, question: str, answer: str
) -> Sightings:
    observations = [observation for part in shown for observation in _observations(part, question)]
    pictured, unattributed = _pictured(shown, gold, lookup)
    seen = set(pictured)
    if observations:
        seen |= seen_in_text(gold, lookup, observations, question)
    notes = [f"[An image of {id_} was shown.]" for id_ in pictured]
    if unattributed:
        notes.append(f"[{unattributed} other images were shown.]")
    excerpt = whole_text([*(observation.text for observation in observations), *notes])
    is_cut = len(excerpt) > WHOLE_LIMIT
    if is_cut:
        terms = key_terms(answer)
        texts = [observation.text for observation in observations if _may_support(observation, terms)]
        excerpt = excerpt_of(texts + notes, question, answer)
    is_partial = is_cut or any(map(_has_media, shown))
    return Sightings(tuple(id_ for id_ in gold if id_ in seen), unattributed, well_formed(excerpt), is_partial)


def shows_any(shown: Sequence[Shown], gold: Sequence[str], lookup: ItemLookup, question: str) -> bool:
    """Tell whether `find_seen` would find a gold item, without the work of making an excerpt."""
    observations = [observation for part in shown for observation in _observations(part, question)]
    if observations and seen_in_text(gold, lookup, observations, question):
        return True
    pictured, _ = _pictured(shown, gold, lookup)
    return bool(pictured)


def find_cited(answer: str, listed: Sequence[str], lookup: ItemLookup) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The ids that an answer names, in its text or `listed` beside it; and those of them that no item has."""
    given = [id_ if id_ in lookup.ids else as_id(id_) for id_ in listed]
    cited = tuple(dict.fromkeys(well_formed(id_) for id_ in given + lookup.ids_in(answer) if id_))
    return cited, tuple(id_ for id_ in cited if id_ not in lookup.ids)


def _may_support(observation: Observation, terms: Sequence[str]) -> bool:
    """Tell whether it is a tool's result, or a prompt that has a word of the answer."""
    return not observation.is_prompt or any(term in observation.text.lower() for term in terms)


def _has_media(part: Shown) -> bool:
    return bool(part.images) or any(map(_OPENS_ATTACHMENT.search, part.calls))


def _observations(part: Shown, question: str) -> Iterator[Observation]:
    text = unescape(part.text)
    text = _QUESTION.sub("\n", text).replace(question.strip() or "\n", "\n")
    if part.from_tool:
        yield Observation(text, unescape("\n".join(part.calls)))
        return
    first = _ITEM_TAG.search(text)
    start, end = (first.start(), text.rfind("</item>")) if first else (0, 0)
    if start < end:
        yield Observation(text[start:end])
        text = f"{text[:start]}\n{text[end:].removeprefix('</item>')}"
    if text.strip():
        yield Observation(text, is_prompt=True)


def _pictured(shown: Sequence[Shown], gold: Sequence[str], lookup: ItemLookup) -> tuple[list[str], int]:
    """Every item that was shown as an image, and how many images could not be traced to one."""
    pictured: list[str] = []
    unattributed = 0
    earlier_calls: list[str] = []
    for part in shown:
        calls = [unescape(call) for call in part.calls]
        if part.images:
            named, traced = _traced(part, calls, earlier_calls, lookup)
            pictured += named
            if traced < len(part.images):
                paths = {id_: lookup.source(id_).media for id_ in gold if id_ in lookup.ids}
                media = {id_: path for id_, path in paths.items() if path}
                alike = [look_alikes(image, media) for image in part.images]
                pictured += [id_ for ids in alike for id_ in ids]
                recognised = sum(bool(ids) and not set(ids) & set(named) for ids in alike)
                unattributed += max(len(part.images) - traced - recognised, 0)
        earlier_calls += calls
    return list(dict.fromkeys(pictured)), unattributed


def _traced(part: Shown, calls: list[str], earlier_calls: list[str], lookup: ItemLookup) -> tuple[list[str], int]:
    """The items that a part's tags or calls say it shows, and how many of its images that explains."""
    if not part.from_tool:
        tagged = map(html.unescape, _ITEM_TAG.findall(part.text))
        named = [id_ for id_ in tagged if id_ in lookup.ids and lookup.source(id_).media]
        if named:
            return named, len(part.images)
        # Chat Completions has no images in tool results, so they follow in a user message.
        calls = list(filter(opens_image, calls))
        if len(calls) > len(part.images):  # One failed, and nothing says which.
            return [], 0
    by_call = list(filter(None, (named_by_call(call, earlier_calls, lookup) for call in calls)))
    traced = len(part.images) if by_call and len(by_call) == len(calls) else len(by_call)
    return [id_ for ids in by_call for id_ in ids], traced
