"""What each `sgm` command prints."""

from __future__ import annotations

import os
import re
import sqlite3
import sys
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from .arguments import MAX_NUMBER, parse
from .schema import listing_line
from .snippets import snippet
from .store import PERIOD_CHARS, Selection, Store, UsageError
from .words import fold, query_terms

MODALITY_SYNONYMS = {"photo": "image", "picture": "image", "mail": "email"}
PLACES_PER_PERIOD = 4


def main(argv: list[str], locate: Callable[[str | None], str]) -> int:
    """`locate` turns the value of --memory into the folder of a view."""
    arguments = parse(argv)
    arguments.limit = arguments.limit or MAX_NUMBER
    try:
        store = Store(locate(arguments.memory))
        try:
            for line in COMMANDS[arguments.command](store, arguments):
                _print(line)
        finally:
            store.close()
            sys.stdout.buffer.flush()
    except BrokenPipeError:  # As under `| head`. Python flushes once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UsageError, sqlite3.Error, OSError) as error:
        print(f"sgm: {error}", file=sys.stderr)
        return 2
    return 0


def search(store: Store, arguments: Namespace) -> Iterator[str]:
    selection = _selection(store, arguments)
    items = store.select(selection, bool(selection.terms), arguments.limit, arguments.offset)
    for item in items:
        yield item["id"] if arguments.ids else _line(store, item, selection.terms)
    for notice in _notice(len(items), store.count(selection), arguments.offset):
        if arguments.ids:  # Keep a pipe to `xargs sgm show` clean.
            print(notice, file=sys.stderr)
        else:
            yield notice


def show(store: Store, arguments: Namespace) -> Iterator[str]:
    found = {wanted: store.find(wanted.strip()) for wanted in arguments.words}
    for item in (item for items in found.values() for item in items):
        text, end = store.text(item), arguments.offset + arguments.limit
        yield (f"id: {item['id']}\n… " if arguments.offset else "") + text[arguments.offset : end]
        if end < len(text):
            yield f"[cut at {end} of {len(text)} characters; --offset {end} goes on, --limit 0 shows all]"
    if missing := [wanted for wanted, items in found.items() if not items]:
        raise _unknown(missing)


def around(store: Store, arguments: Namespace) -> Iterator[str]:
    if not (found := store.find(arguments.id.strip())):
        raise _unknown([arguments.id])
    item, selection = found[0], _selection(store, arguments)
    if item["time"]:
        shifted = "strftime('%Y-%m-%dT%H:%M:%S', ?, ?)"
        hours = [f"{sign}{arguments.hours:f} hours" for sign in "-+"]
        selection.require(f"time BETWEEN {shifted} AND {shifted}", item["time"], hours[0], item["time"], hours[1])
        scope = f"within {arguments.hours:g} hours"
    elif store.has_times():
        raise UsageError(f"{item['id']} has no time, so nothing is near it. Try sgm search.")
    else:
        scope = "in all"
    near, total = store.nearest(selection, item, arguments.limit), store.count(selection)
    for other in near:
        yield _line(store, other) + (" <- this one" if other["position"] == item["rowid"] else "")
    if len(near) < total:
        yield f"[cut: the nearest {len(near)} of {total} {scope}; --limit N shows more]"
    elif item["time"] and all(other["position"] == item["rowid"] for other in near):
        yield f"[nothing else {scope}; --hours N looks further]"


def timeline(store: Store, arguments: Namespace) -> Iterator[str]:
    selection = _selection(store, arguments)
    total = store.count(selection)
    if total <= arguments.limit or arguments.offset or not store.has_times():
        items = store.select(selection, False, arguments.limit, arguments.offset)
        yield from (_line(store, item, selection.terms) for item in items)
        yield from _notice(len(items), total, arguments.offset)
        return
    rows = store.days_and_places(selection)
    for period in ("day", "month", "year"):
        if len({row[0][: PERIOD_CHARS[period]] for row in rows}) <= arguments.limit:
            break
    places: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for day, place, number in rows:
        places[day[: PERIOD_CHARS[period]] or "undated"][place] += number
    for when, counts in places.items():
        named = [place for place, _ in counts.most_common() if place]
        more = ", …" if len(named) > PLACES_PER_PERIOD else ""
        yield f"{when} ({sum(counts.values())}) {', '.join(named[:PLACES_PER_PERIOD])}{more}".rstrip()
    yield f"[cut: {total} items, counted by {period}; narrow with --date, or raise --limit, to list them]"


def count(store: Store, arguments: Namespace) -> Iterator[str]:
    selection = _selection(store, arguments)
    groups = store.count_by(selection, arguments.by)
    shown = groups[arguments.offset : arguments.offset + arguments.limit]
    yield f"{store.count(selection)} items"
    yield from (f"{number} {name}" for name, number in shown)
    if groups:
        yield from _notice(len(shown), len(groups), arguments.offset)


COMMANDS = {command.__name__: command for command in (search, show, around, timeline, count)}


def _print(line: str) -> None:
    if sys.stdout.isatty():  # An email must not drive the terminal.
        line = re.sub("[\0-\x08\x0b-\x1f\x7f-\x9f]", " ", line)
    # Bytes, since a sandbox's locale may be plain ASCII.
    sys.stdout.buffer.write(line.encode(errors="replace") + b"\n")


def _selection(store: Store, arguments: Namespace) -> Selection:
    query, need_all = " ".join(getattr(arguments, "words", [])), getattr(arguments, "all", False)
    selection = Selection(query_terms(query, exact=need_all), need_all)
    if query.strip() and not selection.terms:  # Punctuation alone is in no index.
        selection.require("0")
    for start in filter(None, [arguments.start, arguments.date]):
        selection.require("time >= ?", start)
    for end in filter(None, [arguments.end, arguments.date]):
        selection.require("time < ?", end + "~")  # After every time that begins so.
    for kind, names in (("entity", arguments.entity), ("tag", arguments.tag)):
        for name in names:
            selection.require_name(kind, name)
    for name in filter(str.strip, ",".join(arguments.place).split(",")):
        selection.require_name("place", name)
    if modalities := [_modality(store, name) for names in arguments.modality for name in names.split(",")]:
        selection.require(f"modality IN ({', '.join('?' * len(modalities))})", *modalities)
    return selection


def _modality(store: Store, name: str) -> str:
    known = {fold(modality): modality for modality in store.modalities()}
    wanted = fold(name.strip())
    singular = wanted.removesuffix("s")
    for candidate in (wanted, singular, MODALITY_SYNONYMS.get(singular)):
        if candidate in known:
            return known[candidate]
    raise UsageError(f"no item has the modality '{name}'. There are: {', '.join(known.values())}.")


def _line(store: Store, item: sqlite3.Row, terms: list[str] | None = None) -> str:
    text = snippet(store.texts(item), terms) if terms else ""
    return listing_line(item["id"], item["time"], item["modality"], item["place"], text or item["headline"])


def _notice(shown: int, total: int, offset: int) -> Iterator[str]:
    if not total:
        yield "[no matches]"
    elif not shown:
        yield f"[there are only {total}; lower --offset]"
    elif offset + shown < total:
        yield f"[cut: {offset + 1}-{offset + shown} of {total}; --offset {offset + shown} goes on]"


def _unknown(ids: list[str]) -> UsageError:
    return UsageError(f"no item has the id {', '.join(ids)}. Find ids with sgm search.")
