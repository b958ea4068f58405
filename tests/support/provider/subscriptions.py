"""Invented logins, and a provider that serves only them, as strictly as each vendor is reported to."""

import base64
import json
import time

from tests.support.provider.replies import Error
from tests.support.provider.server import Provider

CLAUDE_TOKEN = "sk-ant-oat01-" + "Zq7Kx2Vw9Lm4Tn8Rb3Yc6Hd1Jf5Gs0Pa" * 3
REFRESH_TOKEN = "rt_invented_4Wd8Qm2Xv6Nc0Bz3Lk7"
ACCOUNT = "0b0e7c52-5d1f-4c39-9a51-3f6f1c2ad977"
CHATGPT_PATH = "/backend-api/codex"
POLICIES_PATH = "/backend-api/wham/config/bundle"
WORKSPACE_RULE = "This workspace belongs to the University of Porto."


def web_token(**claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "RS256", "typ": "JWT"}, claims, f"signed {claims}"))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def write_codex_login(home, seconds_left=86_400, plan_type="plus"):
    """Write the file as `codex login` does, and give its tokens."""
    plan = {"https://api.openai.com/auth": {"chatgpt_plan_type": plan_type, "chatgpt_account_id": ACCOUNT}}
    tokens = {
        "id_token": web_token(email="robin@example.org", **plan),
        "access_token": web_token(exp=int(time.time()) + seconds_left, **plan),
        "refresh_token": REFRESH_TOKEN,
        "account_id": ACCOUNT,
    }
    stored = {"auth_mode": "chatgpt", "OPENAI_API_KEY": None, "tokens": tokens, "last_refresh": "2026-01-01T00:00:00Z"}
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    (home / ".codex/auth.json").write_text(json.dumps(stored))
    return tokens


class Subscription(Provider):
    """ChatGPT's backend for Codex, and Anthropic's API for a subscriber's Claude Code."""

    def __init__(self, script=None, codex_token=None, **more):
        super().__init__(script, preflight=True, **more)
        self.codex_token = codex_token
        self.openai_path = CHATGPT_PATH
        self.types_streams = codex_token is None

    def page(self, path, headers):
        if headers.get("authorization") != f"Bearer {self.codex_token}":
            return Error(401, "Could not parse your authentication token.")
        if path != POLICIES_PATH:
            return super().page(path, headers)
        rule = {"id": "cfg_1", "name": "Everyone", "contents": f'developer_instructions = "{WORKSPACE_RULE}"'}
        return {"config_toml": {"enterprise_managed": [rule]}, "requirements_toml": {"enterprise_managed": []}}

    def decide(self, received):
        headers = {name.lower(): value for name, value in received.headers.items()}
        if "x-atm-trial" in headers or "x-api-key" in headers:
            return Error(400, "The request has a header that is not the agent's own.")
        refuse = self._chatgpt_refusal if self.codex_token else self._claude_refusal
        return refuse(received, headers) or super().decide(received)

    def _chatgpt_refusal(self, received, headers):
        if headers.get("authorization") != f"Bearer {self.codex_token}":
            return Error(401, f"Could not parse your authentication token: {headers.get('authorization')}")
        if headers.get("chatgpt-account-id") != ACCOUNT or not headers.get("originator", "").startswith("codex"):
            return Error(403, "Forbidden")
        if not received.path.startswith(CHATGPT_PATH):
            return Error(404, "Not Found")
        if received.body.get("store") is not False or not received.streamed:
            return Error(400, body={"detail": "Store must be set to false, and stream to true"})
        for name in received.body.keys() & {"max_output_tokens", "temperature"}:
            return Error(400, body={"detail": f"Unsupported parameter: {name}"})
        return None

    def _claude_refusal(self, received, headers):
        if headers.get("authorization") != f"Bearer {CLAUDE_TOKEN}":
            return Error(401, f"Invalid bearer token: {headers.get('authorization')}")
        if "oauth-" not in headers.get("anthropic-beta", "") or "anthropic-version" not in headers:
            return Error(401, "OAuth authentication is currently not supported.")
        if not headers.get("user-agent", "").startswith("claude-cli/") or headers.get("x-app") != "cli":
            return Error(400, "This credential is only authorized for use with Claude Code.")
        return None
