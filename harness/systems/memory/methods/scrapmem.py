"""ScrapMem (Chang and Ren, 2026): a page for each day, found through a graph of its events' phrases."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from harness.systems.memory import Hit, Record
from harness.systems.memory.methods import scrapbook
from harness.systems.memory.methods.base import Method, nearest
from harness.systems.memory.methods.grouping import day_of, days
from harness.systems.memory.methods.replies import from_json, listed, position, text, texts
from harness.systems.memory.methods.store import Vectors

_RECORDS_PER_PAGE = 12
_PHRASES = 10  # The most that a page keeps, or that a text gives.
_SAME_NODE = 0.65  # The cosine from which two phrases are one node.
_PAGES_SEARCHED = 20

_EXTRACT = """\
List three to eight short lower-case phrases for the people, places, things, actions and dates in this {kind}.
Reply with JSON alone: {{"phrases": ["..."]}}

<{kind}>
{text}
</{kind}>"""

_PERCEIVE = """\
This scrapbook page holds pictures numbered {numbers}. Report only what you can make out, with any legible writing.
Reply with JSON alone: {{"pictures": [{{"number": 1, "shows": "one or two sentences"}}], "phrases": ["..."]}}
"phrases" holds up to ten short lower-case phrases for the people, places, things and actions on the page."""

_CONNECT = """\
These phrases were noted from one page of a diary. Choose up to {count} that best tell its events, and chain those of
one event in the order of time or cause. A phrase that stands alone is a chain of one.
Reply with JSON alone, giving the phrases' numbers: {{"chains": [[1, 2], [3]]}}

{phrases}"""


@dataclass(frozen=True)
class _Page:
    hits: list[Hit]
    paths: list[list[str]]


class ScrapMem(Method):
    def add(self, records: Sequence[Record]) -> int:
        return super().add([replace(r, pictures=[scrapbook.tile(p) for p in r.pictures[:1]]) for r in records])

    def stored(self) -> Iterator[Hit]:
        return (hit for page in self._pages for hit in page.hits)

    def _take(self, records: Sequence[Record]) -> int:
        found = self._context.map(lambda record: self._phrases("record", record.text), records)
        return sum(bool(phrases or record.pictures) for record, phrases in zip(records, found, strict=True))

    def _build(self) -> object:
        records = self._store.records()
        forgetting = self._context.options.get("forgetting")
        today = max(filter(None, map(day_of, records)), default=None) if forgetting else None
        pages = self._store.map_groups(partial(self._page, today), days(records, _RECORDS_PER_PAGE))
        pages = [page for page in pages if page.paths]  # No search could reach the others.
        self._store.embed([hit.text for page in pages for hit in page.hits])
        return {"pages": list(map(asdict, pages)), "nodes": _merge(self._store.embed(_all_phrases(pages)))}

    def _page(self, today: date | None, records: Sequence[Record]) -> _Page:
        seen, visual = self._perceive(today, records)
        phrases = [phrase for record in records for phrase in self._phrases("record", record.text)]
        hits = [
            Hit(f"{record.text}\nSeen in the picture: {seen[row]}".strip() if row in seen else record.text, record.id)
            for row, record in enumerate(records)
        ]
        return _Page(hits, self._connect(list(dict.fromkeys(phrases + visual))))

    def _phrases(self, kind: str, source: str) -> list[str]:
        prompt = _EXTRACT.format(kind=kind, text=source)
        return (source.strip() and self._store.ask(prompt, from_json(_phrases))) or []

    def _perceive(self, today: date | None, records: Sequence[Record]) -> tuple[dict[int, str], list[str]]:
        """What each picture shows, and the page's phrases, as far as the faded page lets them be made out."""
        tiles = {n: tile for n, record in enumerate(records, 1) for tile in self._store.pictures(record)}
        if not tiles:
            return {}, []
        day = day_of(records[0])
        page = scrapbook.page(tiles, (today - day).days if today and day else None)
        prompt = _PERCEIVE.format(numbers=", ".join(map(str, tiles)))
        return self._store.ask(prompt, from_json(partial(_perception, list(tiles))), [page]) or ({}, [])

    def _connect(self, phrases: Sequence[str]) -> list[list[str]]:
        if not phrases:
            return []
        prompt = _CONNECT.format(count=_PHRASES, phrases="\n".join(f"{n}. {p}" for n, p in enumerate(phrases, 1)))
        return self._store.ask(prompt, from_json(partial(_paths, phrases))) or [[p] for p in phrases[:_PHRASES]]

    @cached_property
    def _pages(self) -> list[_Page]:
        return [_Page([Hit(**hit) for hit in page["hits"]], page["paths"]) for page in self._store.built()["pages"]]

    @cached_property
    def _graph(self) -> tuple[Vectors, list[list[set[int]]]]:
        """The nodes' centres, and the nodes of each page's paths."""
        vectors = self._store.embed(_all_phrases(self._pages))
        nodes = self._store.built()["nodes"]
        sums = np.zeros_like(vectors[: len(set(nodes))])
        np.add.at(sums, nodes, vectors)
        in_order = iter(nodes)
        by_page = []
        for page in self._pages:
            by_page.append([set(islice(in_order, len(path))) for path in page.paths])
        return _unit(sums), by_page

    def _search(self, query: str, limit: int) -> list[Hit]:
        centres, paths = self._graph
        wanted, *phrases = self._store.embed([query, *(self._phrases("query", query) or [query])])
        matched = {_match(centres, phrase) for phrase in phrases}
        scores = [max(len(path & matched) for path in page) for page in paths]
        best = sorted((row for row, score in enumerate(scores) if score), key=lambda row: -scores[row])
        hits = [hit for row in best[:_PAGES_SEARCHED] for hit in self._pages[row].hits]
        return [hits[row] for row in nearest(self._store.embed([hit.text for hit in hits]), wanted, limit)]


def _merge(phrases: Vectors) -> list[int]:
    """Each phrase's node. Those that mean the same share one, which lies at their centre."""
    sums = np.zeros_like(phrases)
    centres = np.zeros_like(phrases)
    nodes = []
    count = 0
    for vector in phrases:
        node = _match(centres[:count], vector)
        if node is None:
            node = count
            count = count + 1
        sums[node] += vector
        centres[node] = _unit(sums[node])
        nodes.append(node)
    return nodes


def _match(centres: Vectors, phrase: Vectors) -> int | None:
    return next((node for node in nearest(centres, phrase, 1) if centres[node] @ phrase >= _SAME_NODE), None)


def _unit(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / lengths


def _all_phrases(pages: Sequence[_Page]) -> list[str]:
    return [phrase for page in pages for path in page.paths for phrase in path]


def _phrases(reply: Any) -> list[str]:
    return texts(reply["phrases"])[:_PHRASES]


def _perception(numbers: Sequence[int], reply: Any) -> tuple[dict[int, str], list[str]]:
    seen = {int(text(picture["number"])): text(picture["shows"]) for picture in listed(reply["pictures"])}
    if not seen.keys() <= set(numbers):
        raise ValueError("not a number from the page")
    return {number - 1: shows for number, shows in seen.items()}, _phrases(reply)


def _paths(phrases: Sequence[str], reply: Any) -> list[list[str]]:
    chains = []
    for numbers in listed(reply["chains"]):
        chains.append([phrases[position(number, len(phrases))] for number in listed(numbers)])
    kept = list(dict.fromkeys(phrase for chain in chains for phrase in chain))[:_PHRASES]
    paths = [[phrase for phrase in chain if phrase in kept] for chain in chains]
    return [path for path in paths if path]
