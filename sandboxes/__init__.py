"""Run commands in isolation."""

from sandboxes.base import Command, Limits, Result, Sandbox, SandboxError, SandboxUnavailableError, Session, Spec

__all__ = ["Command", "Limits", "Result", "Sandbox", "SandboxError", "SandboxUnavailableError", "Session", "Spec"]
