"""Translation between protocols.

litellm translates, and is pointed back at the gateway. So the translated request is retried, capped and
metered like any other, from the provider's own bytes, and litellm never holds a key.
"""

from collections.abc import AsyncIterator
from typing import Any

import anyio
from aiohttp import web

from harness.gateway.accounts import Account, Fault
from harness.gateway.catalogue import load_litellm
from harness.gateway.downstream import Stream, error_response, halt_response, json_response
from harness.gateway.upstream import Request
from harness.wire import CHAT, EMBEDDINGS, MESSAGES, RESPONSES
from harness.wire.codec import DONE, encode, frame
from harness.wire.messages import Json

NO_TIMEOUT = 86_400.0  # The trial's own timeout ends a call.


async def translate(url: str, account: Account, request: Request, stream: Stream) -> web.StreamResponse:
    with account.paused():  # The first import takes seconds.
        litellm = await anyio.to_thread.run_sync(load_litellm, abandon_on_cancel=True)
    reader = request.wire.reader()
    response: web.StreamResponse = stream.response
    try:
        reply = await _call(litellm, url, account, request)
        if request.body.get("stream"):
            async for chunk in _frames(reply, request):
                reader.feed(chunk)
                await stream.write(chunk)
        else:
            body = _plain(reply)
            reader.read_whole(body)
            response = json_response(encode(body))
    except Exception as error:
        if not account.fault:
            account.fail(Fault("infra_error", f"litellm could not translate the call: {str(error)[:400]}"))
        if stream.started:
            return stream.abort()
        fault = account.fault
        return error_response(400, fault.reason) if fault and not fault.final else halt_response()
    if account.transcript and account.last_call and request.wire is not EMBEDDINGS:
        account.transcript.add(request.conversation, reader.message(), account.last_call.id)
    return response


async def _call(litellm: Any, url: str, account: Account, request: Request) -> Any:
    model, far_side = request.route.model, request.route.wires[0]
    provider = {"messages": "anthropic", "responses": "openai", "chat": "hosted_vllm", "gemini": "gemini"}[far_side]
    arguments = request.litellm_arguments() | {
        "model": f"{provider}/{model.wire_name}",
        "api_base": url if far_side == "messages" else f"{url}/v1",
        "api_key": account.bridge_token,
        "timeout": NO_TIMEOUT,
        "max_retries": 0,
    }
    if request.wire is MESSAGES:
        return await litellm.anthropic.messages.acreate(**arguments)
    if request.wire is RESPONSES:
        return await litellm.aresponses(**arguments, use_chat_completions_api=True)
    if far_side == "responses":
        arguments["model"] = f"openai/responses/{model.wire_name}"
    return await litellm.acompletion(**arguments)


async def _frames(events: AsyncIterator[Any], request: Request) -> AsyncIterator[bytes]:
    async for event in events:
        yield event if isinstance(event, bytes) else frame(_plain(event))
    if request.wire is CHAT:
        yield DONE


def _plain(value: Any) -> Json:
    return dict(value if isinstance(value, dict) else value.model_dump(mode="json", exclude_none=True, warnings=False))
