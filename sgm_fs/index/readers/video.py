"""Read a video: its container's metadata, and a few key frames."""

import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer
from PIL import Image

from sgm_fs.index.errors import UnusableError
from sgm_fs.index.facts import Position, Reading
from sgm_fs.index.readers.common import Context, valid_position, writing
from sgm_fs.index.times import name_clues, stamp_clues

KEY_FRAMES = 4
LONGEST_SIDE = 1280
# A playlist under a video's name must not make FFmpeg open other files or addresses.
_OPTIONS = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "file"}
_OWN_ENDINGS = (".mov", ".m4v", ".3gp", ".mkv", ".webm", ".avi")


def read_video(path: Path, sidecar: Reading, context: Context) -> Reading:
    with (
        path.open("rb") as file,
        av.open(file, "r", options=_OPTIONS, metadata_errors="replace") as container,
    ):
        if not container.streams.video:
            raise UnusableError("no video stream in it")
        metadata = container.streams.video[0].metadata | container.metadata
        duration = container.duration / av.time_base if container.duration else None
        frames = _key_frames(container, duration or 0)
    if not frames:
        raise UnusableError("corrupt video: no frame can be decoded")

    endings = [path.suffix.lower() if path.suffix.lower() in _OWN_ENDINGS else ".mp4"]
    with writing(context.staged + endings[0]) as copy:
        shutil.copyfile(path, copy)
    for number, frame in enumerate(frames, 1):
        endings.append(f".{number}.jpg")
        with writing(context.staged + endings[-1]) as still:
            frame.save(still, quality=85)
    texts = map(context.recognise, frames) if context.recognise else ()
    clues = [
        *stamp_clues(metadata.get("com.apple.quicktime.creationdate"), "video header"),
        *sidecar.clues,  # Before the container's time, which is reset when a video is encoded again.
        *stamp_clues(metadata.get("creation_time"), "video header"),
        *stamp_clues(metadata.get("date"), "video header"),
        *name_clues(path.name),
    ]
    captions = (sidecar.title, metadata.get("title"), metadata.get("description"))
    return Reading(
        "video",
        clues,
        _position(metadata) or sidecar.position,
        title="\n".join(dict.fromkeys(filter(None, captions))),
        text="\n".join(dict.fromkeys(line for text in texts for line in text.splitlines())),
        entities=sidecar.entities,
        tags=["video", *sidecar.tags],
        duration=duration and round(duration, 2),
        files=endings,
    )


def _key_frames(container: InputContainer, duration: float) -> list[Image.Image]:
    """The first frame, and the key frame before each of a few evenly spaced moments."""
    frames: dict[int | None, Image.Image] = {}
    for number in range(KEY_FRAMES):
        with suppress(av.FFmpegError, StopIteration):  # A video that was cut short keeps its start.
            if number:
                container.seek(int(duration * av.time_base * number / (KEY_FRAMES - 0.5)))
            frame = next(container.decode(video=0))
            if frame.pts not in frames:
                picture: Image.Image = frame.to_image()  # type: ignore[no-untyped-call]
                picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
                frames[frame.pts] = picture.rotate(frame.rotation, expand=True)
    return list(frames.values())


def _position(metadata: Mapping[str, str]) -> Position | None:
    text = metadata.get("com.apple.quicktime.location.ISO6709") or metadata.get("location") or ""
    match = re.match(r"([-+][\d.]+)([-+][\d.]+)", text)
    return valid_position(match[1], match[2]) if match else None
