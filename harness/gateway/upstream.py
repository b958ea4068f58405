"""Sending one request to a provider."""

import re
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

import aiohttp
import anyio

from harness.gateway.catalogue import load_litellm
from harness.gateway.certificates import is_untrusted, share_with_litellm, trusted
from harness.gateway.routes import Route
from harness.gateway.thoughts import Slot
from harness.wire import Wire
from harness.wire.chat.replies import read_usage
from harness.wire.codec import encode
from harness.wire.messages import Conversation, Json

COUNTER = re.compile(r'"\w*token\w*"\s*:\s*(\d+)', re.IGNORECASE)
NO_TIMEOUT = 86_400.0  # For litellm: our own timeouts end a call.


@dataclass(frozen=True)
class Request:
    route: Route
    wire: Wire
    body: Json
    headers: Mapping[str, str]
    conversation: Conversation
    translated: bool = False
    slot: Slot | None = None  # Set if the caller cannot bring the reply's thinking back itself.

    @property
    def streams(self) -> bool:
        return self.wire.streams(self.body)


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    chunks: AsyncIterator[bytes]
    estimated: bool = False  # Its usage may be litellm's own count.

    def is_stream(self, asked_for_one: bool) -> bool:
        """ChatGPT's backend gives its streams no type."""
        kind = self.headers.get("Content-Type")
        return asked_for_one if kind is None else "text/event-stream" in kind


@asynccontextmanager
async def send(http: aiohttp.ClientSession, request: Request) -> AsyncIterator[Reply]:
    route = request.route
    if route.transport == "offline":
        from harness.offline import serve

        yield _local_reply(request, serve(request.wire, request.conversation))
    elif route.transport == "litellm":
        yield await _ask_litellm(request)
    else:
        headers = {"Content-Type": "application/json", **route.credentials, **request.headers}
        async with http.post(
            route.url(request.wire.path),
            data=aiohttp.BytesPayload(encode(request.body)),
            headers=headers,
            proxy=route.proxy,
            ssl=trusted() if route.is_secure else True,
            allow_redirects=False,  # A redirect would carry the key elsewhere.
        ) as response:
            yield Reply(response.status, response.headers, response.content.iter_any())


async def _ask_litellm(request: Request) -> Reply:
    """For a provider with a protocol or signature of its own, such as Bedrock."""
    litellm = await anyio.to_thread.run_sync(load_litellm)
    route = request.route
    asked = request.wire.litellm_arguments(request.body)
    arguments = {name: value for name, value in asked.items() if "stream" not in name}
    share_with_litellm()
    heard: Json = {}
    arguments |= {
        "model": route.model.name,
        "api_base": route.base_url,
        "api_key": route.key,
        "max_retries": 0,
        "timeout": NO_TIMEOUT,
        "logger_fn": heard.update,
    }
    try:
        reply = await request.wire.call_litellm(litellm, arguments)
    except Exception as error:
        if is_untrusted(error):
            raise aiohttp.ClientConnectionError(str(error)) from error
        response = getattr(error, "response", None)
        headers = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", None) or {}
        body = encode({"error": {"message": str(error)}})
        return Reply(getattr(error, "status_code", 500), headers, _chunks([body]))
    whole = reply.model_dump(mode="json", exclude_none=True, warnings=False)
    reported = _was_reported(whole.get("usage") or {}, str(heard.get("original_response")))
    return replace(_local_reply(request, whole), estimated=not reported)


def _was_reported(given: Json, original: str) -> bool:
    """litellm invents usage that it is not given, so look for its counts in the provider's own reply."""
    usage = read_usage(given)
    counts = {0, *map(int, COUNTER.findall(original))}
    return bool(counts & {usage.prompt, usage.input} and counts & {usage.output, usage.output - usage.reasoning})


def _local_reply(request: Request, body: Json) -> Reply:
    if request.streams:
        return Reply(200, {"Content-Type": "text/event-stream"}, _chunks(request.wire.render_stream(body)))
    return Reply(200, {}, _chunks([encode(body)]))


async def _chunks(pieces: Iterable[bytes]) -> AsyncIterator[bytes]:
    for piece in pieces:
        yield piece
