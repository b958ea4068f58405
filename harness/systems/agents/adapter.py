"""What describes an agent. An adapter is pure: it starts nothing and reads no file."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from harness.gateway.models import ModelInfo, WireName
from harness.systems.additions import Addition, McpServer
from harness.systems.base import Answer
from sandboxes import Command

Json = dict[str, Any]
EVERY_PROTOCOL: tuple[WireName, ...] = ("chat", "responses", "messages")
MESSAGES_EFFORTS = ("low", "medium", "high", "xhigh", "max")
# Files that an agent's read tool sends as images, which a text-only model refuses.
PICTURES = [f"*.{case(kind)}" for kind in ("jpg", "jpeg", "png", "gif", "webp", "pdf") for case in (str, str.upper)]
# For deadlines that cannot be switched off: 23 days, just inside a 32-bit JavaScript timer.
NEVER_MS = 2_000_000_000
EXACT_VERSION = r"[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?"
UNFINISHED = Answer("", error="The agent ended without a final message.")


@dataclass(frozen=True)
class Package:
    """A program on npm. Its install scripts are not run."""

    name: str
    version: str
    program: str  # A glob under node_modules/ that finds the file to run.
    node: bool = False  # Whether that file is a script for Node.
    remove: tuple[str, ...] = ()  # Files under node_modules/ that its install scripts would have removed.
    script: str | None = None  # A glob like `program`, for the Node script that releases before `script_until` have.
    script_until: tuple[int, ...] = ()

    def at(self, version: str) -> "Package":
        if self.script and release(version) < self.script_until:
            return replace(self, version=version, program=self.script, node=True)
        return replace(self, version=version)


@dataclass(frozen=True)
class Launch:
    """One trial, as the agent sees it from inside the sandbox."""

    program: str  # The shell words that start the installed program.
    version: str  # The package's, or empty.
    model: ModelInfo
    effort: str | None
    protocol: WireName
    url: str  # The gateway's, without /v1.
    token: str  # For `env` or `files`, never for arguments.
    workspace: str
    home: str
    instructions: tuple[str, ...] = ()  # Which of AGENTS.md, CLAUDE.md and GEMINI.md the working directory has.
    skills: str | None = None  # The read-only folder of the arm's skills, if it has any.
    skill_names: tuple[str, ...] = ()
    servers: Mapping[str, McpServer] = field(default_factory=dict)
    # It runs on a subscription. Its command logs in with `token`, and a trial puts the user's login in its place.
    login: bool = False
    remembers: bool = False  # Switch on the memory that it has built in.
    plugin: str | None = None  # Shell words for the folder of a plug-in to load.
    # From a benchmark's own runner, for the agents that it gives them to.
    system_prompt: tuple[str, ...] = ()  # What replaces the agent's own, and a note to append.
    reply_schema: str = ""
    tools: str = ""

    @property
    def base_url(self) -> str:
        """What the protocol's own SDK takes."""
        return self.url if self.protocol in ("messages", "gemini") else f"{self.url}/v1"

    @property
    def reasoning(self) -> bool:
        """Whether to ask for it. On Messages no way of asking suits every model, so only an effort does."""
        return bool(self.effort) or (self.model.reasoning and self.protocol != "messages")

    def copy_skills(self, folder: str) -> str:
        """Give the shell words that put the arm's skills where the agent looks, to go before its command."""
        return f"mkdir -p {folder} && cp -R {self.skills}/. {folder} && " if self.skills else ""

    @property
    def modalities(self) -> list[str]:
        return ["text", "image"] if self.model.vision else ["text"]


@dataclass(frozen=True)
class Adapter:
    package: Package | None  # None for a program that the image has.
    protocols: tuple[WireName, ...]  # The first is used with a provider that speaks none of them.
    command: Callable[[Launch], Command]  # The prompt is in prompt.txt. May raise `InputError`.
    answer: Callable[[str], Answer]  # From standard output.
    # Whether that output proves an answer to be final, so that it stands however the program then ended.
    is_final: Callable[[str], bool] = lambda stdout: False
    takes: tuple[Addition, ...] = ()  # Which of "skills" and "mcp" its command turns on.
    joins_replies: bool = False  # Its log runs a reply that it discarded together with the next one.


def release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def always_final(stdout: str) -> bool:
    """The `is_final` of an adapter that reads its answer from an event that only an episode's end has."""
    return True


def parse_event(line: str) -> Json:
    """The JSON object on a line, or an empty one."""
    try:
        event = json.loads(line) if line.startswith("{") else {}
    except (ValueError, RecursionError):
        return {}
    return dict(event)


def events(stdout: str) -> Iterator[Json]:
    # Not splitlines(): agents leave U+2028 unescaped inside JSON strings.
    return filter(None, map(parse_event, stdout.split("\n")))
