"""List the sources' files. Paths are strings here, since this is most of the work of a rerun."""

import os
import stat
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from sgm_fs.index.facts import Job
from sgm_fs.index.sidecars import Sidecars
from sgm_fs.index.state import STATE_FOLDER


class Scan:
    """One job for each file, and a reason for each thing passed over. Links are followed once."""

    def __init__(self, sources: Sequence[Path], out: Path) -> None:
        self.skipped: list[tuple[str, str]] = []
        self._files: dict[str, Job] = {}
        self._sidecars: defaultdict[str, Sidecars] = defaultdict(Sidecars)
        self._visited: set[tuple[int, int]] = set()
        self._own = {_identity(path.stat()) for path in (out, out / "data") if path.exists()}
        self._links: list[tuple[str, str]] = []
        for source in sources:
            self._walk(str(source), source.name)
        while self._links:  # Last, so that a folder is known by its own name rather than a link's.
            self._walk(*self._links.pop(0))
        for folder in {source.parent for source in sources if source.is_file()}:
            for path in sorted(folder.glob("*.[jJ][sS][oO][nN]")):
                self._note_sidecar(str(path))

    def jobs(self) -> list[Job]:
        return [self._with_sidecar(job) if self._sidecars else job for job in self._files.values()]

    def _walk(self, path: str, name: str) -> None:
        pending = [(path, name)]
        while pending:
            try:
                pending += self._visit(*(entry := pending.pop()))
            except OSError as error:
                self.skipped.append((entry[0], f"unreadable: {error.strerror}"))

    def _visit(self, path: str, name: str) -> list[tuple[str, str]]:
        status = os.stat(path)  # noqa: PTH116
        if stat.S_ISREG(status.st_mode):
            self._files.setdefault(path, Job(path, name, _stamp(status)))
            if path.lower().endswith(".json"):
                self._note_sidecar(path)
        elif not stat.S_ISDIR(status.st_mode):
            self.skipped.append((path, "not a regular file"))
        elif _identity(status) in self._visited:
            self.skipped.append((path, "a folder that is already indexed"))
        elif _identity(status) not in self._own:
            self._visited.add(_identity(status))
            return self._children(path, name)
        return []

    def _children(self, path: str, name: str) -> list[tuple[str, str]]:
        entries = sorted(os.scandir(path), key=lambda entry: entry.name)
        names = {entry.name for entry in entries}
        if STATE_FOLDER in names:
            self.skipped.append((path, "the output of an earlier index"))
            return []
        if "run.json" in names and names & {"trials.jsonl", "ledger.jsonl"}:
            self.skipped.append((path, "a benchmark run, which holds gold answers"))
            return []
        children: list[tuple[str, str]] = []
        for entry in entries:
            if entry.name.startswith("."):
                self.skipped.append((entry.path, "hidden"))
            else:
                (self._links if entry.is_symlink() else children).append((entry.path, f"{name}/{entry.name}"))
        return children[::-1]

    def _note_sidecar(self, path: str) -> None:
        folder, _, name = path.rpartition("/")
        for shelf in _shelves(folder):
            self._sidecars[shelf].add(name, path)

    def _with_sidecar(self, job: Job) -> Job:
        folder, _, name = job.path.rpartition("/")
        shelves = (self._sidecars[shelf] for shelf in _shelves(folder) if shelf in self._sidecars)
        sidecar = next(filter(None, (shelf.find(name) for shelf in shelves)), None)
        if sidecar is None or not Path(sidecar).is_file():
            return job
        return job._replace(sidecar=sidecar, stamp=f"{job.stamp} {_stamp(Path(sidecar).stat())}")


def _shelves(folder: str) -> tuple[str, ...]:
    """Where a folder's sidecars are filed. Takeout may put a photo and its sidecar in different downloads."""
    *parents, product, album = f"/{folder}".split("/")
    in_takeout = parents and parents[-1].lower().startswith("takeout")
    return (folder, f"{product}/{album}") if in_takeout else (folder,)


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
