"""The indexed view: a file per item, listings by date, place, entity, tag and modality, and `sgm`."""

import hashlib
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from sgm_fs.command.schema import DATABASE, FINISH, SCHEMA, listing_line
from sgm_fs.command.words import fold, indexable, name_key
from sgm_fs.files import make_public_folder, write_public
from sgm_fs.record import Record

HEADLINE_CHARS = 100
MAX_NAME_BYTES = 120
MAX_LISTINGS = 3000  # In one folder. Captioners coin tens of thousands of tags that they use once.
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905

INDEXED_GUIDE = """\
memory/ is an indexed store with one small record per item. Search it with the `sgm` command:
  sgm search WORDS    best matches first; not every word is needed
  sgm show ID...      whole records
  sgm around ID       what came just before and after an item
  sgm timeline        items in order, or a summary when there are many
  sgm count --by month|place|entity|tag|modality
Narrow any but show with --date, --from, --to (2019, 2019-04 or 2019-04-30), --place, --entity, --tag or \
--modality. The records are also plain files in memory/items/. memory/README.md says more."""

README = """\
# Memory

{summary}

    sgm search WORDS      ranked matches with snippets; --all needs every word, --ids prints only ids
    sgm show ID...        whole records
    sgm around ID         what happened near that item, in any modality (--hours 24)
    sgm timeline [WORDS]  items in order; a summary by day, month or year when there are many
    sgm count [WORDS]     --by year, month, day, place, entity, tag or modality

Filters: --date, --from, --to (2019, 2019-04 or 2019-04-30; inclusive), --place, --entity, --tag, --modality.
A filter drops items that lack its field: emails seldom have a place, so use `around` or dates to reach them.
Output says when it was cut; --limit N and --offset N give more. If `sgm` is not on PATH, run bin/sgm.

    items/ID.txt                  one record per item; grep here
    by-date/YYYY/YYYY-MM-DD.txt   listings, one item a line: id, local time, modality, place | headline
    by-place/  by-entity/  by-tag/  by-modality/   a listing per name; among thousands, the rarest share ~rare.txt
"""

LAUNCHER = """\
#!/usr/bin/env python3
import os
import sys

view = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
sys.dont_write_bytecode = True
sys.path[0] = os.path.join(view, ".sgm")

from command.cli import main

sys.exit(main(sys.argv[1:], lambda path: path or view))
"""


def write_indexed_view(records: Iterable[Record], folder: Path) -> None:
    """Fill an empty folder. Records are read once, and without times their order stands for time."""
    for name in ("", "items", "bin", ".sgm", ".sgm/command"):
        make_public_folder(folder / name)
    with closing(sqlite3.connect(folder / DATABASE)) as database:
        database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {SCHEMA}")
        builder = _Builder(folder, database)
        for record in records:
            builder.add(record)
        builder.finish()
    (folder / DATABASE).chmod(0o644)
    for module in (Path(__file__).parent / "command").glob("*.py"):
        write_public(folder / ".sgm/command" / module.name, module.read_text(encoding="utf-8"))
    write_public(folder / "bin/sgm", LAUNCHER, 0o755)


class _FileNames:
    """Safe names within one folder, distinct even on a disk that ignores case and Unicode form."""

    def __init__(self) -> None:
        self._taken: dict[str, int] = defaultdict(int)

    def claim(self, wanted: str) -> str:
        name = re.sub(r"[^\w().+-]+", "-", wanted).strip("-.") or "unnamed"
        if len(encoded := name.encode()) > MAX_NAME_BYTES:
            start = encoded[: MAX_NAME_BYTES - 9].decode(errors="ignore")
            name = f"{start}-{hashlib.sha256(encoded).hexdigest()[:8]}"
        key = fold(name)
        self._taken[key] += 1
        return f"{name}.txt" if self._taken[key] == 1 else f"{name}~{self._taken[key]}.txt"


class _Builder:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self._folder = folder
        self._database = database
        self._file_names = _FileNames()
        self._lines: list[str] = []
        self._times: list[str] = []
        self._filed: dict[str, dict[str, list[int]]] = {  # Items by kind, then by name as spelt.
            kind: defaultdict(list) for kind in ("place", "entity", "tag", "modality")
        }

    def add(self, record: Record) -> None:
        number = len(self._lines)
        file = self._file_names.claim(record.id)
        header, body = f"id: {record.id}\n{record.header()}", record.body()
        write_public(self._folder / "items" / file, header + body)

        place = record.places[0] if record.places else ""
        labels = (record.id, record.modality, place, _headline(record))
        item_id, modality, place, headline = (text.encode(errors="replace").decode() for text in labels)
        self._database.execute(
            "INSERT INTO items (rowid, id, file, time, modality, place, headline, spans) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (number, item_id, file, record.time, modality, place, headline, _spans(record, len(header))),
        )
        self._database.execute(
            "INSERT INTO words (rowid, fields, texts) VALUES (?, ?, ?)",
            (number, indexable(_searchable_fields(record)), indexable("\n".join(record.texts.values()))),
        )
        self._lines.append(listing_line(item_id, record.time, modality, place, headline) + "\n")
        self._times.append(record.time or "")
        filing = (record.places, record.entities, record.tags, (record.modality,))
        for by_name, names in zip(self._filed.values(), filing, strict=True):
            for name in names:
                by_name[name].append(number)

    def finish(self) -> None:
        for kind, by_name in self._filed.items():
            self._file_by_name(kind, by_name)
        self._file_by_date()
        self._database.executescript(FINISH)
        write_public(self._folder / "README.md", README.format(summary=self._summary()))

    def _file_by_name(self, kind: str, by_name: dict[str, list[int]]) -> None:
        folder, file_names = make_public_folder(self._folder / f"by-{kind}"), _FileNames()
        spellings = defaultdict(list)
        for name in by_name:
            spellings[name_key(name)].append(name)
        listings = []
        for key, names in spellings.items():
            items = sorted({item for name in names for item in by_name[name]})
            commonest = max(names, key=lambda name: len(by_name[name])).encode(errors="replace").decode()
            row = self._database.execute("INSERT INTO names VALUES (?, ?, ?)", (kind, commonest, key)).lastrowid
            self._database.executemany("INSERT INTO filed VALUES (?, ?)", ((row, item) for item in items))
            listings.append((fold(commonest), items))
        listings.sort(key=lambda listing: -len(listing[1]))
        for name, items in listings[:MAX_LISTINGS]:
            self._write_listing(folder / file_names.claim(name), items)
        if rare := listings[MAX_LISTINGS:]:
            lines = (f"{name}: {self._lines[item]}" for name, items in rare for item in items)
            write_public(folder / "~rare.txt", "".join(lines))

    def _file_by_date(self) -> None:
        folder = make_public_folder(self._folder / "by-date")
        by_day = defaultdict(list)
        for item, time in enumerate(self._times):
            by_day[time[:10]].append(item)
        for day, items in by_day.items():
            path = make_public_folder(folder / day[:4]) / f"{day}.txt" if day else folder / "undated.txt"
            self._write_listing(path, items)

    def _write_listing(self, path: Path, items: list[int]) -> None:
        write_public(path, "".join(self._lines[item] for item in sorted(items, key=self._times.__getitem__)))

    def _summary(self) -> str:
        counts = list(self._filed["modality"].items())[:8]
        summary = f"{len(self._lines)} items: " + ", ".join(f"{len(items)} {name}" for name, items in counts)
        times = list(filter(None, self._times))
        return f"{summary}; from {min(times)[:10]} to {max(times)[:10]}." if times else summary.rstrip(": ") + "."


def _spans(record: Record, position: int) -> str:
    spans = []
    for label, text in record.texts.items():
        if text:
            start = position + len(f"{label}: ")
            spans.append(f"{start}:{start + len(text)}")
            position = start + len(text) + 1
    return " ".join(spans)


def _headline(record: Record) -> str:
    text = " ".join(next(filter(None, record.texts.values()), "")[: 4 * HEADLINE_CHARS].split())
    return text if len(text) <= HEADLINE_CHARS else text[:HEADLINE_CHARS].rsplit(" ", 1)[0] + " …"


def _searchable_fields(record: Record) -> str:
    date = f"{record.time[:10]} {MONTHS[int(record.time[5:7]) - 1]}" if record.time else ""
    details = (value for key, value in record.details.items() if key not in ("time_source", "coordinates"))
    return "\n".join([record.id, date, record.location, *record.entities, *record.tags, *details])
