"""The Protocol that every sandbox follows."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol


class SandboxError(Exception):
    """The sandbox failed through no fault of the command in it."""


class SandboxUnavailableError(SandboxError):
    """This machine cannot provide the sandbox. The message names the fix."""


@dataclass(frozen=True)
class Limits:
    memory_bytes: int = 4 << 30
    processes: int = 512
    scratch_bytes: int = 1 << 30
    output_bytes: int = 64 << 20


@dataclass(frozen=True)
class Spec:
    memory: Path  # Appears read-only at memory/ in the working directory; memory/bin joins PATH.
    gateway_port: int | None = None  # The one port on the host's loopback that can be reached.
    tools: Mapping[str, Path] = field(default_factory=dict)  # More read-only folders, by name.
    limits: Limits = Limits()
    labels: Mapping[str, str] = field(default_factory=dict)  # For a container, so that a person can tell whose it is.
    # Given, as they pass, the seconds of a `run` that are not the command's own: starting and ending it, and its
    # waits for a CPU that other programs hold.
    on_delay: Callable[[float], None] | None = None
    home: Path | None = None  # The home folder starts as a writable copy of this, which no command can change.


@dataclass(frozen=True)
class Command:
    shell: str  # Run by bash in the working directory.
    env: Mapping[str, str] = field(default_factory=dict)  # Never in any process's arguments.
    files: Mapping[str, str] = field(default_factory=dict)  # Written first; relative, or under "~/".
    stdin: str = ""  # Given as a file, so that nothing waits on it.
    is_last_line: Callable[[str], bool] | None = None  # After such output, a short grace and then a kill.
    is_log: bool = False  # Then stdout may be of any length, and only its last lines are kept.
    disposable: tuple[str, ...] = ()  # Globs in a scratch folder. The older files go when it is nearly full.
    keyboard: int | None = None  # A pipe to read from, in place of `stdin`.
    on_output: Callable[[bytes], None] | None = None  # Given stdout as it comes.
    on_end: Callable[[str, str], None] | None = None  # Given stdout and stderr, even if the command is cancelled.


@dataclass(frozen=True)
class Result:
    exit_status: int
    stdout: str
    stderr: str  # Its end.
    exceeded: Literal["memory", "output", "scratch"] | None = None
    out_of_processes: bool = False  # It met that limit. It may have gone on, since a refused fork kills nothing.


class Session(Protocol):
    """One live sandbox. Paths and the URL are as a command in it sees them."""

    workspace: str
    home: str
    gateway_url: str  # Such as http://127.0.0.1:8787.
    tools: Mapping[str, str]

    async def run(self, command: Command) -> Result:
        """May be called again; files persist. Cancelling it ends the command and its children."""


class Sandbox(Protocol):
    name: str
    isolated: bool

    def check(self) -> None:
        """Raise `SandboxUnavailableError` unless this machine can provide it. Quick; builds nothing."""

    def prepare(self, say: Callable[[str], None]) -> str:
        """Check, build what is missing and sweep orphans. Returns what identifies the environment."""

    def architecture(self) -> Literal["x64", "arm64"]:
        """What programs must be built for."""

    def memory_bytes(self) -> int:
        """Give the memory that all its sessions share."""

    def sharing(self, home: Path) -> AbstractAsyncContextManager[None]:
        """Within this, many sessions start from `home`. A large one is then not copied for each, if that can be."""

    def open(self, spec: Spec) -> AbstractAsyncContextManager[Session]:
        """A fresh sandbox, gone on exit, on cancellation and when this process dies."""
