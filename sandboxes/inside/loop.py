"""The least of an event loop: asyncio takes longer to import than a trial may cost."""

from __future__ import annotations

import os
import select

from sandboxes.inside.frames import pack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Interest = tuple[int, bool, Callable[[], object]]  # A descriptor, whether to write, and what to do.


def send(kind: int, channel: int = 0, payload: bytes = b"") -> None:
    """Blocks, but never for long: the host always reads."""
    rest = memoryview(pack(kind, channel, payload))
    while rest:
        rest = rest[os.write(1, rest) :]


def wait(interests: list[Interest], seconds: float | None) -> None:
    """Act on what is ready, in order."""
    readers = [descriptor for descriptor, writes, _ in interests if not writes]
    writers = [descriptor for descriptor, writes, _ in interests if writes]
    ready = select.select(readers, writers, [], seconds)
    for descriptor, writes, act in interests:
        if descriptor in ready[writes]:
            act()
