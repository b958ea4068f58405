"""Choose a few items that belong together, and the items that could be mistaken for them."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

from harness.suites.base import Item
from harness.systems.baselines.keywords import KeywordIndex

GROUP_SIZE = 6
COMMON = 50  # A name or tag on more items than this, such as the owner's own, links nothing.
SIMILAR_WORDS = 6
SIMILAR_TIMES = 4


class Links:
    def __init__(self, items: Mapping[str, Item], scratch: Path) -> None:
        self.items = dict(items)
        self._ids = list(self.items)
        self._words = KeywordIndex.open((item.fields for item in self.items.values()), scratch)
        self._in_time = sorted(
            (id_ for id_ in self._ids if self.items[id_].time), key=lambda id_: items[id_].time or ""
        )
        self._by_kind = _links(self.items)

    def __bool__(self) -> bool:
        return bool(self._by_kind)

    def group(self, seed: str) -> list[Item]:
        """Items that share a day, a stay, a name or a tag, in order of time. Rare modalities come first."""
        rng = random.Random(seed)
        by_modality = defaultdict(list)
        linked = rng.choice(rng.choice(self._by_kind))
        for id_ in rng.sample(linked, len(linked)):
            by_modality[self.items[id_].modality].append(id_)
        turns = sorted((turn, id_) for ids in by_modality.values() for turn, id_ in enumerate(ids))
        return self.in_order([id_ for _, id_ in turns[:GROUP_SIZE]])

    def lookalikes(self, question: str, evidence: Sequence[str]) -> list[str]:
        """The other items that best match the question's words, and those nearest in time to its evidence."""
        by_words = [self._ids[number] for number in self._words.rank(question) if self._ids[number] not in evidence]
        places = [number for number, id_ in enumerate(self._in_time) if id_ in evidence]
        neighbours = (neighbour for place in places for neighbour in (place - 1, place + 1))
        beside = (self._in_time[place] for place in neighbours if 0 <= place < len(self._in_time))
        by_time = [id_ for id_ in dict.fromkeys(beside) if id_ not in evidence]
        return by_words[:SIMILAR_WORDS] + by_time[:SIMILAR_TIMES]

    def in_order(self, ids: Sequence[str]) -> list[Item]:
        return sorted((self.items[id_] for id_ in set(ids)), key=lambda item: (item.time or "", item.id))


def _links(items: Mapping[str, Item]) -> list[list[list[str]]]:
    """For each kind of link that the archive has, the sets of ids that it joins."""
    kinds: defaultdict[str, defaultdict[object, list[str]]] = defaultdict(lambda: defaultdict(list))
    for id_, item in items.items():
        if item.time:
            day = date.fromisoformat(item.time[:10])
            kinds["day"][day].append(id_)
            kinds["week"][day.isocalendar()[:2]].append(id_)
            if item.location:
                kinds["stay"][tuple(item.location.split(", ")[-2:]), day.year, day.month].append(id_)
        for kind, names in (("entity", item.entities), ("tag", item.tags)):
            for name in dict.fromkeys(map(str.casefold, names)):
                kinds[kind][name].append(id_)
    found = []
    for kind, links in kinds.items():
        groups = [ids for ids in links.values() if len(ids) > 1]
        if kind in ("entity", "tag"):
            groups = [ids for ids in groups if len(ids) <= COMMON]
        if groups:
            found.append(groups)
    return found
