"""The user's own subscription, which only its vendor's agent may use.

The agent is given the login and sends it itself. The gateway passes that on, and never adds it to a request.
"""

import base64
import json
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from harness.errors import InputError
from harness.gateway.credentials import find_key
from harness.gateway.redaction import SHORTEST_PART
from harness.userfiles import MEGABYTE, read_json

TRIAL_HEADER = "x-atm-trial"  # Carries the trial's token, since the login has the usual header.
CHATGPT_PATH = "/backend-api"  # At the gateway, for what Codex asks of ChatGPT beside its model.
CLAUDE_VARIABLE = "CLAUDE_CODE_OAUTH_TOKEN"
RENEW_CLAUDE = f"Run `claude setup-token`, and then: export {CLAUDE_VARIABLE}=..."
RENEW_CODEX = "Run `codex login`."
ONLY_THE_AGENT = (
    "Only the agent itself may use a login, and another program called its model. Leave out --login to run this on a"
    " key."
)
REFRESH_SECONDS = 300  # Codex tries to refresh a token this long before it expires, which no trial can do.
NEVER_STALE = "2100-01-01T00:00:00Z"  # Codex also refreshes a login whose last refresh is over a week old.
NOBODY = "e30.e30.e30"  # An ID token with no claims.
HIDDEN = "[login]"
PIECE = 16  # Characters. An agent may cut a long output in the middle of a token.
NOT_PASSED_ON = {TRIAL_HEADER, "host", "connection", "keep-alive", "transfer-encoding", "te", "upgrade", "expect"}
NOT_PASSED_ON |= {"content-length", "content-type", "content-encoding", "accept-encoding"}


@dataclass(frozen=True, repr=False)
class Login:
    """A login, and what an agent's sandbox is given of it."""

    token: str
    renewal: str  # How to get a new one.
    env: Mapping[str, str] = field(default_factory=dict, compare=False)
    files: Mapping[str, str] = field(default_factory=dict, compare=False)
    other_secrets: tuple[str, ...] = ()
    expires: float | None = None  # In Unix seconds, if the token says.

    @property
    def problem(self) -> str | None:
        """Why no agent can work with it now."""
        if self.expires is not None and self.expires - time.time() < REFRESH_SECONDS:
            return f"The login has expired, or will within minutes. {self.renewal} Then run this again."
        return None

    def require_valid(self) -> None:
        if self.problem:
            raise InputError(self.problem)

    def is_sent_in(self, headers: Mapping[str, str]) -> bool:
        return headers.get("Authorization") == f"Bearer {self.token}"

    def hide(self, text: str) -> str:
        """Take the login out of a text, and any long piece of it."""
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return text

    @cached_property
    def _secrets(self) -> list[str]:
        wholes = [secret for secret in (self.token, *self.other_secrets) if len(secret) >= SHORTEST_PART]
        pieces = (secret[start : start + PIECE] for secret in wholes for start in range(0, len(secret), PIECE))
        return [*sorted(wholes, key=len, reverse=True), *(piece for piece in pieces if len(piece) == PIECE)]


def read_claude_login() -> Login:
    """Take the token that the user exports. Anthropic's terms leave Claude Code's own files to Claude Code."""
    token = find_key(CLAUDE_VARIABLE)
    if not token:
        raise InputError(f"{CLAUDE_VARIABLE} is not set, and --login needs it for Claude Code. {RENEW_CLAUDE}")
    return Login(token, RENEW_CLAUDE, env={CLAUDE_VARIABLE: token})


def read_codex_login() -> Login:
    """Copy the login without its refresh token. That works once, so a trial that used it would log the user out."""
    path = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser() / "auth.json"
    if not path.is_file():
        raise InputError(
            f"{path} does not exist, and --login needs it for Codex. {RENEW_CODEX} If Codex keeps its login in the"
            ' keyring, first set cli_auth_credentials_store = "file" in its config.toml.'
        )
    try:
        stored = read_json(path, limit=MEGABYTE)
    except InputError:  # Its message may quote the file.
        raise InputError(f"{path} cannot be read as JSON. {RENEW_CODEX}") from None
    match stored:
        case {"tokens": {"access_token": str(access), "id_token": str(identity), **others}} if access and identity:
            account = str(others.get("account_id") or "") or None
        case _:
            raise InputError(f"{path} holds no ChatGPT login. {RENEW_CODEX} Choose to sign in with ChatGPT.")
    files = codex_login_files(access, identity, account)
    return Login(access, RENEW_CODEX, files=files, other_secrets=(identity, str(account)), expires=_expiry(access))


def codex_login_files(access: str, identity: str = NOBODY, account: str | None = None) -> dict[str, str]:
    tokens = {"id_token": identity, "access_token": access, "refresh_token": "", "account_id": account}
    return {"~/.codex/auth.json": json.dumps({"OPENAI_API_KEY": None, "tokens": tokens, "last_refresh": NEVER_STALE})}


def _expiry(token: str) -> float | None:
    """Read a JSON Web Token's `exp`."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return float(claims["exp"])
    except (ValueError, LookupError, TypeError):
        return None


@dataclass(frozen=True)
class Vendor:
    """Whose subscription an agent runs on."""

    provider: str
    base_url: str
    read_login: Callable[[], Login]


VENDORS = {  # By agent.
    "codex": Vendor("openai", "https://chatgpt.com/backend-api/codex", read_codex_login),
    "claude-code": Vendor("anthropic", "https://api.anthropic.com", read_claude_login),
}


def agents_own_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Give all that the agent sent for its vendor, so that the vendor sees which client is calling."""
    own: dict[str, str] = {}
    for name, value in headers.items():
        name = name.lower()
        if name not in NOT_PASSED_ON:
            own[name] = f"{own[name]},{value}" if name in own else value
    return own
