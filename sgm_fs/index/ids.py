"""Give items ids of the two shapes that ATM-Bench's list score looks for.

An id stays with its file's path, follows a moved file, and is never given to another item.
"""

import hashlib
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import count

from sgm_fs.index.entries import Entry
from sgm_fs.index.facts import Job
from sgm_fs.index.state import State

NO_DAY = "00000000"


def assign_ids(entries: Mapping[Job, Entry], state: State) -> dict[Job, str]:
    known: dict[str, list[str]] = state.load("ids")  # The id and the digest, by job key.
    taken = {item for item, _ in known.values()}
    keys = {job: job.key for job in entries}
    departed: dict[str, list[str]] = {}
    for key in sorted(known.keys() - keys.values(), reverse=True):
        departed.setdefault(known[key][1], []).append(key)

    ids: dict[Job, str] = {}
    moved, clashing = [], []
    supplies: dict[tuple[bool, str | None, str], Iterator[str]] = {}
    for job, entry in entries.items():
        if keys[job] in known:
            ids[job] = known[keys[job]][0]
        elif origins := departed.get(entry["digest"]):
            moved.append(origins.pop())
            ids[job] = known[moved[-1]][0]
        elif (first := next(_candidates(*_basis(job, entry)))) not in taken:
            ids[job] = first
            taken.add(first)
        else:
            clashing.append(job)
    for job in clashing:  # Last, so that they take no other item's first choice.
        basis = _basis(job, entries[job])
        supply = supplies.setdefault(basis, _candidates(*basis))
        ids[job] = next(candidate for candidate in supply if candidate not in taken)
        taken.add(ids[job])

    current = {keys[job]: [ids[job], entry["digest"]] for job, entry in entries.items()}
    state.forget("ids", moved)
    state.save("ids", {key: value for key, value in current.items() if known.get(key) != value})
    return ids


def _basis(job: Job, entry: Entry) -> tuple[bool, str | None, str]:
    media = bool(entry["files"])
    return media, entry["time"], "" if media and entry["time"] else job.part or job.name.rpartition("/")[2]


def _candidates(media: bool, time: str | None, name: str) -> Iterator[str]:
    when = datetime.fromisoformat(time) if time else None
    for attempt in count():
        # From the name, not a running count, so that other items have no bearing on it.
        serial = int.from_bytes(hashlib.sha256(ascii((name, attempt)).encode()).digest())
        if not media:
            digits = 4 + attempt // 20
            yield f"email{f'{when:%Y%m%d}' if when else NO_DAY}{serial % 10**digits:0{digits}}"
        elif when:
            yield f"{when + timedelta(seconds=attempt):%Y%m%d_%H%M%S}"
        else:
            yield f"{NO_DAY}_{serial % 10**6:06}"
