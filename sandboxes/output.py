"""Follow a command's output with pexpect, without blocking the event loop."""

import asyncio
from collections.abc import Callable, Iterator

import anyio
import pexpect
from pexpect.fdpexpect import fdspawn

from sandboxes.launcher import STARTED

GRACE_SECONDS = 2.0
_READS_PER_TURN = 64  # A terminal gives 4 kB at a time.


class Output:
    """Reads a descriptor, because `pexpect.spawn` would fork this process, which can hang under threads."""

    def __init__(self, descriptor: int, limit: int, is_last_line: Callable[[str], bool] | None) -> None:
        self._child: fdspawn[bytes] = fdspawn(descriptor, use_poll=True)
        self._limit, self._is_last_line = limit, is_last_line
        self._data = bytearray()
        self._line_start = len(STARTED)
        self._scope = anyio.CancelScope()
        self.ended = self.flooded = self.saw_last_line = False

    @property
    def started(self) -> bool:
        return self._data.startswith(STARTED)

    @property
    def text(self) -> str:
        return self._data.removeprefix(STARTED)[: self._limit].decode(errors="replace")

    async def follow(self) -> None:
        """Until it ends, floods or runs out of time."""
        with self._scope:
            while not (self.ended or self.flooded):
                await anyio.wait_readable(self._child.child_fd)
                for chunk in self._available():
                    self._take(chunk)

    def give_up_after(self, seconds: float) -> None:
        now = asyncio.get_running_loop().time()  # anyio's clock cannot be read from a callback.
        self._scope.deadline = min(self._scope.deadline, now + seconds)

    def close(self) -> None:
        self._child.close()

    def _available(self) -> Iterator[bytes]:
        try:
            for _ in range(_READS_PER_TURN):
                yield self._child.read_nonblocking(1 << 16, timeout=0)
        except pexpect.TIMEOUT:
            pass
        except pexpect.EOF:
            self.ended = True

    def _take(self, chunk: bytes) -> None:
        searched = len(self._data)
        self._data += chunk
        self.flooded = len(self._data) - len(STARTED) > self._limit
        end = self._data.rfind(b"\n", searched)
        if self._is_last_line and not self.saw_last_line and end >= 0:
            lines = self._data[self._line_start : end].decode(errors="replace").split("\n")
            self._line_start = end + 1
            if any(map(self._is_last_line, lines)):
                self.saw_last_line = True
                self.give_up_after(GRACE_SECONDS)
