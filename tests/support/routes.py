"""The ways in which an agent reaches its model, each with a provider that serves no other way."""

import os
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from tests.support.agents import HOME_MODEL
from tests.support.provider import KEY, Error, Provider
from tests.support.provider.subscriptions import CLAUDE_TOKEN, Subscription, write_codex_login

OWN_PROTOCOL = {"codex": "responses", "claude-code": "messages"}
THIRD_PARTY_MODEL = "moonshot/kimi-k3.1-pro"


class ThirdParty(Provider):
    """A server of one protocol, which reads its key only as a bearer token."""

    def __init__(self, script, protocol):
        super().__init__(script)
        self.protocol = protocol

    def decide(self, received):
        headers = {name.lower(): value for name, value in received.headers.items()}
        if headers.get("authorization") != f"Bearer {KEY}":
            return Error(401, "Invalid Authentication")
        if received.wire != self.protocol:
            return Error(404, "Not Found")
        return super().decide(received)


@dataclass(frozen=True)
class Case:
    """An agent, its model and its route: `key`, `protocol` for a third party's server, or `login`."""

    agent: str
    model: str
    route: str = "key"

    @classmethod
    def usual(cls, agent, route="key"):
        return cls(agent, THIRD_PARTY_MODEL if route == "protocol" else HOME_MODEL[agent], route)

    def __str__(self):
        return f"{self.agent}-{self.model}-{self.route}"

    @property
    def protocol(self):
        return OWN_PROTOCOL[self.agent] if self.route == "protocol" else None

    def flags(self, provider):
        flags = {"agent": self.agent, "model": self.model, "base_url": provider.base_url(self.model)}
        return flags | {"protocol": self.protocol, "login": self.route == "login" or None}

    @contextmanager
    def served(self, script, home):
        """Start the route's provider, with its key or login in the environment. `home` is an empty folder."""
        variables = {"MOONSHOT_API_KEY": KEY}
        if self.route == "login":
            tokens = write_codex_login(home)
            variables = {"CODEX_HOME": str(home / ".codex"), "CLAUDE_CODE_OAUTH_TOKEN": CLAUDE_TOKEN}
            provider = Subscription(script, tokens["access_token"] if self.agent == "codex" else None)
        elif self.route == "protocol":
            provider = ThirdParty(script, self.protocol)
        else:
            provider = Provider(script)
        with patch.dict(os.environ, variables), provider:
            yield provider
