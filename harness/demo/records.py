"""Items as ATM-Bench's records: as long as the real ones, and with their faults."""

import json
import random
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from harness.demo.diary import Mail, Shot
from harness.demo.world import choices

VIDEO_SECONDS = 2

# What a wordy captioner says about any picture. None of it bears on a question.
REMARKS = (
    "The {part} of the frame is {quality}, with {tone} tones that draw the eye towards the {other}.",
    "Light falls from the {part}, leaving {texture} shadows and a {mood} feeling across the scene.",
    "In the {part} there are {texture} surfaces whose {tone} shades contrast with the {other}.",
    "The composition is {quality}, and the angle suggests a {mood} moment recorded by hand.",
    "Small details near the {part} look {texture}, while the {other} stays {quality} and out of the way.",
    "Overall the mood is {mood}, helped by a {tone} palette and a {quality} arrangement of shapes.",
    "Focus is held on the {part}, so that the {other} fades into {texture}, {tone} patches.",
    "The picture was probably taken as a personal reminder, given its {quality} and {mood} style.",
)
PARTS = choices("foreground, background, centre, left edge, right edge, upper half, lower half, far corner")
SLOTS = {
    "part": PARTS,
    "other": PARTS,
    "quality": choices("balanced, uncluttered, busy, symmetrical, informal, tightly cropped, spacious, tilted"),
    "tone": choices("warm, cool, muted, vivid, pale, earthy, neutral, deep, faded"),
    "texture": choices("soft, grainy, smooth, rough, glossy, blurred, crisp, mottled"),
    "mood": choices("calm, lively, casual, quiet, cheerful, ordinary, relaxed, candid"),
}
STOCK_TAGS = choices("daily life, snapshot, close-up, wide shot, handheld, colourful, candid, detail, texture")
NO_TEXT = ("", "There is no text visible in the image.", "No text detected.", "```\n\n```")
STRAY_TEXT = choices("EXIT, OPEN DAILY, Please keep left, No parking, Mind the step, 欢迎光临, 小心地滑 Wet floor")
FOOTERS = (
    "This message was sent to the address that is held for you, and you may change that at any time.",
    "If anything here looks wrong, please get in touch and quote the subject of this message.",
    "Please keep this message for your records, as a second copy may not be sent.",
    "The contents are meant for the named reader only; if that is not you, kindly delete them.",
    "Replies are read on working days, and most are answered before the end of the week.",
    "No attachment came with this message, and no further action is needed unless stated above.",
    "Think of the environment before you print this message or any part of it.",
)


def utc_time(shot: Shot) -> datetime:
    return shot.when.replace(tzinfo=ZoneInfo(shot.city.zone)).astimezone(UTC)


def media_path(shot: Shot) -> str:
    return f"data/raw_memory/video/{shot.id}.mp4" if shot.video else f"data/raw_memory/image/{shot.id}.jpg"


def mail_record(mail: Mail, rng: random.Random) -> dict[str, Any]:
    return {
        "id": mail.id,
        "timestamp": str(mail.when),
        "short_summary": mail.summary,
        "detail": f"{mail.body}\n\n{' '.join(rng.sample(FOOTERS, rng.randint(5, 7)))}",
    }


def shot_record(shot: Shot, rng: random.Random) -> dict[str, Any]:
    place = f"{shot.city.name}, {shot.city.country}" if shot.position else ""
    remarks = [_remark(rng) for _ in range(rng.randint(18, 32) if shot.video else rng.randint(22, 40))]
    record: dict[str, Any] = {
        "video_path" if shot.video else "image_path": media_path(shot),
        "timestamp": str(utc_time(shot) if shot.video else shot.when),
        "location": list(shot.position or ()),
        "location_name": place,
        "city": place,
        "caption": " ".join((f"{shot.subject}.", *remarks)),
        "short_caption": f"{shot.subject}.",
        "tags": [*shot.tags, *rng.choices(shot.tags + STOCK_TAGS, k=rng.randint(6, 24))],
    }
    if shot.video:
        entities = [{"entity": tag, "type": "object"} for tag in shot.tags[:2]]
        return record | {"entities": entities, "ocr_text": "", "duration": float(VIDEO_SECONDS)}
    return record | {"entities": _rubbish_entities(shot, rng), "ocr_text": _faulty_ocr(shot, rng)}


def _remark(rng: random.Random) -> str:
    return rng.choice(REMARKS).format_map({slot: rng.choice(words) for slot, words in SLOTS.items()})


def _rubbish_entities(shot: Shot, rng: random.Random) -> list[dict[str, str]]:
    """A model's JSON reply, cut into lines and stored as if each line were an entity."""
    names = [*shot.tags[:2], *rng.sample(PARTS, rng.randint(2, 6))]
    reply = json.dumps([{"entity": name, "type": "other"} for name in names], indent=2)
    return [{"entity": line.strip(), "type": "unknown"} for line in ("```json", *reply.splitlines(), "```")]


def _faulty_ocr(shot: Shot, rng: random.Random) -> str:
    text = "\n".join(shot.lines)
    if rng.random() < 0.2:
        loop = f"{'Thank you' if text else rng.choice(STRAY_TEXT)}\n"
        return f"{text}\n{loop * (rng.randrange(3000, 12000) // len(loop.encode()))}".strip()
    if not text:
        return rng.choice(NO_TEXT)
    return f"```text\n{text}\n```" if rng.random() < 0.3 else text
