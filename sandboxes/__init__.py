"""Run commands in isolation."""

from sandboxes.base import (
    Command,
    Limits,
    Result,
    Sandbox,
    SandboxError,
    SandboxUnavailableError,
    Session,
    Spec,
)
from sandboxes.choose import NAMES, best_available, create_sandbox

__all__ = [
    "NAMES",
    "Command",
    "Limits",
    "Result",
    "Sandbox",
    "SandboxError",
    "SandboxUnavailableError",
    "Session",
    "Spec",
    "best_available",
    "create_sandbox",
]
