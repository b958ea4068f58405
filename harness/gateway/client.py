"""How code in this process calls a model: through the gateway, like any agent."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import aiohttp
import orjson

if TYPE_CHECKING:
    from harness.gateway.accounts import Account

Json = dict[str, Any]


class ModelCallError(Exception):
    """The gateway or the provider refused a call. The account has recorded why."""


@dataclass(frozen=True)
class ModelClient:
    """One account's access to the gateway. Hand `url` (or `port`) and `token` to another program."""

    port: int
    account: "Account"
    http: aiohttp.ClientSession

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def token(self) -> str:
        return self.account.token

    async def chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        tools: Sequence[Json] = (),
        schema: Mapping[str, Any] | None = None,
    ) -> Json:
        """The assistant's Chat Completions message, from the account's model at its effort."""
        body: Json = {"model": self.account.routes[0].model.wire_name, "messages": messages}
        if self.account.effort:
            body["reasoning_effort"] = self.account.effort
        if tools:
            body["tools"] = tools
        if schema:
            shape = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        reply = await self._post("chat/completions", body)
        try:
            return dict(reply["choices"][0]["message"])
        except (LookupError, TypeError) as error:
            self.account.fail("infra_error", "The provider's reply held no message.")
            raise ModelCallError("The provider's reply held no message.") from error

    async def embed(self, model: str, texts: Sequence[str]) -> list[list[float]]:
        """Vectors from a declared side model."""
        reply = await self._post("embeddings", {"model": model, "input": texts, "encoding_format": "float"})
        return [row["embedding"] for row in sorted(reply["data"], key=lambda row: row["index"])]

    @contextmanager
    def charged_to(self, other: "ModelClient") -> Iterator[None]:
        """Count this token's calls as `other`'s, for a long-lived program that serves one trial at a time."""
        self.account.payer = other.account
        try:
            yield
        finally:
            self.account.payer = None

    async def _post(self, route: str, body: Json) -> Json:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        try:
            async with self.http.post(f"{self.url}/v1/{route}", data=_encode(body), headers=headers) as response:
                reply: Json = orjson.loads(await response.read())
        except (aiohttp.ClientError, orjson.JSONDecodeError) as error:
            self.account.fail("infra_error", f"The model call broke off: {error}")
            raise ModelCallError(str(error)) from error
        if response.status != 200:
            raise ModelCallError(f"HTTP {response.status}: {reply.get('error', reply)}")
        return reply


def _encode(body: Json) -> bytes:
    import json

    return json.dumps(body, ensure_ascii=False).encode(errors="replace")
