"""The one place that reads users' files, however their editor or spreadsheet saved them."""

import codecs
import csv
import gzip
import io
import json
import math
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import islice
from pathlib import Path
from typing import Any

from harness.console import warn
from harness.errors import InputError

MEGABYTE = 1 << 20
SIZE_LIMIT = 256 * MEGABYTE  # After decompression.
TITLE_ROWS = 50  # How far down a table's header may be.
DELIMITERS = ",;\t|"

Columns = Mapping[str, Sequence[str]]

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # Before UTF-16, whose mark it starts with.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BLANK = re.compile(r"(?:[\s\ufeff\x1a]+|(?://|#|```).*)*+")  # Between JSON values, comments and code fences too.
_JSON_START = re.compile(_BLANK.pattern + r"(?:\{|\[(?!\w))")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Record(dict[str, Any]):
    """One row or object, which remembers its place and its own spellings for messages."""

    def __init__(self, fields: Mapping[str, Any], where: str, spelt: Mapping[str, Sequence[str]]) -> None:
        super().__init__(fields)
        self.where = where
        self.spelt = spelt  # For each key, the file's keys that could mean it. The first was used.


def read_text(path: Path, *, limit: int = SIZE_LIMIT) -> str:
    """The file's text, decompressed and decoded, with every line ending as \\n."""
    text = _decode(_read_bytes(path, limit), path)
    if "\0" in text:  # Some exports pad their text with it.
        if re.search(r"[\x01-\x08\x0e-\x1a]", text[:4096]):
            raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
        text = text.replace("\0", "")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path, *, limit: int = SIZE_LIMIT) -> Any:
    """The one JSON value in the file."""
    values = list(islice(_json_values(read_text(path, limit=limit), path), 2))
    if not values:
        raise InputError(f"{path} is empty. It should hold JSON.")
    if len(values) > 1:
        raise InputError(f"{path}, line {values[1][0]}: a second JSON value starts here. Keep only one.")
    return values[0][1]


def read_records(
    path: Path,
    columns: Columns | None = None,
    *,
    required: Sequence[str] = (),
    under: Sequence[str] = (),
    ids: Set[str] = frozenset(),
    limit: int = SIZE_LIMIT,
) -> list[Record]:
    """The objects of a JSON or JSON Lines file, or the rows of a table, told apart by content.

    Keys come back in lower case with underscores. `columns` maps a key to its accepted spellings, best first.
    Every record has the `required` keys. In JSON the list may sit under one of the keys in `under`,
    and an object with any of `ids` for a key is read as a table from id to answer.
    """
    text = read_text(path, limit=limit)
    names = _Names(columns or {}, required)
    is_json = _JSON_START.match(text)
    found = _json_records(text, path, under, ids) if is_json else _table_records(text, path, names)
    records = [names.record(fields, where) for fields, where in found]
    if not records:
        raise InputError(f"{path} holds no records. Check that it is the right file and was saved whole.")
    return records


def is_null(value: Any) -> bool:
    """Null, or the NaN that pandas writes for it."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_text(value: Any) -> str:
    """A JSON value or cell as the text that its writer meant; null and NaN are empty."""
    if is_null(value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list) and not any(isinstance(part, list) for part in value):
        return ", ".join(map(as_text, value))
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return _SURROGATE.sub("\ufffd", text)  # Half a pair cannot be stored or sent.


def as_ids(value: Any) -> tuple[str, ...]:
    """Ids from a list, or from a cell that holds them delimited or as a printed list."""
    if isinstance(value, list):
        parts = [as_text(part).strip() for part in value]
    else:
        text = as_text(value).strip().strip("[]")
        delimiter = r"[,;|\n]" if re.search(r"[,;|\n'\"]", text) else r"\s"
        parts = [part.strip().strip("'\"") for part in re.split(delimiter, text)]
    return tuple(dict.fromkeys(filter(None, parts)))


def squash(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def _read_bytes(path: Path, limit: int) -> bytes:
    too_large = InputError(f"{path} is larger than the limit of {limit / MEGABYTE:g} MB. Split it or trim it.")
    try:
        if path.stat().st_size > limit:
            raise too_large
        with path.open("rb") as file:
            data = file.read(limit + 1)  # A pipe has no size.
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Name a file in it.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path and its rights.") from None
    if len(data) > limit:
        raise too_large
    if data.startswith(_WORKBOOKS):
        raise InputError(f"{path} is a workbook or a zip archive. Save it as CSV, or unpack it.")
    return data


def _decode(data: bytes, path: Path) -> str:
    encoding = next((name for mark, name in _BOMS if data.startswith(mark)), None)
    if encoding is None and data[:2].count(0) == 1:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        if encoding:
            raise InputError(f"{path} is damaged {encoding.upper()} text. Save it again as UTF-8.") from None
    return _decode_legacy(data, path)


def _decode_legacy(data: bytes, path: Path) -> str:
    text = data.decode("utf-8", "surrogateescape")
    # Western text has accents here and there. Whole words of high bytes are another script's code page.
    if b"\0" not in data and re.search("[\udc80-\udcff]{4}", text):
        from charset_normalizer import from_bytes

        if guess := from_bytes(data).best():
            warn(f"{path} is not UTF-8 and was read as {guess.encoding}. If that is wrong, save it as UTF-8.")
            return str(guess)
    # Byte by byte, so that a UTF-8 file with one pasted Windows line keeps the rest of its text.
    return text.translate({0xDC00 + n: bytes([n]).decode("cp1252", "replace") for n in range(128, 256)})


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


def _json_records(
    text: str, path: Path, under: Sequence[str], ids: Set[str]
) -> Iterator[tuple[Mapping[str, Any], str]]:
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


class _Object(dict[str, Any]):
    """A JSON object that remembers a key given twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, dict) for entry in value)


class _Names:
    """Turns a file's spellings of its keys into ours."""

    def __init__(self, columns: Columns, required: Sequence[str]) -> None:
        self.required = required
        self.spellings = {name: (name,) for name in required} | dict(columns)
        self._renamings: dict[tuple[str, ...], dict[str, list[str]]] = {}

    def renaming(self, keys: Iterable[str]) -> dict[str, list[str]]:
        """Our name -> the file's, best first."""
        keys = tuple(keys)
        if keys not in self._renamings:
            squashed = {squash(key): key for key in keys}
            renaming = {"_".join(re.split(r"[\s-]+", key.strip().lower())): [key] for key in keys}
            for name, spellings in self.spellings.items():
                if given := [squashed[spelling] for spelling in map(squash, spellings) if spelling in squashed]:
                    renaming[name] = given
            self._renamings[keys] = renaming
        return self._renamings[keys]

    def missing(self, keys: Iterable[str]) -> list[str]:
        renaming = self.renaming(keys)
        return [name for name in self.required if name not in renaming]

    def describe(self, names: Sequence[str]) -> str:
        return " and ".join(f"'{name}'" for name in names).replace(" and ", ", ", max(len(names) - 2, 0))

    def record(self, fields: Mapping[str, Any], where: str) -> Record:
        if missing := self.missing(fields):
            found = as_text(list(fields)) or "nothing"
            raise InputError(
                f"{where}: there is no {self.describe(missing)}, only {found:.200}. "
                f"Each record needs {self.describe(self.required)}."
            )
        spelt = self.renaming(fields)
        return Record({name: fields[keys[0]] for name, keys in spelt.items()}, where, spelt)


def _table_records(text: str, path: Path, names: _Names) -> Iterator[tuple[Mapping[str, Any], str]]:
    if not text.strip():
        return
    lines = io.StringIO(text).readlines()
    first, delimiter = _find_header(lines, path, names)
    rows = _rows(lines, first, delimiter, path)
    header = [cell.strip() for cell in next(rows)[0]]
    _refuse_repeated_columns(header, names, f"{path}, line {first + 1}")
    for cells, where in rows:
        cells = [cell.strip() for cell in cells]
        if not any(cells) or cells in (header, ["```"]):
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{where}: {len(cells)} cells under a header of {len(header)}. "
                f"Put double quotes round any value that holds {delimiter!r}."
            )
        yield dict.fromkeys(header) | dict(zip(header, cells, strict=False)), where


def _find_header(lines: Sequence[str], path: Path, names: _Names) -> tuple[int, str]:
    """The header's line and the delimiter, past any `sep=` line, title or comment."""
    for number, line in enumerate(lines[:TITLE_ROWS]):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            cells = [cell for cell in line[:10_000].split(delimiter) if squash(cell)]
            if len(cells) > 1 and not names.missing(cells):
                return number, delimiter
    raise InputError(
        f"{path} is neither JSON nor a table with the columns {names.describe(names.required) or 'named'}: "
        f"it starts with {next(filter(str.strip, lines)).strip()[:80]!r}. Add a header row that names them."
    )


def _rows(lines: Sequence[str], first: int, delimiter: str, path: Path) -> Iterator[tuple[list[str], str]]:
    csv.field_size_limit(max(csv.field_size_limit(), SIZE_LIMIT))
    # Strict, or an unclosed quote would swallow every later row in silence.
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        where = f"{path}, line {first + reader.line_num + 1}"
        try:
            yield next(reader), where
        except StopIteration:
            return
        except csv.Error as error:
            raise InputError(
                f'{where}: a quoted value does not end properly ({error}). Close it, and write a quote inside it as "".'
            ) from None


def _refuse_repeated_columns(header: Sequence[str], names: _Names, where: str) -> None:
    squashed = list(map(squash, header))
    renaming = names.renaming(header)
    for name in names.spellings:
        if name in renaming and squashed.count(squash(renaming[name][0])) > 1:
            raise InputError(f"{where}: two columns are called '{renaming[name][0]}'. Rename or remove one.")
