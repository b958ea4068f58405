"""Which events and trips a command's words and places ask for."""

from __future__ import annotations

import math

from .query import Term, match_expression, query_terms
from .selection import FILED, MATCHING
from .store import Store
from .words import name_key


def events_with(store: Store, numbers: list[int], query: str, need_all: bool) -> list[int]:
    """Keep those whose sources or own line hold a word, best first."""
    if not query.strip():
        return numbers
    lines = _own_lines(store)
    holders = []
    for term in query_terms(query, exact=need_all):
        spellings = [f" {form} " for spelling in term for form in (spelling, spelling.removesuffix("s"))]
        named = {number for number, line in lines.items() if any(spelling in line for spelling in spellings)}
        holders.append(named | _with_sources(store, MATCHING, match_expression([term])))
    if need_all:
        with_all = set.intersection(*holders) if holders else set()
        return [number for number in numbers if number in with_all]
    scores = _scores(holders, len(lines))
    return sorted(filter(scores.__contains__, numbers), key=lambda number: -scores[number])


def events_at(store: Store, numbers: list[int], places: list[str]) -> list[int]:
    """Keep those that name every place, or have an item from there."""
    lines = _own_lines(store) if places else {}
    for place in filter(str.strip, ",".join(places).split(",")):
        key = name_key(place)
        pictured = set(store.column(f"SELECT event FROM involved WHERE item IN ({FILED})", "place", key))
        numbers = [number for number in numbers if key in lines[number] or number in pictured]
    return numbers


def best_trips(store: Store, numbers: list[int], terms: list[Term]) -> list[int]:
    """Put first the trips that hold the rarest of the words."""
    if len(terms) < 2:
        return numbers
    query = f"SELECT DISTINCT trip FROM travelled WHERE +item IN ({MATCHING})"
    holders = [set(store.column(query, match_expression([term]))) for term in terms]
    scores = _scores(holders, store.column("SELECT count(*) FROM trips")[0])
    return sorted(numbers, key=lambda number: -scores.get(number, 0))


def _own_lines(store: Store) -> dict[int, str]:
    rows = store.tuples("SELECT event, kind, name, place, status, substr(first, 1, 4) FROM events")
    return {number: name_key(" ".join(words)) for number, *words in rows}


def _with_sources(store: Store, items: str, *values: object) -> set[int]:
    return set(store.column(f"SELECT event FROM involved WHERE NOT pictured AND +item IN ({items})", *values))


def _scores(holders: list[set[int]], size: int) -> dict[int, float]:
    """Add up the rarity of the words that each holds."""
    scores: dict[int, float] = {}
    for holding in filter(None, holders):
        rarity = math.log((size + 1) / len(holding))
        for number in holding:
            scores[number] = scores.get(number, 0) + rarity
    return scores
