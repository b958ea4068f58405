"""An archive as the trial loop sees it: items, and views that are built once."""

import marshal
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import sgm_fs
from harness.console import warn
from harness.errors import InputError
from harness.suites.base import Corpus, Item, OpenView, Reading, Suite, Task, View
from sgm_fs import Archive, Row
from sgm_fs.guide import listed

LARGE = "The files can be large: search them with rg, jq or python3 instead of printing them whole."
LISTS = "memory/image_metadata.json and memory/video_metadata.json"
# The keys of a record, each with the field that an ablation knows it by.
EMAIL_KEYS = {"id": "", "timestamp": "time", "short_summary": "", "detail": ""}
MEDIA_KEYS = {
    "image_path or video_path": "",
    "timestamp": "time",
    "location, location_name, city": "location",
    "caption, short_caption": "caption",
    "tags": "tags",
    "entities": "entities",
    "ocr_text": "ocr",
}


def _guide(of_media: str, without: Collection[str] = ()) -> str:
    keys = listed(EMAIL_KEYS, without, before_last=" and ")
    return f"{LISTS} {of_media} memory/emails.json lists the emails, each with {keys}. {LARGE}"


def sgm_guide(without: Collection[str] = ()) -> str:
    keys = listed(MEDIA_KEYS, without, before_last=" and ")
    return _guide(f"list a record for each photo and video, with {keys}.", without)


GUIDES: Mapping[str, str] = {
    "raw": _guide(
        "give each photo's and video's id and path, no more. The files are in memory/raw_images/ and "
        "memory/raw_videos/: look at them, or use exiftool and ffmpeg."
    ),
    "descriptive": _guide("list each photo's and video's id and caption."),
    "sgm": sgm_guide(),
    "sgm-fs": sgm_fs.indexed_guide(),
}
WRITERS: Mapping[str, Callable[["ArchiveCorpus", Path], None]] = {
    "raw": lambda corpus, folder: sgm_fs.write_raw_view(corpus.archive, folder),
    "descriptive": lambda corpus, folder: sgm_fs.write_descriptive_view(corpus.archive, folder),
    "sgm": lambda corpus, folder: sgm_fs.write_sgm_view(corpus.archive, folder),
    "sgm-fs": lambda corpus, folder: sgm_fs.write_indexed_view(corpus.records(), folder, corpus.without),
}
PULL_MEDIA = "Fetch them with `atm-harness data pull atm --media --out {out}`, or choose another --memory."


@contextmanager
def archive_errors() -> Iterator[None]:
    try:
        yield
    except sgm_fs.ArchiveError as error:
        raise InputError(str(error)) from error
    except OSError as error:
        raise InputError(
            f"Cannot use the archive or its cache: {error}. "
            "Check permissions and free space; ATM_HARNESS_CACHE moves the cache."
        ) from error


class ArchiveCorpus:
    def __init__(self, archive: Archive, without: tuple[str, ...] = ()) -> None:
        self.archive: Archive = archive
        self.without: tuple[str, ...] = without  # The fields that were taken out of the archive's rows.
        self.opened: dict[View, OpenView] = {}
        self.ablated: dict[tuple[str, ...], ArchiveCorpus] = {}  # By the fields that they lack.

    @property
    def key(self) -> str:
        return self.archive.content_hash

    @cached_property
    def items(self) -> Mapping[str, Item]:
        with archive_errors():
            return _Items(self.archive)

    def records(self) -> Iterator[sgm_fs.Record]:
        return map(sgm_fs.clean_record, self.archive.rows())


class ArchiveView(View):
    """One of the benchmark's own layouts. The raw one is built again when the media change."""

    def check(self, suite: Suite, tasks: Sequence[Task]) -> None:
        if self.reads != "media":
            return
        corpus = next(suite.corpora())
        assert isinstance(corpus, ArchiveCorpus)
        archive = corpus.archive
        with archive_errors():
            missing = {row.id for row in archive.rows("image", "video") if not archive.media(row)}
        for task in tasks:
            lacking = missing.intersection(task.evidence)
            if lacking:
                raise InputError(
                    f"--memory raw needs the media files, and that of {min(lacking)} is missing. The question "
                    f"{task.question.id} is answered from it. {PULL_MEDIA.format(out=archive.root.parent)}"
                )

    def open(self, corpus: Corpus) -> OpenView:
        corpus = self.restrict(corpus)
        assert isinstance(corpus, ArchiveCorpus)
        if self not in corpus.opened:
            with archive_errors():
                corpus.opened[self] = self._open_raw(corpus) if self.reads == "media" else super().open(corpus)
        return corpus.opened[self]

    def _open_raw(self, corpus: ArchiveCorpus) -> OpenView:
        archive = corpus.archive
        pull_media = PULL_MEDIA.format(out=archive.root.parent)
        try:
            view = self.open_at(self.cache_folder(corpus, archive.media_stamps()), corpus)
        except sgm_fs.MissingMediaError as error:
            raise InputError(f"--memory raw needs the media, but {error} {pull_media}") from error
        missing = sum(not archive.media(row) for row in archive.rows("image", "video"))
        if missing:
            warn(f"The raw view lacks the files of {missing} photos and videos. {pull_media}")
        return view


def _view(name: str, reads: Reading, version: int = sgm_fs.VIEW_FORMAT) -> View:
    def write(corpus: Corpus, folder: Path) -> None:
        assert isinstance(corpus, ArchiveCorpus)
        WRITERS[name](corpus, folder)

    return ArchiveView(GUIDES[name], write, str(version), reads, name=name)


VIEWS = {
    "raw": _view("raw", "media"),
    "descriptive": _view("descriptive", "description"),
    "sgm": _view("sgm", "fields"),
    "sgm-fs": _view("sgm-fs", "fields", sgm_fs.INDEXED_FORMAT),
}


class _Items(Mapping[str, Item]):
    """Cleans an item when it is asked for: most callers want only the gold."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._made: dict[str, Item] = {}
        self._rows: dict[str, list[bytes]] = {}  # Packed, since as objects they take twice the memory.
        for row in archive.rows():
            packed = marshal.dumps((row.kind, row.file_name, row.fields))
            self._rows.setdefault(row.id, []).append(packed)

    def __getitem__(self, item_id: str) -> Item:
        if item_id not in self._made:
            rows = (Row(item_id, *marshal.loads(packed)) for packed in self._rows[item_id])
            first, *others = (_item(row, self._archive.media(row)) for row in rows)
            self._made[item_id] = _merged(first, others)
        return self._made[item_id]

    def __contains__(self, item_id: object) -> bool:
        return item_id in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


def _item(row: Row, media: Path | None) -> Item:
    record = sgm_fs.clean_record(row)
    return Item(
        id=record.id,
        modality=record.modality,
        fields=(record.header() + record.body()).rstrip(),
        description=sgm_fs.description(row),
        passages=tuple(dict.fromkeys([*sgm_fs.stored_texts(row), *record.texts.values()])),
        time=record.time,
        location=record.location,
        entities=record.entities,
        tags=record.tags,
        media=media,
    )


def _merged(item: Item, others: list[Item]) -> Item:
    """A photo and a video taken in the same second share an id, which then stands for both."""
    for other in others:
        item = replace(
            item,
            fields=f"{item.fields}\n\n{other.fields}",
            description=f"{item.description}\n\n{other.description}",
            passages=item.passages + other.passages,
            entities=tuple(dict.fromkeys(item.entities + other.entities)),
            tags=tuple(dict.fromkeys(item.tags + other.tags)),
        )
    return item
