"""JSON and JSON Lines, with the comments and code fences that people leave in them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import islice
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.userfiles.text import SIZE_LIMIT, read_text
from harness.userfiles.values import squash

_BLANK = re.compile(r"(?:[\s\ufeff\x1a]+|(?://|#|```).*)*+")  # Between JSON values, comments and code fences too.
_JSON_START = re.compile(_BLANK.pattern + r"(?:\{|\[(?!\w))")


def read_json(path: Path, *, limit: int = SIZE_LIMIT) -> Any:
    """The one JSON value in the file."""
    values = list(islice(_json_values(read_text(path, limit=limit), path), 2))
    if not values:
        raise InputError(f"{path} is empty. It should hold JSON.")
    if len(values) > 1:
        raise InputError(f"{path}, line {values[1][0]}: a second JSON value starts here. Keep only one.")
    return values[0][1]


def is_json(text: str) -> bool:
    return bool(_JSON_START.match(text))


def json_records(text: str, path: Path, under: Sequence[str], ids: Set[str]) -> Iterator[tuple[Mapping[str, Any], str]]:
    wrappers = set(map(squash, under))
    for line, value in _json_values(text, path, _Object if ids else None):
        if isinstance(value, dict):
            lists = (inner for key, inner in value.items() if squash(key) in wrappers and _holds_objects(inner))
            value = next(lists, value)
        if isinstance(value, list):
            places = [(entry, f"{path}, entry {number}") for number, entry in enumerate(value, 1)]
        elif isinstance(value, _Object) and not ids.isdisjoint(value):
            places = [
                ({"id": id_} | (entry if isinstance(entry, dict) else {"answer": entry}), f"{path}, key {id_!r}")
                for id_, entry in value.pairs
            ]
        else:
            places = [(value, f"{path}, line {line}")]
        for entry, where in places:
            if not isinstance(entry, dict):
                raise InputError(f'{where}: expected an object, such as {{"id": ...}}, not {entry!r:.40}.')
            yield entry, where


def _skip_blanks(text: str, position: int) -> int:
    match = _BLANK.match(text, position)
    return match.end() if match else position


def _json_values(text: str, path: Path, objects: type[dict[str, Any]] | None = None) -> Iterator[tuple[int, Any]]:
    """Each value in turn, with the line where it starts."""
    decoder = json.JSONDecoder(object_pairs_hook=objects)
    line, counted, end = 1, 0, 0
    while (start := _skip_blanks(text, end)) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
                "Look there for a stray comma, a comment, a missing double quote or a cut-off line."
            ) from None
        except (RecursionError, ValueError):
            raise InputError(
                f"{path}, line {line}: a value is nested too deeply or has too many digits. Quote it."
            ) from None
        yield line, value


class _Object(dict[str, Any]):
    """A JSON object that remembers a key given twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, dict) for entry in value)
