"""Anthropic's Claude Code."""

import json
import shlex

from harness.gateway.logins import CLAUDE_VARIABLE, TRIAL_HEADER
from harness.systems.agents.adapter import (
    MESSAGES_EFFORTS,
    NEVER_MS,
    PICTURES,
    UNFINISHED,
    Adapter,
    Launch,
    Package,
    always_final,
    events,
    parse_event,
)
from harness.systems.base import Answer
from sandboxes import Command

FLAGS = "--print --output-format stream-json --verbose --dangerously-skip-permissions"
TOOLS = "Bash,Read,Grep,Glob"  # Naming them is what removes web search, web fetch and subagents.
MODEL_VARIABLES = (
    *("ANTHROPIC_MODEL", "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL"),
    *(f"ANTHROPIC_DEFAULT_{family}_MODEL" for family in ("HAIKU", "SONNET", "OPUS")),
)
SETTINGS = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "API_TIMEOUT_MS": str(NEVER_MS),
    "API_FORCE_IDLE_TIMEOUT": "0",
    "CLAUDE_ENABLE_STREAM_WATCHDOG": "0",
    "CLAUDE_ENABLE_BYTE_WATCHDOG": "0",
    "IS_SANDBOX": "1",
}


def command(launch: Launch) -> Command:
    env = {
        **SETTINGS,
        **dict.fromkeys(MODEL_VARIABLES, launch.model.wire_name),
        "ANTHROPIC_BASE_URL": launch.base_url,
        "ANTHROPIC_API_KEY": launch.token,
        "CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(launch.model.context_window),
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(launch.model.max_output),
    }
    if launch.login:
        del env["ANTHROPIC_API_KEY"]  # It would outrank the login.
        env[CLAUDE_VARIABLE] = launch.token
        env["ANTHROPIC_CUSTOM_HEADERS"] = f"{TRIAL_HEADER}: {launch.token}"
    if launch.system_prompt and not launch.model.window_known:
        del env["CLAUDE_CODE_MAX_CONTEXT_TOKENS"]  # The benchmark's own runner tells it no window either.
    if not launch.model.name.startswith("anthropic/"):
        env["CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"] = "1"
    flags = []
    if launch.effort:
        # The flag alone is dropped or lowered where Claude Code believes that the model lacks that effort.
        env["CLAUDE_CODE_MODEL_CAPABILITIES"] = "effort"
        env["CLAUDE_CODE_EXTRA_BODY"] = json.dumps({"output_config": {"effort": launch.effort}})
    elif not launch.model.reasoning:
        env |= {"CLAUDE_CODE_DISABLE_THINKING": "1", "CLAUDE_CODE_EFFORT_LEVEL": "unset"}
    if not launch.model.vision:
        flags += ["--disallowedTools", ",".join(f"Read(//**/{pattern})" for pattern in PICTURES)]
    if launch.effort in MESSAGES_EFFORTS:
        flags += ["--effort", launch.effort]
    if launch.system_prompt:
        flags += ["--system-prompt", launch.system_prompt[0], "--append-system-prompt", launch.system_prompt[1]]
    if launch.reply_schema:
        flags += ["--json-schema", launch.reply_schema]
    own_tools = TOOLS
    if launch.remembers:
        del env["CLAUDE_CODE_DISABLE_AUTO_MEMORY"]
        own_tools += ",Write,Edit"  # Its instructions have it keep its memory with these.
    # A plug-in's hooks read the session's record.
    session = f"--plugin-dir {launch.plugin}" if launch.plugin else "--no-session-persistence"
    tools = f"--tools {shlex.quote(launch.tools or own_tools)} --strict-mcp-config --disable-slash-commands"
    if launch.skills or launch.plugin:
        tools = f"--tools {own_tools},Skill --strict-mcp-config"
        env["CLAUDE_CODE_DISABLE_BUNDLED_SKILLS"] = "1"
        flags += ["--settings", json.dumps({"enabledPlugins": {"cc-plugin-plugin-authoring@builtin": False}})]
    files = {}
    if launch.servers:
        env["MCP_TIMEOUT"] = str(NEVER_MS)  # Or it would go on without a server that is slow to start.
        files["~/mcp.json"] = json.dumps({"mcpServers": {name: s.model_dump() for name, s in launch.servers.items()}})
        flags.append(f"--mcp-config={launch.home}/mcp.json")
    return Command(
        launch.copy_skills("~/.claude/skills")
        + f"{launch.program} {FLAGS} {tools} {session} {shlex.join(flags)} < prompt.txt",
        env=env,
        files=files,
        is_last_line=lambda line: parse_event(line).get("type") == "result",
        is_log=True,
        disposable=(".claude/projects/*/*/tool-results/*",),  # The whole of each output that it cut for the model.
    )


def answer(stdout: str) -> Answer:
    for event in events(stdout):
        match event:
            # After an API error the subtype is still "success".
            case {"type": "result", "is_error": True}:
                reason = event.get("result") or event.get("errors") or event.get("subtype")
                return Answer("", error=f"Claude Code failed: {reason}")
            case {"type": "result", "structured_output": dict(reply)}:
                return Answer(json.dumps(reply))
            case {"type": "result"}:
                return Answer(str(event.get("result") or ""))
    return UNFINISHED


ADAPTER = Adapter(
    Package(
        "@anthropic-ai/claude-code",
        "2.1.358",
        "@anthropic-ai/claude-code-linux-*64/claude",
        script="@anthropic-ai/claude-code/cli.js",
        script_until=(2, 1, 113),
    ),
    ("messages",),
    command,
    answer,
    always_final,
    ("skills", "mcp"),
)
