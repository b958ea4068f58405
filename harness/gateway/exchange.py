"""One caller's request, from the budget check through its retries to the ledger."""

import random
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import aiohttp
import anyio
from aiohttp import web

from harness import journal
from harness.gateway.accounts import Account, Fault, FaultKind
from harness.gateway.downstream import Stream, halt_response, json_response
from harness.gateway.faults import Failure, retry_after
from harness.gateway.ledger import Books, Call
from harness.gateway.prices import Price
from harness.gateway.tokens import guess_tokens, message_tokens, prompt_tokens
from harness.gateway.upstream import Reply, Request, send
from harness.wire import EMBEDDINGS
from harness.wire.codec import decode, encode
from harness.wire.reply import Usage

TRIES = {"transient": 7, "key": 3}
PREFLIGHT_TRIES = 5
LONGEST_WAIT = 300.0
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)


@dataclass(frozen=True)
class Services:
    """What an exchange needs from its gateway."""

    http: aiohttp.ClientSession
    books: Books
    prices: Mapping[str, Price]
    stop: Callable[[str], None]
    retry_wait: float


async def forward(services: Services, account: Account, request: Request, stream: Stream) -> web.StreamResponse:
    tries = 0
    while True:
        if account.exhausted:
            return _halt(account, Fault("over_budget", f"The trial reached its cap of {account.max_cost:g} USD."))
        exchange = Exchange(services, account, request, stream)
        if not await services.books.admit(exchange.call):
            return _halt(account, Fault("stopped", "The budget is spent. Raise --max-cost to go on."))
        tries += 1
        outcome = await exchange.run(tries)
        if not isinstance(outcome, Failure):
            account.recover()
            return outcome
        if not exchange.call.retried:
            return _give_up(services, account, request, stream, outcome)
        wait = services.retry_wait * 2 ** (tries - 1) * random.uniform(0.5, 1)
        wait = min(max(wait, outcome.retry_after), LONGEST_WAIT)
        account.extend(wait + (exchange.call.seconds or 0))
        await anyio.sleep(wait)


def new_call(account: Account, request: Request) -> Call:
    """The row that stands if we never learn how the call ended."""
    return Call(
        id=secrets.token_hex(8),
        time=time.time(),
        purpose=account.purpose,
        arm=account.arm,
        account=account.id,
        trial=account.trial,
        model=request.route.model.name,
        wire=request.wire.name,
        translated=request.translated,
        effort=str(request.conversation.effort or "") or None,
        usage=Usage(input=prompt_tokens(request.conversation, guess_tokens)),
    )


def _halt(account: Account, fault: Fault) -> web.Response:
    account.fail(fault)
    return halt_response()


def _give_up(
    services: Services, account: Account, request: Request, stream: Stream, failure: Failure
) -> web.StreamResponse:
    model = request.route.model.name
    if failure.kind in ("size", "request"):
        kind: FaultKind = "over_limit" if failure.kind == "size" else "infra_error"
        account.fail(Fault(kind, f"{model} refused the request. {failure}", final=False))
        status = max(failure.status or 0, 400)
        return stream.response if stream.started else json_response(failure.text.encode(), status)
    if failure.kind == "transient":
        account.fail(Fault("infra_error", f"{model} failed. {failure}", transient=failure.status is not None))
    else:
        fix = "Check its API key" if failure.kind == "key" else "Its quota or credit is exhausted: add more"
        reason = f"{model} refused the call. {failure}\n{fix}."
        account.fail(Fault("stopped", reason))
        services.stop(reason)
    return stream.abort() if stream.started else halt_response()


class Exchange:
    """One request to the provider, and its ledger row."""

    def __init__(self, services: Services, account: Account, request: Request, stream: Stream) -> None:
        self._services, self._account, self._request, self._stream = services, account, request, stream
        self._reader = request.wire.reader()
        self._status: int | None = None
        self._billable = True
        self.call = self._priced(new_call(account, request))

    async def run(self, tries: int) -> web.StreamResponse | Failure:
        retried = False
        try:
            outcome = await self._send()
            if isinstance(outcome, Failure):
                outcome = replace(outcome, text=self._request.route.redact(outcome.text))
                allowed = TRIES.get(outcome.kind, 1)
                if self._account.purpose == "preflight":
                    allowed = min(allowed, PREFLIGHT_TRIES)
                retried = tries < allowed and not self._stream.started
            return outcome
        finally:
            await self._settle(retried)

    async def _send(self) -> web.StreamResponse | Failure:
        try:
            async with send(self._services.http, self._request) as reply:
                self._status, self._billable = reply.status, reply.status == 200
                if reply.status == 200 and reply.streamed:
                    return await self._relay(reply)
                body = b"".join([chunk async for chunk in reply.chunks])
                if reply.status != 200:
                    return Failure(reply.status, body.decode(errors="replace"), retry_after(reply.headers))
                self._reader.read_whole(decode(body))
                self._reader.finished = True
                return self._error_in_reply() or json_response(body)
        except (aiohttp.ClientError, TimeoutError) as error:
            if self.call.ended:
                return self._stream.response  # It broke after its last event.
            self._billable &= not isinstance(error, NEVER_SENT)
            return Failure(None, f"The connection failed: {error or type(error).__name__}")
        except MALFORMED as error:
            return Failure(None, f"Its reply could not be read as the {self._request.wire.name} protocol: {error!r}")

    async def _relay(self, reply: Reply) -> web.StreamResponse | Failure:
        reader = self._reader
        async for chunk in reply.chunks:
            reader.feed(chunk)
            if reader.error and not self._stream.started:
                break
            if reader.finished and not reader.error:
                # The caller may send its next request the moment it has this chunk: charge it first.
                await self._settle()
            await self._stream.write(chunk)
        else:
            reader.end()
        if not (reader.finished or reader.error):
            return Failure(None, "Its reply broke off.")
        return self._error_in_reply() or self._stream.response

    def _error_in_reply(self) -> Failure | None:
        return Failure(200, encode({"error": self._reader.error}).decode()) if self._reader.error else None

    async def _settle(self, retried: bool = False) -> None:
        if self.call.ended:
            return
        reader, account = self._reader, self._account
        with anyio.CancelScope(shield=True):
            usage, estimated = await self._usage()
            state = "settled" if reader.finished else "unsettled"
            ending = {
                "state": state if self._billable else "refused",
                "ended": True,
                "retried": retried,
                "http_status": self._status,
                "served_model": reader.model,
                "service": reader.service,
                "region": reader.region,
                "usage": usage,
                "estimated": estimated,
                "seconds": round(time.time() - self.call.time, 3),
            }
            self.call = account.last_call = self._priced(self.call.model_copy(update=ending))
            account.spent += 0 if self.call.unanswered else self.call.cost_usd or 0
            conversational = not self._request.translated and self._request.wire is not EMBEDDINGS
            if account.transcript and conversational and self._status == 200 and not retried:
                account.transcript.add(self._request.conversation, reader.message(), self.call.id)
            if account.receipts:
                journal.append(account.receipts, self.call)
            await self._services.books.record(self.call)

    async def _usage(self) -> tuple[Usage, bool]:
        """The provider's figure, or an estimate of what it left out."""
        reader, conversation = self._reader, self._request.conversation
        if not self._billable:
            return Usage(), False
        if reader.finished and reader.usage and reader.usage.total:
            return (
                reader.usage,
                self._request.route.transport == "litellm",
            )  # It invents what it is not given.

        def estimate() -> Usage:
            known = reader.usage if reader.usage and reader.usage.prompt else Usage(prompt_tokens(conversation))
            said = 0 if self._request.wire is EMBEDDINGS else message_tokens([reader.message()])
            return replace(known, output=max(known.output, said))

        return await anyio.to_thread.run_sync(estimate), True

    def _priced(self, call: Call) -> Call:
        return call.model_copy(update={"cost_usd": call.cost(self._services.prices)})
