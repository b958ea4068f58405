"""Programs that answer from inside a sandbox."""

from harness.systems.agents.command import CommandAgent

__all__ = ["CommandAgent"]
