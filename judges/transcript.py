"""Reads a conversation for the evidence that its model saw and cited."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from judges.evidence import excerpt_of, key_terms
from judges.library import Library, as_id, has_id_shape, possible_ids
from judges.passages import unescape
from judges.pictures import look_alikes, named_by_call, opens_image
from judges.seen import Observation, seen_in_text

_QUESTION = re.compile(r"<question>(?:(?!<question>).)*?</question>", re.DOTALL)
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


def find_seen(
    shown: Sequence[Shown], gold: Sequence[str], library: Library, *, question: str, answer: str
) -> Sightings:
    observations = [observation for part in shown for observation in _observations(part, question)]
    pictured, unattributed = _pictured(shown, gold, library)
    seen = set(pictured)
    if observations:
        seen |= seen_in_text(gold, library, observations, question)
    terms = key_terms(answer)
    texts = [o.text for o in observations if not o.is_prompt or any(term in o.text.lower() for term in terms)]
    texts += [f"[An image of {id_} was shown.]" for id_ in pictured]
    texts += [f"[{unattributed} other images were shown.]"] if unattributed else []
    excerpt = excerpt_of(texts, question, answer).encode(errors="replace").decode()
    return Sightings(tuple(id_ for id_ in gold if id_ in seen), unattributed, excerpt)


def find_cited(answer: str, listed: Sequence[str], library: Library) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The ids that an answer names, in its text or `listed` beside it; and those of them that no item has."""
    given = [id_ if id_ in library.ids else as_id(id_) for id_ in listed]
    named = [name for name in dict.fromkeys(possible_ids(answer)) if name in library.ids or has_id_shape(name)]
    cited = tuple(dict.fromkeys(id_.encode(errors="replace").decode() for id_ in given + named if id_))
    return cited, tuple(id_ for id_ in cited if id_ not in library.ids)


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


def _pictured(shown: Sequence[Shown], gold: Sequence[str], library: Library) -> tuple[list[str], int]:
    """Every item that was shown as an image, and how many images could not be traced to one."""
    pictured: list[str] = []
    unattributed = 0
    earlier_calls: list[str] = []
    for part in shown:
        calls = [unescape(call) for call in part.calls]
        if part.images:
            named, traced = _traced(part, calls, earlier_calls, library)
            pictured += named
            if traced < len(part.images):
                media = {id_: path for id_ in gold if id_ in library.ids and (path := library.source(id_).media)}
                alike = [look_alikes(image, media) for image in part.images]
                pictured += [id_ for ids in alike for id_ in ids]
                recognised = sum(bool(ids) and not set(ids) & set(named) for ids in alike)
                unattributed += max(len(part.images) - traced - recognised, 0)
        earlier_calls += calls
    return list(dict.fromkeys(pictured)), unattributed


def _traced(part: Shown, calls: list[str], earlier_calls: list[str], library: Library) -> tuple[list[str], int]:
    """The items that a part's tags or calls say it shows, and how many of its images that explains."""
    if not part.from_tool:
        tagged = map(html.unescape, _ITEM_TAG.findall(part.text))
        if named := [id_ for id_ in tagged if id_ in library.ids and library.source(id_).media]:
            return named, len(part.images)
        # Chat Completions has no images in tool results, so they follow in a user message.
        calls = list(filter(opens_image, calls))
        if len(calls) > len(part.images):  # One failed, and nothing says which.
            return [], 0
    by_call = [ids for call in calls if (ids := named_by_call(call, earlier_calls, library))]
    traced = len(part.images) if by_call and len(by_call) == len(calls) else len(by_call)
    return [id_ for ids in by_call for id_ in ids], traced
