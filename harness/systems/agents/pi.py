"""Pi."""

import json
import shlex

from harness.systems.agents.adapter import (
    EVERY_PROTOCOL,
    NEVER_MS,
    UNFINISHED,
    Adapter,
    Json,
    Launch,
    Package,
    always_final,
    events,
    parse_event,
    release,
)
from harness.systems.base import Answer
from sandboxes import Command

FLAGS = "--print --mode json --offline --no-session"
UNBUNDLED_UNTIL = (0, 76)  # Checked on 0.75.4, the official board's version, which has no MCP either.
# Its own MCP extension, which by itself goes on without a server after 10 s.
PATIENT_MCP = f"""import {{ createMcpExtension }} from "@earendil-works/pi-coding-agent";
export default createMcpExtension({{ startupWaitMs: {NEVER_MS} }});
"""
APIS = {"chat": "openai-completions", "responses": "openai-responses", "messages": "anthropic-messages"}


def provider(launch: Launch, **model: object) -> Json:
    """The gateway as a provider with one model. OpenClaw reads the same shape."""
    described = {
        "id": launch.model.wire_name,
        "name": launch.model.wire_name,
        "reasoning": launch.reasoning,
        "input": launch.modalities,
        "contextWindow": launch.model.context_window,
        "maxTokens": launch.model.max_output,
    }
    return {
        "baseUrl": launch.base_url,
        "api": APIS[launch.protocol],
        "apiKey": launch.token,
        "models": [described | model],
    }


def command(launch: Launch) -> Command:
    settings = {
        "defaultProvider": "gateway",
        "defaultModel": launch.model.wire_name,
        "retry": {"enabled": False, "provider": {"maxRetries": 0, "timeoutMs": NEVER_MS}},
        "httpIdleTimeoutMs": 0,
        "cacheWarming": "off",
    }
    model: Json = {}
    if launch.effort:
        # Pi lowers levels that it does not know of a model, so one level is made to stand for the effort.
        settings["defaultThinkingLevel"] = "high"
        model["thinkingLevelMap"] = {"high": launch.effort}
        if launch.protocol == "messages":
            model["compat"] = {"forceAdaptiveThinking": True}
    no_mcp = "--no-mcp" if release(launch.version) >= UNBUNDLED_UNTIL else ""
    flags = [
        "--no-extensions",
        "--extension ~/.pi/mcp.ts" if launch.servers else no_mcp,
        f"--no-skills --skill {launch.skills}" if launch.skills else "--no-skills",
        "--no-prompt-templates",
        *([] if launch.instructions else ["--no-context-files"]),
        *(["--tools", shlex.quote(launch.tools)] if launch.tools else []),
    ]
    options = {"exposure": "direct", "timeout": NEVER_MS // 1000}
    servers = {name: server.model_dump() | options for name, server in launch.servers.items()}
    for_servers = {"~/.pi/agent/mcp.json": json.dumps({"mcpServers": servers}), "~/.pi/mcp.ts": PATIENT_MCP}
    return Command(
        f"{launch.program} {FLAGS} {' '.join(flags)} < prompt.txt",
        files={
            **(for_servers if servers else {}),
            "~/.pi/agent/settings.json": json.dumps(settings),
            "~/.pi/agent/models.json": json.dumps({"providers": {"gateway": provider(launch, **model)}}),
        },
        is_last_line=lambda line: parse_event(line).get("type") == "agent_settled",
        is_log=True,
        disposable=("pi-bash-*.log",),  # The whole of each output that it cut for the model.
    )


def answer(stdout: str) -> Answer:
    outcome = UNFINISHED
    for event in events(stdout):
        if event.get("type") == "turn_start":
            outcome = UNFINISHED
        match event.get("message") if event.get("type") == "message_end" else None:
            # Pi exits with 0 after an API error.
            case {"role": "assistant", "stopReason": "error" | "aborted"}:
                outcome = Answer("", error=f"Pi failed: {event['message'].get('errorMessage', 'aborted')}")
            case {"role": "assistant", "stopReason": "toolUse"}:
                outcome = UNFINISHED
            case {"role": "assistant", "content": list(blocks)} if any(b["type"] == "toolCall" for b in blocks):
                outcome = UNFINISHED
            case {"role": "assistant", "content": list(blocks)}:
                outcome = Answer("\n".join(block["text"] for block in blocks if block["type"] == "text"))
    return outcome


ADAPTER = Adapter(
    Package(
        "@earendil-works/pi-coding-agent",
        "1.10.0",
        "@earendil-works/pi-coding-agent/dist/bundle/cli.js",
        node=True,
        script="@earendil-works/pi-coding-agent/dist/cli.js",
        script_until=UNBUNDLED_UNTIL,
    ),
    EVERY_PROTOCOL,
    command,
    answer,
    always_final,
    ("skills", "mcp"),
)
