"""From source files to an archive: list, read what changed, name, caption, write."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from sgm_fs.index.captions import Captions, Vision
from sgm_fs.index.entries import Entry, encodable, settle, tidy
from sgm_fs.index.errors import IndexingError, MissingLibraryError
from sgm_fs.index.facts import Job, Reading
from sgm_fs.index.ids import assign_ids
from sgm_fs.index.layout import Layout, as_record, media_paths, searchable_text
from sgm_fs.index.mailboxes import may_be_mailbox, split_mailbox
from sgm_fs.index.scan import Scan
from sgm_fs.index.state import STATE_FOLDER, State, claim, open_state

READERS_VERSION = 1  # Raise it when a reader improves, and stored outcomes are made again.
LIBRARIES = ("pillow_heif", "pymupdf", "reverse_geocode", "tzfpy")
OCR_LIBRARIES = ("onnxruntime", "rapidocr")

Progress = Callable[[str, int, int], None]
Outcome = dict[str, Any]  # Its `stamp`, whether `ocr` was on, and an `entry` or a `reason`.


class IndexedItem(NamedTuple):
    id: str
    source: str
    modality: str
    time: str | None
    time_source: str | None
    location: str | None
    text: str


class Skipped(NamedTuple):
    source: str
    reason: str


@dataclass(frozen=True)
class IndexResult:
    items: list[IndexedItem]
    skipped: list[Skipped]
    read: int  # Files and messages that were new or changed.
    removed: int  # Items whose source is gone.
    uncaptioned: Mapping[str, int]  # By reason.


def prepare_index(sources: Sequence[Path], out: Path, *, ocr: bool = True) -> None:
    """Check that indexing can start, and mark `out` as an index's. `build_index` does this itself."""
    for library in LIBRARIES + (OCR_LIBRARIES if ocr else ()):
        if find_spec(library) is None:
            raise MissingLibraryError(f"{library} is not installed. Install the 'index' extra.")
    try:
        target = out.resolve()
        for source in sources:
            if not source.exists():
                raise IndexingError(f"{source} does not exist. Check the path, and that its disk is mounted.")
            real = source.resolve()
            if real == target or any(real.is_relative_to(target / own) for own in ("data", STATE_FOLDER)):
                raise IndexingError(f"The index would be written over the source {source}. Choose another folder.")
        claim(out)
    except OSError as error:
        raise IndexingError(f"Cannot use {error.filename}: {error.strerror}. Choose another folder.") from error


def build_index(
    sources: Sequence[Path],
    out: Path,
    *,
    ocr: bool = True,
    vision: Vision | None = None,
    progress: Progress = lambda stage, done, total: None,
) -> IndexResult:
    """Make `out` an archive of exactly these files and folders, in ATM-Bench's layout."""
    prepare_index(sources, out, ocr=ocr)
    sources = sorted({Path(os.path.abspath(source)) for source in sources})  # noqa: PTH100 (keeps links' names)
    try:
        with open_state(out) as state:
            return _update(Scan(sources, out), Layout(out.absolute()), state, ocr, vision, progress)
    except OSError as error:
        raise IndexingError(f"Cannot write to {out}: {error.strerror}. Mend that and run it again.") from error


def _update(
    scan: Scan, layout: Layout, state: State, ocr: bool, vision: Vision | None, progress: Progress
) -> IndexResult:
    jobs = {job.key: job for job in _with_messages(scan.jobs(), state)}
    outcomes: dict[str, Outcome] = state.load("outcomes")
    earlier_ids = {key: item for key, (item, _) in state.load("ids").items()}
    stale = [job for key, job in jobs.items() if not _holds(outcomes.get(key), job, earlier_ids.get(key), layout, ocr)]
    had_items = {earlier_ids[key] for key in earlier_ids.keys() & outcomes.keys() if "entry" in outcomes[key]}
    if stale:
        outcomes |= _read(stale, layout, state, ocr, progress)

    entries: dict[Job, Entry] = {job: outcomes[key]["entry"] for key, job in jobs.items() if "entry" in outcomes[key]}
    ids = assign_ids(entries, state)
    layout.place_media(entries, ids)
    captions = Captions(state, vision)
    uncaptioned: Mapping[str, int] = {}
    if vision:
        pictures = {e["digest"]: _pictures(ids[job], e, layout) for job, e in entries.items() if e["files"]}
        uncaptioned = captions.add_missing(pictures, lambda done, total: progress("Captioning", done, total))
    records = {
        job: as_record(ids[job], job, entries[job], captions.of(entries[job]["digest"]))
        for job in sorted(entries, key=ids.__getitem__)
    }
    layout.write_records(records.values())
    layout.remove_other_media(entries, ids, set(earlier_ids.values()))
    state.forget("outcomes", outcomes.keys() - jobs.keys())

    items = [_item(ids[job], job, entries[job], searchable_text(record)) for job, record in records.items()]
    reasons = [(job.path, outcomes[key]["reason"]) for key, job in jobs.items() if job not in entries]
    skipped = [Skipped(encodable(path), reason) for path, reason in sorted(scan.skipped + reasons)]
    return IndexResult(items, skipped, len(stale), len(had_items.difference(ids.values())), uncaptioned)


def _with_messages(jobs: Sequence[Job], state: State) -> Iterator[Job]:
    """Each message of a mailbox is a job of its own, so that new mail is all that a rerun reads."""
    known = state.load("mailboxes")
    for job in jobs:
        messages = []
        if may_be_mailbox(job.path):
            stamp, messages = known.pop(job.key, (None, []))
            if stamp != _stamp(job):
                try:
                    messages = split_mailbox(job.path)
                except OSError:  # Reading it as one file will report why.
                    messages = []
                else:
                    state.save("mailboxes", {job.key: (_stamp(job), messages)})
        for name, digest, start, end in messages:
            yield job._replace(stamp=digest, part=name, span=(start, end))
        if not messages:
            yield job
    state.forget("mailboxes", known)


def _stamp(job: Job) -> str:
    return f"{READERS_VERSION} {job.stamp}"


def _holds(outcome: Outcome | None, job: Job, item: str | None, layout: Layout, ocr: bool) -> bool:
    if outcome is None or outcome["stamp"] != _stamp(job) or (ocr and not outcome["ocr"]):
        return False
    return "entry" not in outcome or layout.has_media(job, item, outcome["entry"])


def _read(jobs: Sequence[Job], layout: Layout, state: State, ocr: bool, progress: Progress) -> dict[str, Outcome]:
    from sgm_fs.index.pool import Request, read_all

    outcomes = {}
    state.forget("outcomes", (job.key for job in jobs))  # Or a half-staged file could pass for theirs.
    progress("Reading", 0, len(jobs))
    with closing(read_all([Request(job, layout.staged(job), ocr) for job in jobs])) as results:
        for done, (job, result) in enumerate(results, 1):
            outcome: Outcome = {"stamp": _stamp(job), "ocr": ocr}
            if isinstance(result, Reading):
                outcome["entry"] = settle(result)
            elif isinstance(result, OSError):  # It may pass, so it gets no stamp.
                outcome |= {"stamp": None, "reason": f"unreadable: {result.strerror}"}
            else:
                outcome["reason"] = tidy(f"{result} (the message at byte {job.span[0]})" if job.span else str(result))
            outcomes[job.key] = outcome
            state.save("outcomes", {job.key: outcome})
            progress("Reading", done, len(jobs))
    return outcomes


def _pictures(item: str, entry: Entry, layout: Layout) -> list[Path]:
    media, *frames = media_paths(item, entry)
    return [layout.out / path for path in frames or [media]]


def _item(item: str, job: Job, entry: Entry, text: str) -> IndexedItem:
    location = entry["location"] or None
    return IndexedItem(
        item, encodable(job.path), entry["modality"], entry["time"], entry["time_source"], location, text
    )
