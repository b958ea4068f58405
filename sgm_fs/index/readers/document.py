"""Read a PDF, an HTML page or a text file."""

import json
import re

from sgm_fs.index.errors import UnusableError
from sgm_fs.index.facts import Reading
from sgm_fs.index.readers.common import Context, Kind
from sgm_fs.index.readers.takeout import is_takeout_metadata
from sgm_fs.index.readers.text import decode, html_text
from sgm_fs.index.times import name_clues, printed_clues


def read_document(kind: Kind, data: bytes, name: str, context: Context) -> Reading:
    if kind == "PDF":
        from sgm_fs.index.readers.pdf import read_pdf

        reading = read_pdf(data, context)
    else:
        text = html_text(data) if kind == "HTML" else plain_text(data)
        if not text.strip():
            raise UnusableError("empty: no text in it")
        if name.lower().endswith(".json"):
            _refuse_metadata(text)
        reading = Reading("document", text=text, tags=["text"])
    # A PDF's own time is when the file was made, which may be years after the invoice in it.
    reading.clues = [*name_clues(name), *printed_clues(reading.text), *reading.clues]
    reading.title = f"{name}: {reading.title}" if reading.title.strip() else name
    return reading


def plain_text(data: bytes, charset: str | None = None) -> str:
    text = decode(data, charset)
    sample = text[:8192]
    if 20 * len(re.findall("[\x00-\x08\x0e-\x1a\x1c-\x1f]", sample)) > len(sample):
        raise UnusableError("corrupt text: it holds binary data")
    return text


def _refuse_metadata(text: str) -> None:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise UnusableError(f"corrupt JSON: {error}") from error
    if is_takeout_metadata(value):
        raise UnusableError("a Google Takeout sidecar: metadata, not an item of its own")
