"""OpenClaw."""

import json
import re

from harness.errors import InputError
from harness.systems.agents.adapter import (
    EVERY_PROTOCOL,
    NEVER_MS,
    UNFINISHED,
    Adapter,
    Json,
    Launch,
    Package,
    always_final,
    release,
)
from harness.systems.agents.pi import provider
from harness.systems.base import Answer
from sandboxes import Command

# It will not start until its install script has run, though that only tidies up after an upgrade.
PENDING_MARKS = ("openclaw/.openclaw-lifecycle-pending", "openclaw/dist/openclaw-install-guard")
KNOWN_ADAPTIVE = re.compile(r"claude-(fable-5|mythos-|opus-(5|4-[678])|sonnet-(5|4-6))")
NEVER_SECONDS = NEVER_MS // 1000
FLAGS = (
    "--config ~/openclaw.json --state-dir ~/.openclaw "
    f"--code-mode direct --timeout {NEVER_SECONDS} --json --message-file -"
)
BOARD_VERSION = (2026, 3, 11)  # The official board's, which has no `agent exec`.
BOARD_EFFORTS = ("minimal", "low", "medium", "high")
MEMORY_ON: Json = {
    "plugins": {"enabled": True, "allow": ["memory-core"]},
    "memory": {"search": {"provider": "none"}},  # By keywords, as it searches for a user who has no embedder.
    "tools": {"allow": ["exec", "read", "write", "edit", "memory_search", "memory_get"], "toolSearch": False},
}
# Its daily notes go in memory/, which in our working directory is read-only.
INTO_OWN_WORKSPACE = (
    "mkdir -p ~/.openclaw/workspace && tar --exclude=./memory -cf - . | tar -C ~/.openclaw/workspace -xf - "
    "&& cd ~/.openclaw/workspace"
)
NO_RETRIES = {
    "~/.openclaw/agents/main/agent/settings.json": json.dumps(
        {"retry": {"enabled": False, "provider": {"maxRetries": 0}}}
    )
}


def command(launch: Launch) -> Command:
    if release(launch.version) < BOARD_VERSION:
        raise InputError(f"openclaw@{launch.version} is too old for this harness to start. Leave out the version.")
    if release(launch.version) == BOARD_VERSION:
        return _board_command(launch)
    model: Json = {"compat": {"supportsUsageInStreaming": True}}
    thinking = ""
    if launch.effort:
        thinking = "--thinking high"
        model["thinkingLevelMap"] = {"high": launch.effort}
        model["compat"] |= {"supportsReasoningEffort": True}
        if launch.protocol == "messages" and not KNOWN_ADAPTIVE.search(launch.model.wire_name):
            # For any other name it sends a token budget in place of the effort.
            model["params"] = {"canonicalModelId": "claude-opus-4-7"}
    gateway = provider(launch, **model) | {"timeoutSeconds": NEVER_SECONDS}
    config: Json = {
        "update": {"checkOnStart": False},
        "plugins": {"enabled": False},
        "agents": {"defaults": {"skills": [], "model": f"gateway/{launch.model.wire_name}"}},
        # Kept to its workspace, `read` refuses hard links, which is what the raw view's photos are.
        "tools": {"allow": ["exec", "read"], "toolSearch": False, "fs": {"workspaceOnly": False}},
        "models": {"mode": "replace", "providers": {"gateway": gateway}},
    }
    shell = f"{launch.program} agent exec {FLAGS} {thinking} < prompt.txt"
    if launch.remembers:
        config |= MEMORY_ON
        shell = f"{INTO_OWN_WORKSPACE} && {shell}"
    return Command(
        shell,
        env={"OPENCLAW_NO_RESPAWN": "1", "OPENCLAW_OFFLINE": "1"},
        files={"~/openclaw.json": json.dumps(config)} | NO_RETRIES,
        is_last_line=_ends_report,
    )


def _board_command(launch: Launch) -> Command:
    if launch.remembers:
        raise InputError(f"--memory native needs a later OpenClaw than {launch.version}. Leave out the version.")
    if launch.effort not in (None, *BOARD_EFFORTS):
        raise InputError(
            f"openclaw@{launch.version} cannot send the effort {launch.effort!r}. "
            f"Choose from {', '.join(BOARD_EFFORTS)}."
        )
    defaults = {"model": f"gateway/{launch.model.wire_name}", "workspace": launch.workspace, "skipBootstrap": True}
    config = {
        "update": {"checkOnStart": False},
        "plugins": {"enabled": False},
        "agents": {"defaults": defaults, "list": [{"id": "main", "skills": []}]},
        "tools": {"allow": ["exec", "read"]},
        "messages": {"suppressToolErrors": True},  # Or a warning follows the answer, as if the model had said it.
        "models": {"mode": "replace", "providers": {"gateway": provider(launch)}},
    }
    flags = f"--local --json --session-id question --timeout {NEVER_SECONDS} --thinking {launch.effort or 'off'}"
    return Command(
        f'{launch.program} agent {flags} --message="$(cat prompt.txt)"',
        env={"OPENCLAW_NO_RESPAWN": "1"},
        files={"~/.openclaw/openclaw.json": json.dumps(config)} | NO_RETRIES,
        is_last_line=_ends_report,
    )


def _ends_report(line: str) -> bool:
    return line.rstrip() == "}"


def answer(stdout: str) -> Answer:
    """The output is one indented JSON object."""
    try:
        report, _ = json.JSONDecoder().raw_decode(stdout, f"\n{stdout}".index("\n{"))
    except ValueError:
        return UNFINISHED
    match report:
        case {"ok": True}:
            return Answer(str(report.get("final") or ""))
        # The board's version lists each thing that the model said, or in their place its own account of a failure.
        case {"payloads": list(said), "meta": {"stopReason": "stop" | "length", "aborted": False}}:
            return Answer(said[-1]["text"] if said else "")
        case {"payloads": [{"text": reason}, *_]} | {"error": {"message": reason}} | {"status": reason}:
            return Answer("", error=f"OpenClaw failed: {reason}")
    return UNFINISHED


ADAPTER = Adapter(
    Package("openclaw", "2026.9.6", "openclaw/openclaw.mjs", node=True, remove=PENDING_MARKS),
    EVERY_PROTOCOL,
    command,
    answer,
    always_final,
)
