"""Read Google Takeout's JSON metadata."""

import json
import re
from pathlib import Path
from typing import Any

from sgm_fs.index.facts import Reading
from sgm_fs.index.readers.common import valid_position
from sgm_fs.index.times import epoch_clues

MAX_BYTES = 1 << 20
_YEAR_FOLDER = re.compile(r".*\b(19|20)\d\d|\d{4}\s*[年년].*")


def is_takeout_metadata(value: object) -> bool:
    """Of a photo or of an album."""
    if not isinstance(value, dict):
        return False
    times = (_field(value, key, "timestamp") for key in ("photoTakenTime", "creationTime", "date"))
    return any(times) or "geoData" in value or "albumData" in value


def read_sidecar(path: str | None) -> Reading:
    """Empty if there is none, or it is damaged or some other JSON."""
    reading = Reading("image")
    if path is None:
        return reading
    try:
        with Path(path).open("rb") as file:
            sidecar = json.loads(file.read(MAX_BYTES))
    except (OSError, ValueError, RecursionError):
        return reading
    if not is_takeout_metadata(sidecar):
        return reading
    reading.clues = epoch_clues(_field(sidecar, "photoTakenTime", "timestamp"), "sidecar")
    for key in ("geoData", "geoDataExif"):
        position = valid_position(_field(sidecar, key, "latitude"), _field(sidecar, key, "longitude"))
        reading.position = reading.position or position
    reading.title = str(sidecar.get("description") or "")
    if isinstance(people := sidecar.get("people"), list):
        reading.entities = [(str(name), "person") for person in people if (name := _field(person, "name"))]
    if sidecar.get("favorited"):
        reading.tags.append("favourite")
    if not _YEAR_FOLDER.fullmatch(album := Path(path).parent.name):
        reading.tags.append(album)
    return reading


def _field(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
