"""Anthropic's count_tokens, which is free and which Claude Code calls before it reads a large file."""

import time
from contextlib import suppress
from dataclasses import replace

import aiohttp
import anyio
from aiohttp import web

from harness.gateway.accounts import Account
from harness.gateway.downstream import json_response
from harness.gateway.exchange import Services, new_call
from harness.gateway.tokens import prompt_tokens
from harness.gateway.upstream import Request, send
from harness.wire import MESSAGES
from harness.wire.codec import encode
from harness.wire.reply import Usage

COUNTING = replace(MESSAGES, path="messages/count_tokens")


async def count_request(services: Services, account: Account, request: Request) -> web.Response:
    """The provider's count if it gives one, and otherwise ours."""
    if request.route.transport == "http" and "messages" in request.route.wires:
        free = {"wire": "count_tokens", "usage": Usage(), "estimated": False, "cost_usd": 0.0}
        call = new_call(account, request).model_copy(update=free)
        if await services.books.admit(call):
            with suppress(aiohttp.ClientError, TimeoutError):
                async with send(services.http, request) as reply:
                    body = b"".join([chunk async for chunk in reply.chunks])
                ending = {"state": "settled", "ended": True, "http_status": reply.status}
                await services.books.record(call.model_copy(update=ending | {"seconds": time.time() - call.time}))
                if reply.status == 200:
                    return json_response(body)
    tokens = await anyio.to_thread.run_sync(prompt_tokens, request.conversation)
    return json_response(encode({"input_tokens": tokens}))
