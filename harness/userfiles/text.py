"""A file's text, whatever its compression and encoding."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from harness.console import warn
from harness.errors import InputError

MEGABYTE = 1 << 20
SIZE_LIMIT = 256 * MEGABYTE  # After decompression.

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_text(path: Path, *, limit: int = SIZE_LIMIT) -> str:
    """The file's text, decompressed and decoded, with every line ending as \\n."""
    text = _decode(_read_bytes(path, limit), path)
    if "\0" in text:  # Some exports pad their text with it.
        if re.search(r"[\x01-\x08\x0e-\x1a]", text[:4096]):
            raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
        text = text.replace("\0", "")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def open_unzipped(path: Path) -> Iterator[IO[bytes]]:
    """Gzip is known by its content."""
    with path.open("rb") as file:
        yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if file.peek(2).startswith(b"\x1f\x8b") else file


def wide_encoding(start: bytes) -> str | None:
    """UTF-16 or UTF-32, if a text's first bytes say so, with or without a byte order mark."""
    encoding = json.detect_encoding(start[:4])
    return None if encoding.startswith("utf-8") else encoding


def _read_bytes(path: Path, limit: int) -> bytes:
    too_large = InputError(f"{path} is larger than the limit of {limit / MEGABYTE:g} MB. Split it or trim it.")
    try:
        if path.stat().st_size > limit:
            raise too_large
        with open_unzipped(path) as file:
            data = file.read(limit + 1)  # A pipe has no size.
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
    encoding = wide_encoding(data)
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
