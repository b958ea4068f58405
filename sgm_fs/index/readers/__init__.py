"""Read one file or message. Each decoder is imported when its first file comes."""

import hashlib
import re
from pathlib import Path

from sgm_fs.index.errors import UnusableError
from sgm_fs.index.facts import Job, Reading
from sgm_fs.index.readers.common import Context, Kind, decoding, kind_of
from sgm_fs.index.readers.takeout import read_sidecar

MAX_MEGABYTES: dict[Kind, int] = {
    "image": 200,
    "video": 8000,
    "PDF": 200,
    "mail": 100,
    "HTML": 20,
    "text": 20,
}


def read_job(job: Job, context: Context) -> Reading:
    """Raises `UnusableError` with the reason to skip it, or `OSError` if it cannot be opened."""
    path = Path(job.path)
    start, end = job.span or (0, path.stat().st_size)
    if start == end:
        raise UnusableError("empty file")
    with path.open("rb") as file:
        kind = "mail" if job.span else kind_of(path.name, file.read(8192))
        if kind is None:
            raise UnusableError(f"unsupported file type ({path.suffix or 'binary'})")
        if end - start > MAX_MEGABYTES[kind] * 10**6:
            raise UnusableError(f"too large: the size limit for {kind} files is {MAX_MEGABYTES[kind]:,} MB")
        file.seek(start)
        if kind == "video":
            data, digest = b"", hashlib.file_digest(file, "sha256")
        else:
            digest = hashlib.sha256(data := file.read(end - start))
    if job.span:
        data = re.sub(rb"(?m)^>(>*From )", rb"\1", data)
    with decoding(kind):
        reading = _read(kind, data, path, job.sidecar, context)
    reading.digest = digest.hexdigest()
    return reading


def _read(kind: Kind, data: bytes, path: Path, sidecar: str | None, context: Context) -> Reading:
    if kind == "image":
        from sgm_fs.index.readers.photo import read_photo

        return read_photo(data, path.name, read_sidecar(sidecar), context)
    if kind == "video":
        from sgm_fs.index.readers.video import read_video

        return read_video(path, read_sidecar(sidecar), context)
    if kind == "mail":
        from sgm_fs.index.readers.mail import read_mail

        return read_mail(data, path.name, context)
    from sgm_fs.index.readers.document import read_document

    return read_document(kind, data, path.name, context)
