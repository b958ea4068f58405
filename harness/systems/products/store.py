"""A store on disk: the home folder after the last whole batch, and the memories that can be read in it."""

import mmap
import shutil
import sqlite3
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from harness import journal
from harness.cache import built_once
from harness.errors import HarnessError
from harness.systems.agents.node import make_world_readable
from harness.systems.contents import Use, Uses, add_uses

SHORTEST_SECRET = 16
SQLITE = b"SQLite format 3\0"
SQLITE_SIDES = ("-wal", "-shm", "-journal")


class Progress(journal.Stored):
    """How far ingestion has come."""

    saves: int = 0  # Names the home folder that goes with this.
    batches: int = 0
    left_out: int = 0  # Items that the provider would not take.
    uses: dict[str, Use] = {}
    refused_by: str | None = None  # Names the way of reading the store that found nothing in it.


@dataclass(frozen=True)
class Holdings:
    """What can be read in a store."""

    lines: list[str]
    unread: dict[str, int]  # The size of each file that is not text.

    @classmethod
    def of(cls, texts: Iterable[str], unread: Iterable[Path] = ()) -> "Holdings":
        lines = [line for text in texts for line in text.split("\n") if line.strip()]
        return cls(lines, {path.name: path.stat().st_size for path in unread})

    def has_more_than(self, earlier: "Holdings") -> bool:
        new_lines = set(self.lines) - set(earlier.lines)
        changed_files = self.unread.items() - earlier.unread.items()
        return bool(new_lines or changed_files)


class Checkpoints:
    """The folder of an index. Whenever the harness is killed, it holds the state after some whole batch."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / "progress.json"
        self.progress = Progress()
        if self._file.exists():
            self.progress = journal.parse(self._file.read_bytes(), Progress, str(self._file))

    @property
    def blank(self) -> Path | None:
        """The home folder as `setup` left it."""
        blank = self._folder / "blank"
        return blank if blank.is_dir() else None

    @property
    def home(self) -> Path | None:
        return self._home(self.progress.saves) if self.progress.saves else self.blank

    def save_blank(self, archive: IO[bytes], keeps: Callable[[str], bool]) -> None:
        built_once(self._folder / "blank", lambda empty: _unpack_home(archive, empty, keeps))

    def save_batch(self, archive: IO[bytes], keeps: Callable[[str], bool], uses: Uses, left_out: int) -> None:
        """Keep the home folder that a batch left, from a tar archive of it."""
        before = self.progress
        home = self._home(before.saves + 1)
        shutil.rmtree(home, ignore_errors=True)
        _unpack_home(archive, home, keeps)
        self.note(
            saves=before.saves + 1,
            batches=before.batches + 1,
            left_out=before.left_out + left_out,
            uses=add_uses(before.uses, uses),
        )

    def note(self, **changes: object) -> None:
        self._write(self.progress.model_copy(update=changes))

    def reconsider(self, reading: str) -> None:
        """Start afresh if this way of reading found the store empty. Another way, a mended `export`, may not."""
        if self.progress.refused_by == reading:
            self._write(Progress())
        elif self.progress.refused_by:
            self.note(refused_by=None)

    def _write(self, progress: Progress) -> None:
        journal.replace(self._file, progress.model_dump_json().encode())
        self.progress = progress
        for home in self._folder.glob("home-*"):
            if home != self.home:
                shutil.rmtree(home)

    def _home(self, number: int) -> Path:
        return self._folder / f"home-{number}"


def writer_of(archive: IO[bytes]) -> Callable[[bytes], None]:
    """Give a command's `on_output`, for one that prints an archive."""

    def write(data: bytes) -> None:
        archive.write(data)

    return write


def blank_out(archive: IO[bytes], secrets: Iterable[str]) -> None:
    """Overwrite secrets where they stand, so that the archive and any database in it keep their layout."""
    archive.flush()
    with mmap.mmap(archive.fileno(), 0) as content:
        for secret in (text.encode() for text in secrets if len(text) >= SHORTEST_SECRET):
            start = content.find(secret, 0)
            while start >= 0:
                content[start : start + len(secret)] = b"*" * len(secret)
                start = content.find(secret, start + len(secret))


def _unpack_home(archive: IO[bytes], home: Path, keeps: Callable[[str], bool]) -> None:
    unpack(archive, home, keeps)
    make_world_readable(home)


def unpack(archive: IO[bytes], folder: Path, keeps: Callable[[str], bool]) -> None:
    """Unpack what a sandbox packed. Its links point into the sandbox, so they are made last, and never followed."""
    folder.mkdir(exist_ok=True)
    archive.seek(0)
    with tarfile.open(fileobj=archive, mode="r:") as packed:
        for member in sorted(packed, key=lambda member: member.issym()):
            name = PurePosixPath(member.name)
            if not name.parts or not keeps(str(name)):
                continue
            path = folder / name
            if ".." in name.parts or not path.resolve().is_relative_to(folder.resolve()):
                raise HarnessError(f"The store holds {member.name!r}, which leads out of its folder.")
            path.parent.mkdir(parents=True, exist_ok=True)
            if member.isdir():
                path.mkdir(exist_ok=True)
            elif member.issym():
                path.symlink_to(member.linkname)
            elif member.isfile() or member.islnk():
                _unpack_file(packed, member, path)


def _unpack_file(packed: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    source = packed.extractfile(member)
    assert source
    with path.open("wb") as file:
        shutil.copyfileobj(source, file)
    path.chmod(0o755 if member.mode & 0o100 else 0o644)
    packed.utime(member, str(path))  # Products tell by a file's time whether to index it again.


def files_in(home: Path | None) -> list[Path]:
    paths = sorted(home.rglob("*")) if home else []
    return [path for path in paths if not path.is_symlink() and path.is_file()]


def read_holdings(home: Path | None) -> Holdings:
    """Read a store's text files and SQLite databases."""
    texts: list[str] = []
    unread = []
    for path in files_in(home):
        if path.name.endswith(SQLITE_SIDES):
            continue
        content = path.read_bytes()
        try:
            if content.startswith(SQLITE):
                texts += _cells(path)
            elif b"\0" in content:
                unread.append(path)
            else:
                texts.append(content.decode())
        except (UnicodeDecodeError, sqlite3.Error):
            unread.append(path)
    return Holdings.of(texts, unread)


def _cells(database: Path) -> Iterator[str]:
    """Read a copy, since opening a database may change it. A virtual table's text is in ordinary ones too."""
    with tempfile.TemporaryDirectory() as scratch:
        for suffix in ("", *SQLITE_SIDES):
            source = Path(f"{database}{suffix}")
            if source.is_file() and not source.is_symlink():
                shutil.copyfile(source, Path(scratch, f"copy{suffix}"))
        with closing(sqlite3.connect(Path(scratch, "copy"))) as copy:
            for (table,) in copy.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage").fetchall():
                quoted = table.replace('"', '""')
                for row in copy.execute(f'SELECT * FROM "{quoted}"'):
                    yield from (cell for cell in row if isinstance(cell, str))
