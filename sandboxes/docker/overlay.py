"""A large home folder that is copied once, into a volume. Each session's writes go to a layer of its own above it.

The engine does the mounting, so no container has a privilege for it. Every volume is anonymous, and goes with its
container.
"""

import socket
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from docker.types import DriverConfig, Mount

from sandboxes.base import Limits, SandboxError
from sandboxes.docker.container import Container, read_only
from sandboxes.docker.engine import engine_faults
from sandboxes.launcher import AGENT_UID, Layout

READY_BYTES = 9  # The engine's header, and an empty line.
VOLUME = "/tmp"  # A new volume takes the mode of the image's folder, and anyone may write to this one.


class Holder:
    """A container that fills a volume, and keeps it until it is closed or the harness dies."""

    def __init__(self, container: Container, image: str, fill: str, mounts: Sequence[Mount]) -> None:
        self._container = container
        self._line: socket.socket | None = None
        try:
            self._line = container.start_shell(image, f"{fill} 2>/dev/null && echo && read", mounts)
            self._line.settimeout(None)
            with engine_faults("filling a volume"):
                said = self._line.recv(READY_BYTES, socket.MSG_WAITALL)
            if not said:
                raise SandboxError("Docker could not fill a volume.")
            self.folder = container.volume_path(VOLUME)  # As the engine sees it.
        except BaseException:
            self.close()
            raise

    @property
    def is_alive(self) -> bool:
        assert self._line
        with suppress(BlockingIOError):
            return bool(self._line.recv(1, socket.MSG_DONTWAIT | socket.MSG_PEEK))
        return True

    def close(self) -> None:
        if self._line:
            self._line.close()
        self._container.remove(exiting=False)


def hold_copy(container: Container, image: str, home: Path) -> Holder:
    """Copy a home folder. The host's own files would not do, since the agent must own those that it changes."""
    source = Layout().first_home
    mounts = [read_only(source, home), Mount(VOLUME, None)]
    return Holder(container, image, f"cp -RPp {source} {VOLUME}/home", mounts)


@contextmanager
def layer_above(copy: Holder, container: Container, image: str, limits: Limits) -> Iterator[Mount]:
    """Give a mount for the home folder of a container that is started within this. The overlay then keeps its layer."""
    # On a tmpfs, the kernel limits what is written.
    tmpfs = _volume(VOLUME, "tmpfs", f"size={limits.scratch_bytes},uid={AGENT_UID},gid={AGENT_UID}")
    with closing(Holder(container, image, f"mkdir {VOLUME}/upper {VOLUME}/work", [tmpfs])) as layer:
        folders = f"lowerdir={copy.folder}/home,upperdir={layer.folder}/upper,workdir={layer.folder}/work"
        # Without redirect_dir, a folder of the copy could not be renamed.
        yield _volume(Layout.home, "overlay", f"{folders},redirect_dir=on,nosuid,nodev")


def _volume(path: str, kind: str, options: str) -> Mount:
    driver = DriverConfig("local", {"type": kind, "device": kind, "o": options})
    return Mount(path, None, no_copy=True, driver_config=driver)
