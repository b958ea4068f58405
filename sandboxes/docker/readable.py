"""Let the container's user read a folder, without loosening the modes of anyone's files."""

import os
import shutil
import stat
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from sandboxes.base import SandboxError


class ReadableFolders:
    def __init__(self, remove_at_exit: Callable[[Path], None]) -> None:
        self._remove_at_exit = remove_at_exit
        self._known: dict[tuple[Path, int], Path] = {}
        self._lock = threading.Lock()

    def get(self, folder: Path) -> Path:
        """`folder` if anyone may read all of it; otherwise a twin, made once, inside a private folder."""
        try:
            key = (folder, folder.stat().st_ctime_ns)
            with self._lock:
                if key not in self._known:
                    readable = is_open(folder.stat().st_mode) and _all_open(folder)
                    self._known[key] = folder if readable else self._twin(folder)
                return self._known[key]
        except OSError as error:
            raise SandboxError(f"Could not make {folder} readable in the sandbox: {error}") from error

    def _twin(self, folder: Path) -> Path:
        # Beside the original, hard links work, and an engine in a virtual machine sees it too.
        beside = folder.parent if os.access(folder.parent, os.W_OK) else None
        private = Path(tempfile.mkdtemp(prefix=".atm-harness-", dir=beside))
        self._remove_at_exit(private)
        _mirror(folder, private / "open")
        return private / "open"


def is_open(mode: int) -> bool:
    needed = stat.S_IROTH | (stat.S_IXOTH if mode & stat.S_IXUSR else 0)
    return stat.S_ISLNK(mode) or mode & needed == needed


def _all_open(folder: Path | str) -> bool:
    with os.scandir(folder) as entries:
        return all(
            is_open(entry.stat(follow_symlinks=False).st_mode)
            and (not entry.is_dir(follow_symlinks=False) or _all_open(entry.path))
            for entry in entries
        )


def _mirror(source: Path, target: Path) -> None:
    mode = source.lstat().st_mode
    if stat.S_ISLNK(mode):
        target.symlink_to(source.readlink())
    elif stat.S_ISDIR(mode):
        target.mkdir()
        target.chmod(0o755)
        for child in source.iterdir():
            _mirror(child, target / child.name)
    elif stat.S_ISREG(mode) and not (is_open(mode) and _linked(source, target)):
        shutil.copyfile(source, target)
        target.chmod(0o755 if mode & stat.S_IXUSR else 0o644)


def _linked(source: Path, target: Path) -> bool:
    try:
        target.hardlink_to(source)
    except OSError:
        return False
    return True
