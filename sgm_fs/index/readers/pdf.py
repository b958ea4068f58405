"""Read a PDF's text, with OCR for scanned pages and pasted pictures."""

import re
from typing import Any

import pymupdf
from PIL import Image

from sgm_fs.index.errors import UnusableError
from sgm_fs.index.facts import Reading
from sgm_fs.index.readers.common import SMALLEST_PICTURE, Box, Context, in_rows
from sgm_fs.index.times import stamp_clues

MAX_PAGES = 2000
SCAN_PIXELS = 2000  # Along a page's longer side, whatever size it claims.
STAMP_LENGTH = 200  # A scanner app may put this much real text on a scanned page.
SMALLEST_SHARE = 1 / 100  # Of its page. Smaller pictures are logos and icons.


def read_pdf(data: bytes, context: Context) -> Reading:
    with pymupdf.open(stream=data, filetype="pdf") as document:
        if document.needs_pass:
            raise UnusableError("encrypted PDF: it needs a password")
        if not document.is_pdf or not document.page_count:
            raise UnusableError("corrupt PDF: no page can be read")
        if document.page_count > MAX_PAGES:
            raise UnusableError(f"too large: the size limit for a PDF is {MAX_PAGES:,} pages")
        seen: set[bytes] = set()
        text = "\n\n".join(_with_comments(page, _page_text(page, context, seen)) for page in document)
        metadata = document.metadata or {}
        repaired = document.is_repaired
    if not text.strip():
        if repaired:
            raise UnusableError("corrupt PDF: no text can be read")
        raise UnusableError("no text in it" if context.recognise else "no text layer, and OCR is off")
    clues = stamp_clues(metadata.get("creationDate"), "PDF header")
    return Reading("document", clues, title=metadata.get("title") or "", text=text, tags=["pdf"])


def _with_comments(page: Any, text: str) -> str:
    """Add what readers wrote on it. A text box is drawn on the page, and so is in its text already."""
    comments = (annotation.info["content"].strip() for annotation in page.annots())
    drawn = _squeezed(text)
    return "\n".join([text, *(f"[Comment: {comment}]" for comment in comments if _squeezed(comment) not in drawn)])


def _page_text(page: Any, context: Context, seen: set[bytes]) -> str:
    blocks = page.get_text("dict", flags=pymupdf.TEXT_MEDIABOX_CLIP)["blocks"]
    lines = [line for block in blocks for line in block.get("lines", ())]
    boxes = [
        Box(line["bbox"][0], line["bbox"][1], line["bbox"][3], "".join(span["text"] for span in line["spans"]))
        for line in lines
    ]
    level = 2 * sum(line["dir"][0] > 0.9 for line in lines) > len(lines)
    written = [box for box in boxes if box.text.strip()]
    text = in_rows(written) if level else "\n".join(box.text for box in boxes)
    if not context.recognise:
        return text
    if _is_scan(page, text):
        found = context.recognise(_rendered(page, page.rect))
        return "\n".join((found, *(line for line in text.splitlines() if line not in found)))
    area = _pasted_area(page, boxes, seen)
    found = "" if area.is_empty else context.recognise(_rendered(page, area))
    typed = _squeezed(text)
    return "\n".join((text, *(line for line in found.splitlines() if _squeezed(line) not in typed)))


def _rendered(page: Any, area: Any) -> Image.Image:
    scale = min(SCAN_PIXELS / max(area.width, area.height), 3 * SCAN_PIXELS / max(page.rect.width, page.rect.height))
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(scale, scale), clip=area)
    return Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples)


def _pasted_area(page: Any, lines: list[Box], seen: set[bytes]) -> Any:
    """Around the pictures that are not on an earlier page, and that have no layer of text already."""
    area = pymupdf.Rect()
    for image in page.get_image_info(hashes=True):
        box = pymupdf.Rect(image["bbox"])
        covering = sum(len(line.text) for line in lines if box.contains((line.left + 1, (line.top + line.bottom) / 2)))
        large = max(image["width"], image["height"]) >= SMALLEST_PICTURE and abs(box) >= SMALLEST_SHARE * abs(page.rect)
        if large and covering <= STAMP_LENGTH and image["digest"] not in seen:
            seen.add(image["digest"])
            area |= box * page.rotation_matrix
    return area & page.rect


def _squeezed(text: str) -> str:
    return re.sub(r"\W", "", text).casefold()


def _is_scan(page: Any, text: str) -> bool:
    if len(text) > STAMP_LENGTH:
        return False
    covered = sum(abs(pymupdf.Rect(image["bbox"])) for image in page.get_image_info())
    return not text.strip() or bool(covered > abs(page.rect) / 5)
