"""One episode as a memory: its task and its turns."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from harness.cache import built_once, cache_root
from harness.errors import InputError
from harness.suites.ama.episodes import Episode, Turn, turn_id
from harness.suites.base import Item, View, ViewName

TASK_ID = "episode_task"
VIEW_VERSION = 1
RAW_GUIDE = (
    "memory/trajectory.txt holds the whole episode as text: the task, then every step in order. A step "
    "starts with a line that gives its id in square brackets. The file can be very long, so search it."
)


class EpisodeCorpus:
    def __init__(self, episode: Episode) -> None:
        self._episode = episode

    @property
    def key(self) -> str:
        return self._episode.key

    @cached_property
    def items(self) -> Mapping[str, Item]:
        task = self._episode.task
        text = f"The task that the recorded agent was given: {task}"
        first = [Item(TASK_ID, "task", text, text, (task,))] if task.strip() else []
        return {item.id: item for item in (*first, *map(_item, self._episode.turns))}

    def view(self, name: ViewName) -> View:
        if name != "raw":
            raise InputError(f"AMA-Bench has no '{name}' view. Use --memory raw, sgm or sgm-fs.")
        folder = cache_root() / "views" / f"ama-{VIEW_VERSION}" / f"{self.key[:32]}-raw"
        return View(built_once(folder, self._write_raw), RAW_GUIDE + self._task_note())

    def _task_note(self) -> str:
        if not (task := self._episode.task.strip()):
            return ""
        return f"\n\nThe recorded agent's task, as background. Do not carry it out.\n<task>\n{task}\n</task>"

    def _write_raw(self, folder: Path) -> None:
        with (folder / "trajectory.txt").open("w", encoding="utf-8", newline="") as file:
            file.writelines(f"[{item.id}] {item.description}\n\n" for item in self.items.values())


def _item(turn: Turn) -> Item:
    text = f"Step {turn.index}\nAction: {turn.action}\nObservation: {turn.observation}"
    passages = tuple(passage for passage in (turn.action, turn.observation) if passage.strip())
    return Item(turn_id(turn.index), "turn", text, text, passages)
