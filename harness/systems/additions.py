"""What an arm adds to an agent: a prompt, files, skills and MCP servers."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from harness.errors import InputError
from harness.userfiles import MEGABYTE, read_json, read_text
from harness.userfiles.folders import Snapshot
from leaderboard.identity import short_hash

Addition = Literal["prompt", "files", "skills", "mcp"]

PLACEHOLDERS = ("question", "guide", "instructions")
PLACEHOLDER = re.compile(r"\{\{? ?(\w+) ?\}\}?")
RESERVED = ("memory", "prompt.txt", "question.json")
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")  # Those that an agent may read unasked.
PROGRAMS = "ATM_MCP_PROGRAMS"  # A variable for where the servers' own files are in the sandbox.
MCP_EXAMPLE = '{"mcpServers": {"notes": {"command": "python3", "args": ["server.py"]}}}'


class McpServer(BaseModel):
    """A program in the sandbox that speaks MCP on its standard input and output."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    type: Literal["stdio"] = "stdio"
    command: str = Field(min_length=1)
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}

    def given(self, variables: Mapping[str, str]) -> "McpServer":
        """Pass it these variables, and fill them in where it says ${NAME}."""
        words = [fill(word, variables) for word in (self.command, *self.args)]
        env = {**variables, **{name: fill(value, variables) for name, value in self.env.items()}}
        return McpServer(command=words[0], args=tuple(words[1:]), env=env)


def fill(text: str, variables: Mapping[str, str]) -> str:
    """Replace ${NAME} for these variables, and keep all other text."""
    return re.sub(r"\$\{(\w+)\}", lambda found: variables.get(found[1], found[0]), text)


@dataclass(frozen=True)
class Additions:
    prompt: str | None = None
    folders: Mapping[str, Snapshot] = field(default_factory=dict)  # "files", "skills", and the programs of "mcp".
    servers: Mapping[str, McpServer] = field(default_factory=dict)
    sources: tuple[Path, ...] = ()  # Every file that they were read from.

    @property
    def hashes(self) -> dict[str, str]:
        """By kind, for those that were given."""
        files, skills, programs = (
            self.folders[k].hash if k in self.folders else None for k in ("files", "skills", "mcp")
        )
        servers = {name: server.model_dump() for name, server in self.servers.items()}
        given = {"prompt": self.prompt, "files": files, "skills": skills, "mcp": servers and [servers, programs]}
        return {kind: short_hash(content) for kind, content in given.items() if content}

    @property
    def skills(self) -> list[str]:
        files = self.folders["skills"].files if "skills" in self.folders else ()
        return [name.partition("/")[0] for name in files if re.fullmatch(r"[^/]+/SKILL\.md", name)]

    def read_skill_descriptions(self) -> dict[str, str]:
        """Give what each skill's front matter says it is for, on one line."""
        files = {name: self.folders["skills"].files[f"{name}/SKILL.md"] for name in self.skills}
        return {name: " ".join(str(_front_matter(file)["description"]).split()) for name, file in files.items()}

    @property
    def instructions(self) -> dict[str, Path]:
        files = self.folders["files"].files if "files" in self.folders else {}
        return {name: files[name] for name in INSTRUCTION_FILES if name in files}


def read_additions(prompt: Path | None, files: Path | None, skills: Path | None, mcp: Path | None) -> Additions:
    folders = {kind: Snapshot.of(path, f"--{kind}") for kind, path in (("files", files), ("skills", skills)) if path}
    servers, programs = _with_programs(_read_servers(mcp), mcp.parent) if mcp else ({}, {})
    if programs:
        folders["mcp"] = Snapshot(programs)
    in_folders = [path for folder in folders.values() for path in folder.files.values()]
    sources = (*filter(None, (prompt, mcp)), *in_folders)
    additions = Additions(_read_template(prompt) if prompt else None, folders, servers, sources)
    taken = [name for name in RESERVED if files and (files / name).exists()]
    if files and taken:
        raise InputError(f"{files / taken[0]} would replace the harness's own {taken[0]}. Rename it.")
    if skills:
        _check_skills(skills, additions.skills)
    return additions


def _read_template(path: Path) -> str:
    template = read_text(path, limit=MEGABYTE).strip()
    used = set(PLACEHOLDER.findall(template))
    for name in sorted(used - set(PLACEHOLDERS)):
        meant = get_close_matches(name.lower(), PLACEHOLDERS, 1, 0.8)
        if meant:
            raise InputError(f"{path} has the placeholder {{{name}}}, which is unknown. Did you mean {{{meant[0]}}}?")
    if "question" not in used:
        raise InputError(
            f"{path} never asks the question. Put {{question}} in it, and perhaps {{guide}} and {{instructions}}."
        )
    return template


def _front_matter(file: Path) -> dict[str, Any]:
    import yaml

    head = re.match(r"---\s*\n(.*?)\n---", read_text(file, limit=MEGABYTE), re.DOTALL)
    try:
        fields = yaml.load(head[1], yaml.BaseLoader) if head else None  # This loader leaves every value as text.
    except yaml.YAMLError as error:
        raise InputError(f"{file} begins with invalid YAML. Quote any value that holds a colon. {error}") from None
    return fields if isinstance(fields, dict) else {}


def _check_skills(folder: Path, names: list[str]) -> None:
    """Refuse what an agent would skip in silence."""
    if not names:
        raise InputError(f"{folder} holds no skill. Give --skills the folder that holds NAME/SKILL.md.")
    for name in names:
        file = folder / name / "SKILL.md"
        fields = _front_matter(file)
        if fields.get("name") != name or "description" not in fields:
            raise InputError(f"{file} must begin with the lines '---', 'name: {name}', 'description: ...' and '---'.")


def _read_servers(path: Path) -> dict[str, McpServer]:
    given: Any = read_json(path, limit=MEGABYTE)
    listed = given.get("mcpServers") if isinstance(given, dict) else None
    if not listed or not isinstance(listed, dict):
        raise InputError(f"{path} names no MCP server. Write: {MCP_EXAMPLE}")
    servers = {}
    for name, server in listed.items():
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", name):
            raise InputError(f"{path}: agents take no server called {name!r}. Use letters, digits, - and _.")
        try:
            servers[name] = McpServer.model_validate(server)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"{path}: {name}: {' '.join(map(str, problem['loc']))}: {problem['msg']}. With no network,"
                f" a server must be a command inside it: {MCP_EXAMPLE}"
            ) from None
    return servers


def _with_programs(servers: Mapping[str, McpServer], folder: Path) -> tuple[dict[str, McpServer], dict[str, Path]]:
    """Find the words of the servers' commands that name a file under `folder`, and point them at its copy."""
    home = Path(os.path.normpath(folder.absolute()))
    programs = {}

    def placed(word: str) -> str:
        path = Path(os.path.normpath(home / word))
        if not (path.is_relative_to(home) and os.path.isfile(path)):  # noqa: PTH113  It takes any text.
            return word
        name = path.relative_to(home).as_posix()
        programs[name] = path
        return f"${{{PROGRAMS}}}/{name}"

    words = {name: {"command": placed(s.command), "args": tuple(map(placed, s.args))} for name, s in servers.items()}
    return {name: server.model_copy(update=words[name]) for name, server in servers.items()}, programs
