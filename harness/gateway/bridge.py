"""Translation between protocols.

litellm translates, and is pointed back at the gateway. So the translated request is retried, capped and
metered like any other, from the provider's own bytes, and litellm never holds a key.
"""

from collections.abc import AsyncIterator
from typing import Any

from harness.gateway.accounts import Account, Fault
from harness.gateway.catalogue import load_litellm
from harness.gateway.downstream import WholeReply, error_reply, halt
from harness.gateway.normalise import normalise
from harness.gateway.upstream import NO_TIMEOUT, Request
from harness.threads import in_thread
from harness.wire import PROTOCOLS
from harness.wire.codec import decode, encode, frame
from harness.wire.content import drop_cache_marks
from harness.wire.messages import Json

OVERFLOW = "prompt is too long: it exceeds the context window of this model."


async def translate(url: str, account: Account, request: Request) -> WholeReply:
    """Serve a request in a protocol that its provider does not speak."""
    with account.clock.paused():  # The first import takes seconds.
        litellm = await in_thread(load_litellm)
    account.bridged_effort = request.conversation.named_effort
    account.bridged_limit = request.wire.output_limit(request.body)
    earlier = account.fault
    try:
        near_side, asked = request.wire.for_litellm(request.body, request.conversation)
        account.thoughts.restore_signatures(asked)
        if not PROTOCOLS[request.route.wires[0]].takes_cache_marks:
            drop_cache_marks(asked)
        arguments = near_side.litellm_arguments(asked) | _far_side(url, account, request)
        reply = await near_side.call_litellm(litellm, arguments)
        reader = near_side.reader()
        if request.streams:
            body = b"".join([chunk async for chunk in _frames(reply)]) + near_side.stream_end
            reader.feed(body)
        else:
            body = encode(_plain(reply))
            reader.read_whole(decode(body))
        sent = WholeReply(body, streamed=request.streams) if near_side is request.wire else None
        normal = normalise(request, reader, sent, request.conversation.call_id_keys)
    except Exception as error:
        if account.fault is earlier:
            said = request.route.redact(str(error))[:400]
            account.fail(Fault("infra_error", f"litellm could not translate the call: {said}"))
        return _rejection(account.fault, request)
    account.thoughts.keep_signatures(normal.message, reader.signatures())
    if account.transcript and account.last_reply:
        account.transcript.add(request.conversation, normal.message, account.last_reply)
    return normal.reply


def _rejection(fault: Fault | None, request: Request) -> WholeReply:
    """Word the far side's fault as the caller's own provider would, so that an agent knows when to compact."""
    wire = request.wire
    if fault is None or fault.final:
        return halt(wire)
    if fault.kind != "over_limit":
        return error_reply(wire, 400, fault.reason)
    reply = error_reply(wire, 400, f"{OVERFLOW} {fault.reason}", "context_length_exceeded")
    if wire.errs_in_stream and request.streams:
        return WholeReply(wire.render_stream_error(decode(reply.body)["error"]), streamed=True)
    return reply


def _far_side(url: str, account: Account, request: Request) -> Json:
    """The arguments that have litellm call the gateway in the provider's protocol."""
    wire = PROTOCOLS[request.route.wires[0]]
    return {
        "model": f"{wire.litellm_provider}/{request.route.model.wire_name}",
        "api_base": url + wire.litellm_root,
        "api_key": account.bridge_token,
        "timeout": NO_TIMEOUT,
        "max_retries": 0,
    }


async def _frames(events: AsyncIterator[Any]) -> AsyncIterator[bytes]:
    async for event in events:
        yield event if isinstance(event, bytes) else frame(_plain(event))


def _plain(value: Any) -> Json:
    return dict(value if isinstance(value, dict) else value.model_dump(mode="json", exclude_none=True, warnings=False))
