"""OpenAI's Codex CLI."""

import json
import re

from harness.gateway.logins import CHATGPT_PATH, TRIAL_HEADER, codex_login_files
from harness.gateway.models import ModelInfo, describe_model
from harness.systems.agents.adapter import (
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

# The sandbox is ours: Codex's own cannot start inside it, and then every shell command fails.
FLAGS = "--json --skip-git-repo-check --ephemeral --dangerously-bypass-approvals-and-sandbox"
FEATURES_OFF = (
    *("apps", "plugins", "goals", "image_generation"),
    *("shell_snapshot", "unbounded_connection_retries"),
)
# From the table in Codex 0.177.3: the models whose window a setting can raise, by prefix, and the window that it
# keeps them to otherwise. It holds every other model to its own window whatever the setting.
OWN_WINDOWS = {
    **dict.fromkeys(("gpt-5.6-sol", "gpt-5.6-terra", "gpt-5.6-luna", "gpt-6-sol", "gpt-6-luna"), 272_000),
    **dict.fromkeys(("gpt-6-astra", "gpt-6.2-astra", "gpt-6.3-astra", "gpt-daybreak-blue-latest"), 272_000),
    **dict.fromkeys(("gpt-6.1-sol", "gpt-6.1-terra", "gpt-6.2-sol"), 500_000),
}


def command(launch: Launch) -> Command:
    settings: Json = {
        "model": launch.model.wire_name,
        "model_context_window": launch.model.context_window,
        # A provider of our own: the built-in one first spends seconds on WebSockets.
        "model_provider": "gateway",
        "model_providers.gateway.name": "gateway",
        "model_providers.gateway.base_url": launch.base_url,
        "model_providers.gateway.env_key": "ATM_TOKEN",
        "model_providers.gateway.wire_api": "responses",
        "model_providers.gateway.request_max_retries": 0,
        "model_providers.gateway.stream_max_retries": 0,
        "model_providers.gateway.stream_idle_timeout_ms": NEVER_MS,
        "allow_login_shell": False,  # A login shell resets PATH, and loses the view's commands.
        "check_for_update_on_startup": False,
        "web_search": "disabled",
        "analytics.enabled": False,
        "tools.experimental_request_user_input.enabled": False,
        "skills.bundled.enabled": False,
        "features.view_image": launch.model.vision,
        **{f"features.{name}": False for name in FEATURES_OFF},
    }
    if tuple(map(int, launch.version.split(".")[:2])) >= (0, 145):
        settings["agents.enabled"] = False
        if _raises_window_unasked(launch.model):
            del settings["model_context_window"]
    else:
        # Earlier versions refuse that key, and send no effort to a model that they do not know.
        settings["features.multi_agent"] = False
        if launch.effort:
            settings["model_supports_reasoning_summaries"] = True
    if launch.effort:
        settings["model_reasoning_effort"] = launch.effort
    if launch.login:
        del settings["model_providers.gateway.env_key"]
        settings["model_providers.gateway.requires_openai_auth"] = True
        settings[f"model_providers.gateway.env_http_headers.{TRIAL_HEADER}"] = "ATM_TOKEN"
        settings["cli_auth_credentials_store"] = "file"
        settings["chatgpt_base_url"] = launch.url + CHATGPT_PATH  # Or it spends seconds on trying to reach ChatGPT.
    if launch.skills:
        settings["features.omit_skill_descriptions"] = False
    for name, server in launch.servers.items():
        given = {
            "command": server.command,
            "args": server.args,
            "required": True,
            "startup_timeout_sec": NEVER_MS // 1000,
            "tool_timeout_sec": NEVER_MS // 1000,
            "omit_tools_from": ["deferred"],  # Or the model is told only the server's name, and must search for them.
        }
        given |= {f"env.{json.dumps(variable)}": value for variable, value in server.env.items()}
        settings |= {f"mcp_servers.{name}.{key}": value for key, value in given.items()}
    config = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
    schema = {"~/reply-schema.json": launch.reply_schema} if launch.reply_schema else {}
    flags = f"{FLAGS} --output-schema ~/reply-schema.json" if schema else FLAGS
    if launch.plugin:  # Its hooks read the session's record, and nobody is there to approve them.
        flags = flags.replace("--ephemeral", "--dangerously-bypass-hook-trust")
    login = codex_login_files(launch.token) if launch.login else {}
    return Command(
        launch.copy_skills("~/.codex/skills") + f"{launch.program} exec {flags} - < prompt.txt",
        env={"ATM_TOKEN": launch.token},
        files={"~/.codex/config.toml": config} | schema | login,
        is_last_line=lambda line: parse_event(line).get("type") in ("turn.completed", "turn.failed"),
        is_log=True,
    )


def _raises_window_unasked(model: ModelInfo) -> bool:
    """Whether the window is the model's full one, not the user's choice, and larger than Codex would use."""
    name = re.sub(r"^[\w-]+/(?!.*/)", "", model.wire_name)  # Codex looks past one namespace.
    exceeds = any(name.startswith(prefix) and model.context_window > own for prefix, own in OWN_WINDOWS.items())
    return exceeds and (model.window_published or model.context_window == describe_model(model.name).context_window)


def answer(stdout: str) -> Answer:
    text = ""
    for event in events(stdout):
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(said)}}:
                text = said
            # It worked on, so that was a remark. A background command may still complete after the answer.
            case {"type": "item.started"} | {"type": "item.completed", "item": {"type": "reasoning" | "file_change"}}:
                text = ""
            case {"type": "turn.completed"}:
                return Answer(text)
            case {"type": "turn.failed", "error": {"message": message}}:
                return Answer("", error=f"Codex failed: {message}")
    return UNFINISHED


ADAPTER = Adapter(
    Package("@openai/codex", "0.177.3", "@openai/codex*/vendor/*-linux-*/*/codex"),
    ("responses",),
    command,
    answer,
    always_final,
    ("skills", "mcp"),
)
