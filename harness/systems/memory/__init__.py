"""Memory systems behind one add-and-search Protocol.

Workers import this package in environments that lack the harness's dependencies, so it stays light.
"""

from typing import TYPE_CHECKING, Any

from harness.systems.memory.protocol import Context, Hit, Memory, Record
from harness.systems.memory.sources import memory_names

if TYPE_CHECKING:
    from harness.systems.memory.system import MemorySystem

__all__ = ["Context", "Hit", "Memory", "MemorySystem", "Record", "memory_names"]


def __getattr__(name: str) -> Any:
    if name != "MemorySystem":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from harness.systems.memory.system import MemorySystem

    return MemorySystem
