"""Moonshot AI's Kimi Code."""

import json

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
    events,
    parse_event,
)
from harness.systems.base import Answer
from sandboxes import Command

FLAGS = "--output-format stream-json --skills-dir ~/skills"  # Naming a folder stops its own search for skills.
TYPES = {"chat": "openai", "responses": "openai_responses", "messages": "anthropic"}
TOOLS = ("Bash", "Read", "Grep", "Glob", "Write", "Edit")  # Naming them is what removes the web and subagents.
SWITCHES = {"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_NO_AUTO_UPDATE": "1", "KIMI_DISABLE_CRON": "1"}
# One of its own skills has no switch, but gives way to ours of the same name.
HIDDEN_SKILL = "---\nname: write-goal\ndescription: Unused.\ndisable-model-invocation: true\n---\nUnused.\n"
LAST_EVENT = "session.resume_hint"  # Only a turn that completed has it.
# It takes a prompt only as an argument, and Linux limits one to 128 kB. So Node adds it, from standard input.
ADD_PROMPT = """if (process.env.NODE_OPTIONS) process.argv.push("--prompt=" + require("fs").readFileSync(0, "utf8"));
delete process.env.NODE_OPTIONS;
"""


def command(launch: Launch) -> Command:
    abilities = {"tool_use": True, "image_in": launch.model.vision, "thinking": launch.reasoning}
    optional = {"ReadMediaFile": launch.model.vision, "Skill": launch.skills, "mcp__*": launch.servers}
    settings: Json = {
        "default_model": "model",
        "providers.gateway.type": TYPES[launch.protocol],
        "providers.gateway.base_url": launch.base_url,
        "providers.gateway.api_key": launch.token,
        "models.model.provider": "gateway",
        "models.model.model": launch.model.wire_name,
        "models.model.max_context_size": launch.model.context_window,
        "models.model.max_output_size": launch.model.max_output,
        "models.model.capabilities": [name for name, has in abilities.items() if has],
        "tools.enabled": [*TOOLS, *(name for name, wanted in optional.items() if wanted)],
        "builtin_product_skills": False,
        "loop_control.max_attempts_per_step": 1,
        "background.print_background_mode": "exit",  # Or a command that ends late starts a turn after the answer.
        "mcp.startup_timeout_ms": NEVER_MS if launch.servers else 60_000,  # A change would refuse a resume.
        "mcp.tool_timeout_ms": NEVER_MS,
    }
    if launch.effort in ("on", "off"):  # Its own words, for which it sends no effort.
        raise InputError(f"Kimi Code cannot send the effort {launch.effort!r}. Name one of the provider's levels.")
    if launch.effort:
        settings["thinking.effort"] = launch.effort
        if launch.protocol == "messages":
            settings["models.model.adaptive_thinking"] = True
    config = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
    servers = {name: server.model_dump(exclude={"type"}) for name, server in launch.servers.items()}
    return Command(
        launch.copy_skills("~/skills") + f"{launch.program} {FLAGS} < prompt.txt",
        env=SWITCHES | {"NODE_OPTIONS": f"--require {launch.home}/add-prompt.cjs"},
        files={
            "~/add-prompt.cjs": ADD_PROMPT,
            "~/skills/write-goal/SKILL.md": HIDDEN_SKILL,
            "~/.kimi-code/config.toml": config,
            "~/.kimi-code/mcp.json": json.dumps({"mcpServers": servers}),
        },
        is_last_line=lambda line: parse_event(line).get("type") == LAST_EVENT,
        is_log=True,
        # The whole of each output that it cut for the model.
        disposable=tuple(
            f".kimi-code/sessions/*/*/agents/*/{kept}" for kept in ("tasks/*/output.log", "tool-results/*")
        ),
    )


def answer(stdout: str) -> Answer:
    """It reports a failure only on standard error, after printing whatever the model had said."""
    text = ""
    for event in events(stdout):
        match event:
            case {"role": "assistant", "tool_calls": _} | {"role": "tool"}:
                text = ""
            case {"role": "assistant", "content": str(said)}:
                text = said
            case {"role": "meta", "type": kind} if kind == LAST_EVENT:
                return Answer(text)
    return UNFINISHED


ADAPTER = Adapter(
    Package("@moonshot-ai/kimi-code", "2.1.0", "@moonshot-ai/kimi-code/dist/main.mjs", node=True),
    EVERY_PROTOCOL,
    command,
    answer,
    always_final,
    ("skills", "mcp"),
)
