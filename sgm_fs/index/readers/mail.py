"""Read one message. The text of its attachments becomes part of its own."""

import binascii
import email
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from mimetypes import guess_extension

from sgm_fs.index.errors import UnusableError
from sgm_fs.index.facts import Reading
from sgm_fs.index.readers.common import Context, decoding, kind_of
from sgm_fs.index.readers.document import plain_text
from sgm_fs.index.readers.headers import correspondents, file_name, header, time_clues, with_sound_headers
from sgm_fs.index.readers.text import decode, html_text
from sgm_fs.index.times import name_clues

MAX_DEPTH = 30
SMALLEST_PICTURE = 64  # Pixels along the shorter side; below it are icons and trackers.
_SHOWN_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_MAIL_HEADERS = (*_SHOWN_HEADERS, "Received", "Message-ID", "Content-Type", "MIME-Version")


def read_mail(data: bytes, name: str, context: Context) -> Reading:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # Saved again by a Windows editor.
        data = decode(data).encode()
    message = email.message_from_bytes(with_sound_headers(data))
    if not any(field in message for field in _MAIL_HEADERS):
        raise UnusableError("corrupt mail: it has no mail headers")
    tags = ["email", *header(message, "x-gmail-labels").split(",")]
    if any(file_name(part) for part in message.walk()):
        tags.append("attachment")
    return Reading(
        "email",
        [*time_clues(message), *name_clues(name)],
        title=header(message, "subject"),
        text="\n\n".join(_message_texts(message, context, 0)),
        entities=[(person, "correspondent") for person in correspondents(message)],
        tags=tags,
    )


def _message_texts(message: Message, context: Context, depth: int) -> Iterator[str]:
    yield "\n".join(f"{name}: {value}" for name in _SHOWN_HEADERS if (value := header(message, name.lower())))
    yield from _part_texts(message, context, depth)


def _part_texts(part: Message, context: Context, depth: int) -> Iterator[str]:
    content_type = part.get_content_type()
    children = [child for child in part.get_payload() if isinstance(child, Message)] if part.is_multipart() else []
    if depth > MAX_DEPTH:
        yield "[Not read: nested too deeply]"
    elif content_type == "multipart/encrypted" or content_type.endswith("pkcs7-mime"):
        yield "[Not read: encrypted, or sealed with S/MIME]"
    elif content_type == "multipart/alternative" and children:
        yield from _fullest(["\n\n".join(_part_texts(child, context, depth + 1)) for child in children])
    elif content_type.startswith("message/") and children:
        yield f"[Attached message: {name}]" if (name := file_name(part)) else "[Attached message]"
        for child in children:
            yield from _message_texts(_unwrapped(part, child), context, depth + 1)
    elif children:
        for child in children:
            yield from _part_texts(child, context, depth + 1)
    else:
        yield from _leaf_texts(part, context, depth)


def _fullest(versions: list[str]) -> Iterator[str]:
    """The first version, and any other that says more: the plain one is often a stub."""
    seen: set[str] = set()
    for version in versions:
        if (words := set(re.findall(r"\w+", version.lower()))) - seen or not seen:
            yield version
        seen |= words


def _unwrapped(part: Message, child: Message) -> Message:
    """The parser does not expect an attached message to be in base64."""
    if header(part, "content-transfer-encoding").lower() == "base64" and not child.keys():
        with suppress(ValueError):
            return email.message_from_bytes(binascii.a2b_base64(f"{child.get_payload()}=="))
    return child


def _leaf_texts(part: Message, context: Context, depth: int) -> Iterator[str]:
    name, family = file_name(part), part.get_content_maintype()
    if encoding := header(part, "content-transfer-encoding"):  # The parser takes no stray space or quote.
        part.replace_header("content-transfer-encoding", encoding.strip("\"'; "))
    data = part.get_payload(decode=True)
    if name or family not in ("text", "multipart"):
        yield f"[Attachment: {name or part.get_content_type()}]"
    if not isinstance(data, bytes) or not data.strip():
        return
    kind = kind_of(name or f"part{guess_extension(part.get_content_type()) or '.bin'}", data[:8192])
    if kind is None and family in ("text", "multipart"):  # A multipart with no boundary is still readable.
        kind = "text"
    if kind == "text" and part.get_content_subtype() == "html":
        kind = "HTML"
    try:
        with decoding(kind or "mail"):
            if kind == "text":
                yield plain_text(data, part.get_content_charset())
            elif kind == "HTML":
                yield html_text(data, part.get_content_charset())
            elif kind == "mail":
                yield from _message_texts(email.message_from_bytes(with_sound_headers(data)), context, depth + 1)
            elif kind == "PDF":
                from sgm_fs.index.readers.pdf import read_pdf

                yield read_pdf(data, context).text
            elif kind == "image":
                yield _picture_text(data, context)
    except UnusableError as reason:
        yield f"[Not read: {reason}]"


def _picture_text(data: bytes, context: Context) -> str:
    if not context.recognise:
        return ""
    from sgm_fs.index.readers.photo import LONGEST_SIDE
    from sgm_fs.index.readers.pictures import open_picture, upright

    picture = open_picture(data)
    return context.recognise(upright(picture, LONGEST_SIDE)) if min(picture.size) >= SMALLEST_PICTURE else ""
