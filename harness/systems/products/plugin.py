"""A plug-in of Claude Code's or Codex's. Each of its hooks is made to note how it ended."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename, normpath
from typing import Any

from pydantic import ValidationError

from harness.errors import InputError
from harness.systems.additions import McpServer
from harness.systems.agents.mcp_watch import FOLDER
from harness.systems.products.native import CLAUDE_CODE
from harness.userfiles import MEGABYTE, read_json
from harness.userfiles.folders import Snapshot

CODEX = "codex"
MANIFESTS = {CLAUDE_CODE: ".claude-plugin/plugin.json", CODEX: ".codex-plugin/plugin.json"}
HOOKS = "hooks/hooks.json"
SERVERS = ".mcp.json"
COPY = f"{FOLDER}/plugin"  # In the sandbox's home. Plug-ins may write to their own folder.
HOOK_ERRORS = f"{FOLDER}/hook-errors"
CANNOT_BLOCK = ("SessionStart", "SessionEnd", "Notification")  # For any other event, status 2 is a verdict.
WATCHED_HOOK = """\
{before}
said=$(mktemp)
bash -c {command} 2>"$said"
status=$?
{after}
case $status in {good}) {note_worked} ;; *) cp "$said" ~/{errors} ;; esac
cat "$said" >&2
exit $status"""


@dataclass(frozen=True)
class Plugin:
    """A plug-in as one agent is given it."""

    files: Snapshot
    rewritten: Mapping[str, str]  # The files that declare its hooks, by their paths under the home folder.
    hooks: tuple[str, ...]  # Their events.
    servers: Mapping[str, McpServer]
    variables: Mapping[str, str]  # Those that tell its hooks and servers where its folders are.
    skills: Mapping[str, Path]  # The files of those that the agent does not find in the plug-in by itself.


def read_plugin(folder: Path) -> dict[str, Plugin]:
    """Read it for each agent whose manifest it has. With no manifest it is for all of them."""
    files = Snapshot.of(folder, "`plugin`")
    if not {*MANIFESTS.values(), HOOKS, SERVERS} & files.files.keys():
        wanted = ", ".join([*MANIFESTS.values(), HOOKS])
        raise InputError(f"{folder} is no plug-in. Name the folder that holds one of {wanted}.")
    agents = [agent for agent, manifest in MANIFESTS.items() if manifest in files.files]
    return {agent: _read_for(agent, folder, files) for agent in agents or MANIFESTS}


def _read_for(agent: str, folder: Path, files: Snapshot) -> Plugin:
    manifest = _read_object(folder / MANIFESTS[agent]) if MANIFESTS[agent] in files.files else {}
    declared = manifest.get("hooks")
    usual = None if agent == CODEX and declared else HOOKS  # Claude Code reads the usual file as well.
    documents = {name: _read_object(folder / name) for name in _declaring(declared, usual, files)}
    if isinstance(declared, dict):
        documents[MANIFESTS[agent]] = manifest
    events = tuple(dict.fromkeys(event for document in documents.values() for event in _watch_hooks(document)))
    servers = _read_servers(folder, manifest, files)
    variables = {"CLAUDE_PLUGIN_ROOT": f"${{HOME}}/{COPY}", "CLAUDE_PLUGIN_DATA": _data_folder(manifest)}
    if agent == CODEX:  # It takes plug-ins only from a marketplace, so it is given the parts of this one.
        hooks = {".codex/hooks.json": json.dumps({"hooks": _merged(documents.values())})}
        variables |= {name.removeprefix("CLAUDE_"): path for name, path in variables.items()}
        return Plugin(files, hooks, events, servers, variables, _skills(manifest, files))
    rewritten = {f"{COPY}/{name}": json.dumps(document) for name, document in documents.items()}
    return Plugin(files, rewritten, events, servers, variables, {})


def _data_folder(manifest: Mapping[str, Any]) -> str:
    """Name the folder that Claude Code gives the hooks, so that the servers find what those have saved."""
    name = re.sub(r"[^A-Za-z0-9_-]", "-", str(manifest.get("name", basename(COPY))))
    return f"${{HOME}}/.claude/plugins/data/{name}-inline"


def _merged(documents: Iterable[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """List the hooks of several files by their events."""
    merged: dict[str, list[Any]] = {}
    for document in documents:
        events = document
        while isinstance(events.get("hooks"), dict):
            events = events["hooks"]
        for event, groups in events.items():
            if isinstance(groups, list):
                merged.setdefault(event, []).extend(groups)
    return merged


def _skills(manifest: Mapping[str, Any], files: Snapshot) -> dict[str, Path]:
    folder = normpath(str(manifest.get("skills", "skills"))) + "/"
    return {name.removeprefix(folder): path for name, path in files.files.items() if name.startswith(folder)}


def _read_object(path: Path) -> dict[str, Any]:
    content = read_json(path, limit=MEGABYTE)
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold a JSON object. Correct it.")
    return content


def _declaring(named: object, usual: str | None, files: Snapshot) -> list[str]:
    """List the usual file, if the plug-in has it, and those that its manifest names."""
    listed = named if isinstance(named, list) else [named]
    names = [normpath(name) for name in listed if isinstance(name, str)]
    for name in names:
        if name not in files.files:
            raise InputError(f"Its plug-in's manifest names {name}, which is not in the plug-in. Correct the path.")
    return [usual, *names] if usual and usual in files.files else names


def _watch_hooks(node: object, event: str = "") -> Iterator[str]:
    """Rewrite each hook's command in place, and give its event."""
    if isinstance(node, list):
        for part in node:
            yield from _watch_hooks(part, event)
    elif isinstance(node, dict) and node.get("type") == "command" and isinstance(node.get("command"), str):
        _watch(node, event)
        yield event
    elif isinstance(node, dict):
        for key, part in node.items():
            yield from _watch_hooks(part, event if event or key == "hooks" else key)


def _watch(hook: dict[str, Any], event: str) -> None:
    """Have a hook note its call as it starts, so that one which is killed at its timeout is seen to have failed."""

    def note(what: str) -> str:
        return f"echo {shlex.quote(json.dumps({'hook': event, 'event': what}))} >> ~/{FOLDER}/log"

    command = hook["command"]
    if "args" in hook:
        command = shlex.join([command, *map(str, hook.pop("args"))])
    may_outlast_the_trial = event == "SessionEnd" or hook.get("async")
    hook["command"] = WATCHED_HOOK.format(
        before="" if may_outlast_the_trial else note("called"),
        command=shlex.quote(command),
        after=note("called") if may_outlast_the_trial else "",
        good="0" if event in CANNOT_BLOCK else "0|2",
        note_worked=note("worked"),
        errors=HOOK_ERRORS,
    )


def _read_servers(folder: Path, manifest: Mapping[str, Any], files: Snapshot) -> dict[str, McpServer]:
    declared = manifest.get("mcpServers")
    listed = dict(declared) if isinstance(declared, dict) else {}
    for name in _declaring(declared, SERVERS, files):
        document = _read_object(folder / name)
        listed |= document.get("mcpServers", document)
    try:
        return {name: McpServer.model_validate(server) for name, server in listed.items()}
    except ValidationError:
        raise InputError(
            f"An MCP server of {folder} is not a command. The sandbox has no network, so give each a `command`."
        ) from None
