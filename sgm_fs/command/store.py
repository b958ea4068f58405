"""Queries on a view's index."""

# ruff: noqa: PTH118, PTH100, PTH113, PTH123
from __future__ import annotations

import os
import sqlite3

from .schema import DATABASE, FORMAT
from .words import name_key

PERIOD_CHARS = {"year": 4, "month": 7, "day": 10}
FIELD_WEIGHT = 1.5  # A word among the tags, entities or place says more than one in running text.


class UsageError(Exception):
    """The message names the cause and the fix."""


class Selection:
    """The items that a command is about, as SQL that grows with each filter."""

    def __init__(self, terms: list[str], need_all: bool) -> None:
        self.terms = terms
        self.tables = "items"
        self.conditions = ["1"]
        self.values: list[object] = []
        if terms:
            # A term holds only letters, digits and spaces, so no query can be read as FTS5 syntax.
            match = (" AND " if need_all else " OR ").join(f'"{term}"' for term in terms)
            self.tables = "words CROSS JOIN items ON items.rowid = words.rowid"
            self.require("words MATCH ?", match)

    def require(self, condition: str, *values: object) -> None:
        self.conditions.append(condition)
        self.values += values

    def require_name(self, kind: str, name: str) -> None:
        names = "SELECT rowid FROM names WHERE kind = ? AND instr(key, ?)"
        # The plus keeps SQLite from running the full-text match once for each item.
        self.require(f"+items.rowid IN (SELECT item FROM filed WHERE name IN ({names}))", kind, name_key(name))

    @property
    def sql(self) -> str:
        return f"FROM {self.tables} WHERE {' AND '.join(self.conditions)}"


def is_view(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, DATABASE))


class Store:
    def __init__(self, view: str) -> None:
        if not is_view(view):
            raise UsageError(f"{view} is not an sgm-fs view. Name one with --memory.")
        self._view = view
        path = os.fsencode(os.path.abspath(os.path.join(view, DATABASE)))
        escaped = "".join(chr(byte) if byte == ord("/") else f"%{byte:02x}" for byte in path)
        # Immutable: the view is mounted read-only, where SQLite could not take a lock.
        self._database = sqlite3.connect(f"file://{escaped}?immutable=1&mode=ro", uri=True)
        self._database.row_factory = sqlite3.Row
        if (found := self._rows("PRAGMA user_version")[0][0]) != FORMAT:
            raise UsageError(f"{view} has index format {found}, not {FORMAT}. Run its own bin/sgm.")

    def close(self) -> None:
        self._database.close()

    def count(self, selection: Selection) -> int:
        return int(self._rows(f"SELECT count(*) {selection.sql}", *selection.values)[0][0])

    def select(self, selection: Selection, ranked: bool, limit: int, offset: int) -> list[sqlite3.Row]:
        order = f"bm25(words, {FIELD_WEIGHT}, 1)" if ranked else "time IS NULL, time"
        query = f"SELECT items.rowid {selection.sql} ORDER BY {order}, items.rowid LIMIT ? OFFSET ?"
        chosen = self._rows(query, *selection.values, limit, offset)
        return [self._rows("SELECT rowid, * FROM items WHERE rowid = ?", row[0])[0] for row in chosen]

    def find(self, wanted: str) -> list[sqlite3.Row]:
        """By id, which a photo and a video can share; failing that, by the path or name of its file."""
        name = wanted.rstrip(",").rpartition("/")[2]
        for candidate in (wanted, name, name.rpartition(".")[0]):
            if rows := self._rows("SELECT rowid, * FROM items WHERE id = ? COLLATE NOCASE", candidate):
                return [row for row in rows if row["id"] == candidate] or rows
        return self._rows("SELECT rowid, * FROM items WHERE file = ?", name)

    def text(self, item: sqlite3.Row) -> str:
        with open(os.path.join(self._view, "items", item["file"]), encoding="utf-8", newline="") as file:
            return file.read()

    def texts(self, item: sqlite3.Row) -> list[str]:
        """Its free text alone, without the labels."""
        whole, spans = self.text(item), (span.split(":") for span in item["spans"].split())
        return [whole[int(start) : int(end)] for start, end in spans]

    def modalities(self) -> list[str]:
        return [row[0] for row in self._rows("SELECT name FROM names WHERE kind = 'modality'")]

    def has_times(self) -> bool:
        return bool(self._rows("SELECT 1 FROM items WHERE time > '' LIMIT 1"))

    def nearest(self, selection: Selection, item: sqlite3.Row, limit: int) -> list[sqlite3.Row]:
        """In order. Modalities take turns, so that a burst of photos cannot crowd out the one email."""
        if item["time"]:
            distance, origin = "abs(julianday(time) - julianday(?))", item["time"]
        else:
            distance, origin = "abs(rowid - ?)", item["rowid"]
        query = f"""
            WITH near AS (SELECT rowid AS position, *, {distance} AS distance {selection.sql}),
            turns AS (
                SELECT *, row_number() OVER (PARTITION BY modality ORDER BY distance, position) AS turn
                FROM near
            )
            SELECT * FROM (SELECT * FROM turns ORDER BY position != ?, turn, distance LIMIT ?)
            ORDER BY time, position"""
        return self._rows(query, origin, *selection.values, item["rowid"], limit)

    def count_by(self, selection: Selection, kind: str) -> list[sqlite3.Row]:
        """(name, count): periods in order, names commonest first."""
        if kind in PERIOD_CHARS:
            period = f"coalesce(substr(time, 1, {PERIOD_CHARS[kind]}), 'undated')"
            return self._rows(f"SELECT {period}, count(*) {selection.sql} GROUP BY 1 ORDER BY 1", *selection.values)
        query = f"""
            SELECT names.name, count(*) FROM names CROSS JOIN filed ON filed.name = names.rowid
            WHERE kind = ? AND +item IN (SELECT items.rowid {selection.sql})
            GROUP BY names.rowid ORDER BY 2 DESC, 1"""
        return self._rows(query, kind, *selection.values)

    def days_and_places(self, selection: Selection) -> list[sqlite3.Row]:
        """(day, place, count), in order."""
        query = f"SELECT coalesce(substr(time, 1, 10), ''), place, count(*) {selection.sql}"
        return self._rows(f"{query} GROUP BY 1, 2 ORDER BY 1, 2", *selection.values)

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        return self._database.execute(query, values).fetchall()
