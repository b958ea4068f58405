"""Find the copies of one item, and join what each of them says."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from sgm_fs.index.entries import Entry, tidy
from sgm_fs.index.facts import Job

# "Photos from 2019" in any language, but not "Nadia wedding 2019".
_YEAR_FOLDER = (
    r"(?i)(?:(?:ph?oto|fot[oó]|фото|φωτο|zdjęcia|bilder|billeder|myndir|kuvat|ảnh|صور|תמונות|รูปภาพ)\S*"
    r"(?:\s+(?:\S{1,4}|vuodelta|tahun))?(?:\s+(?:roku|năm|ปี))?\s*)?\d{4}"
    r"(?:\s*(?:г\.?|года?|року|[年년].{0,5}|yılına ait fotoğraflar|fotoğrafları))?"
)


def album_of(path: str) -> list[str]:
    """The name of the folder that holds `path`, unless that only says a year."""
    folder = tidy(f"/{path}".split("/")[-2])
    return [] if re.fullmatch(_YEAR_FOLDER, folder) else [folder]


def group_copies(entries: Mapping[Job, Entry]) -> list[list[Job]]:
    """Each job is in one group. The first of a group is the best to stand for it."""
    by_content: defaultdict[tuple[str, str | None], list[Job]] = defaultdict(list)
    for job, entry in entries.items():
        by_content[entry["digest"], _distinction(job, entry)].append(job)
    groups = []
    for jobs in by_content.values():
        if len(jobs) == 1:
            groups.append(jobs)
        elif all((entries[job]["time_source"] or "").startswith("file name") for job in jobs):
            # A picture that was received on two days is a memory of each.
            times = dict.fromkeys(entries[job]["time"] for job in jobs)
            groups += [[job for job in jobs if entries[job]["time"] == time] for time in times]
        else:
            groups.append(sorted(jobs, key=lambda job: (bool(album_of(job.path)), _trust(entries[job]))))
    return groups


def joined(jobs: Sequence[Job], entries: Mapping[Job, Entry]) -> Entry:
    """The first's entry, with the best time and place of any, and the words of all."""
    if len(jobs) == 1:
        return entries[jobs[0]]
    copies = [entries[job] for job in jobs]
    timed = min(copies, key=_trust)
    placed = entries[min(jobs, key=lambda job: (not entries[job]["position"], not (job.sidecar or job.companions)))]
    entities = []
    for copy in copies:
        entities += [entity for entity in copy["entities"] if copy is placed or entity["type"] != "location"]
    # An export's albums are among the tags already. Elsewhere the folders are the albums.
    plain = (job for job in jobs if entries[job]["files"] and not (job.sidecar or job.companions))
    tags = [tag for copy in copies for tag in copy["tags"]]
    tags += [tag for job in plain for tag in album_of(job.name)]
    return copies[0] | {
        "time": timed["time"],
        "time_source": timed["time_source"],
        "position": placed["position"],
        "location": placed["location"],
        "city": placed["city"],
        "title": "\n".join(dict.fromkeys(line for copy in copies for line in copy["title"].splitlines())),
        "entities": list({entity["entity"]: entity for entity in entities}.values()),
        "tags": list(dict.fromkeys(filter(None, tags))),
    }


def _distinction(job: Job, entry: Entry) -> str | None:
    """What else must be the same. A document's name is part of what it says."""
    if entry["files"]:
        return None
    return job.name.rpartition("/")[2] if entry["modality"] == "document" and not job.span else entry["time"]


def _trust(entry: Entry) -> tuple[bool, bool, bool]:
    """Lower is better. Copies have one camera time, so a sidecar's time that was chosen is a correction."""
    source = entry["time_source"] or ""
    return not source, "sidecar" not in source, source.endswith(")")
