"""A plug-in in Claude Code's format. Each of its hooks is made to note how it ended."""

import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from posixpath import normpath
from typing import Any

from pydantic import ValidationError

from harness.errors import InputError
from harness.systems.additions import McpServer
from harness.systems.agents.mcp_watch import FOLDER
from harness.userfiles import MEGABYTE, read_json
from harness.userfiles.folders import Snapshot

MANIFEST = ".claude-plugin/plugin.json"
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
    files: Snapshot
    rewritten: Mapping[str, str]  # The files that declare its hooks, as the agent is given them.
    hooks: tuple[str, ...]  # Their events.
    servers: Mapping[str, McpServer]


def read_plugin(folder: Path) -> Plugin:
    files = Snapshot.of(folder, "`plugin`")
    if not {MANIFEST, HOOKS, SERVERS} & files.files.keys():
        raise InputError(f"{folder} is no plug-in of Claude Code's. Name the folder that holds {MANIFEST} or {HOOKS}.")
    manifest = _read_object(folder / MANIFEST) if MANIFEST in files.files else {}
    documents = {name: _read_object(folder / name) for name in _declaring(manifest.get("hooks"), HOOKS, files)}
    if isinstance(manifest.get("hooks"), dict):
        documents[MANIFEST] = manifest
    events = [event for document in documents.values() for event in _watch_hooks(document)]
    rewritten = {name: json.dumps(document) for name, document in documents.items()}
    return Plugin(files, rewritten, tuple(dict.fromkeys(events)), _read_servers(folder, manifest, files))


def _read_object(path: Path) -> dict[str, Any]:
    content = read_json(path, limit=MEGABYTE)
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold a JSON object. Correct it.")
    return content


def _declaring(named: object, usual: str, files: Snapshot) -> list[str]:
    """List the usual file, if the plug-in has it, and those that its manifest names."""
    listed = named if isinstance(named, list) else [named]
    names = [normpath(name) for name in listed if isinstance(name, str)]
    for name in names:
        if name not in files.files:
            raise InputError(f"Its plug-in's {MANIFEST} names {name}, which is not in the plug-in. Correct the path.")
    return [usual, *names] if usual in files.files else names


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
