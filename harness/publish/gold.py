"""The gold evidence of a run's questions, read from its data if that is still in place."""

import json
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.errors import HarnessError
from harness.publish.highlight import phrases
from harness.runs.records import Manifest
from harness.suites import load_suite
from harness.suites.base import Corpus, Item, Suite, Task

THUMBNAIL_SIZE = 240
SUMMARY_LENGTH = 600


@dataclass(frozen=True)
class GoldItem:
    id: str
    text: str = ""
    image: str | None = None  # A data: URL.
    phrases: frozenset[str] = frozenset()


class Gold:
    """Nothing is read until a question with evidence asks for it."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._corpus: tuple[str, Corpus] | None = None
        self._known: dict[tuple[str, str], GoldItem] = {}

    @property
    def in_place(self) -> bool:
        return bool(self._manifest.data_path) and Path(self._manifest.data_path or "").exists()

    def items(self, task: Task) -> list[GoldItem]:
        for item_id in task.evidence:
            if (task.corpus, item_id) not in self._known:
                item = self._find(task.corpus, item_id)
                self._known[task.corpus, item_id] = _describe(item) if item else GoldItem(item_id)
        return [self._known[task.corpus, item_id] for item_id in task.evidence]

    def _find(self, corpus: str, item_id: str) -> Item | None:
        if self._suite is None:
            return None
        if self._corpus is None or self._corpus[0] != corpus:
            self._corpus = corpus, self._suite.corpus(corpus)
        return self._corpus[1].items.get(item_id)

    @cached_property
    def _suite(self) -> Suite | None:
        manifest = self._manifest
        if not self.in_place:
            return None
        with tempfile.TemporaryDirectory() as folder:
            questions = None
            if manifest.split == "custom":  # Its own file of questions may be gone, and only items are wanted.
                questions = Path(folder, "questions.json")
                questions.write_text(json.dumps([{"id": "any", "question": "Any?", "answer": "1"}]))
            try:
                suite = load_suite(Path(manifest.data_path or ""), None if questions else manifest.split, questions)
            except HarnessError:
                return None
        return suite if suite.data_hash == manifest.data_hash else None


def _describe(item: Item) -> GoldItem:
    summary = " · ".join(filter(None, [item.time, item.location, item.description]))
    text = summary if len(summary) <= SUMMARY_LENGTH else f"{summary[:SUMMARY_LENGTH]}…"
    return GoldItem(item.id, text, _thumbnail(item), frozenset(phrases(item.passages or [item.description])))


def _thumbnail(item: Item) -> str | None:
    if item.media is None:
        return None
    from harness.systems.baselines.pictures import photo, video_frames

    try:
        if item.modality == "video":
            return next(iter(video_frames(item.media, 1, THUMBNAIL_SIZE)), None)
        return photo(item.media, THUMBNAIL_SIZE)
    except HarnessError:
        return None
