"""One request to a provider: its reply, taken whole, and its ledger row."""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import aiohttp
import anyio

from harness import journal
from harness.gateway.accounts import Account
from harness.gateway.backoff import Backoff
from harness.gateway.certificates import is_untrusted
from harness.gateway.crowding import Crowd
from harness.gateway.downstream import WholeReply, error_reply
from harness.gateway.faults import Failure, retry_after
from harness.gateway.ledger import Call, CallLog, GoingRates
from harness.gateway.normalise import NormalReply, normalise
from harness.gateway.pauses import Pauses
from harness.gateway.prefixes import opening_prefixes
from harness.gateway.prices import Price, reports_cost
from harness.gateway.routes import Route
from harness.gateway.tokens import count_tokens
from harness.gateway.upstream import Request, send
from harness.wire.codec import decode, encode
from harness.wire.messages import Message
from harness.wire.reply import Usage
from harness.wire.sizes import message_tokens, prompt_tokens

MAX_REPLY_BYTES = 256 << 20
CLOSING_SECONDS = 1.0  # For a stream to end after its last event, so that its connection can be used again.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)


@dataclass(frozen=True)
class Services:
    """What an exchange needs from its gateway."""

    http: aiohttp.ClientSession
    log: CallLog
    prices: Mapping[str, Price]
    stop: Callable[[str], None]
    retry_wait: float
    idle_timeout: float
    pauses: Pauses
    going_rates: GoingRates = field(default_factory=GoingRates)
    _backoffs: dict[tuple[str | None, ...], Backoff] = field(default_factory=dict)
    _crowds: dict[str | None, Crowd] = field(default_factory=lambda: defaultdict(Crowd))

    def crowd(self, route: Route) -> Crowd:
        return self._crowds[route.base_url]

    def backoff(self, route: Route) -> Backoff:
        key = route.model.name, route.base_url, route.key
        return self._backoffs.setdefault(key, Backoff(route.model.name, self.retry_wait))


def new_call(account: Account, request: Request) -> Call:
    """Make the row that stands if we never learn how the call ended."""
    model = request.route.model
    return Call(
        id=secrets.token_hex(8),
        time=time.time(),
        purpose=account.purpose,
        arm=account.arm,
        account=account.id,
        trial=account.trial,
        model=model.name,
        wire=request.wire.name,
        translated=request.translated,
        effort=str(request.conversation.effort or "") or None,
        prefixes=opening_prefixes(request.conversation, account.last_reply is None) if account.trial else None,
        output_limit=request.wire.output_limit(request.body) or model.longest_reply or model.max_output,
        usage=Usage(input=prompt_tokens(request.conversation)),
    )


class Exchange:
    def __init__(self, services: Services, account: Account, request: Request) -> None:
        self._services = services
        self._account = account
        self._request = request
        self._reader = request.wire.reader()
        self._body = bytearray()
        self._status: int | None = None
        self._streamed = False
        self._sent = True
        self._headers: dict[str, str] = {}
        self._invented = False
        self._failure: Failure | None = None
        self._normal: NormalReply | None = None
        self.call = self._priced(new_call(account, request))

    @property
    def reply(self) -> WholeReply:
        """The normalised reply, or else the provider's error, without the secrets that it may quote."""
        if self._normal:
            return self._normal.reply
        if self._failure and self._reader.error and not self._streamed:  # No client expects one under status 200.
            error = self._failure.error
            return error_reply(self._request.wire, 400, str(error.get("message")), error.get("code"))
        status = 400 if self._status in range(201, 400) else self._status or 502
        return WholeReply(self._text().encode(), status, self._streamed)

    @property
    def cut_short(self) -> bool:
        """Whether the reply met a limit on its length."""
        return self._reader.cut_short

    async def run(self, idle_timeout: float) -> Failure | None:
        """Send the request, and read its reply to the end. `settle` must follow, even on cancellation."""
        broken = Failure(None, f"It was silent for {idle_timeout:g} s (--idle-timeout).", silent=True)
        try:
            with anyio.move_on_after(idle_timeout) as silence:
                await self._receive(silence, idle_timeout)
                broken = Failure(None, "Its reply broke off.")
        except (aiohttp.ClientError, TimeoutError) as error:
            untrusted = is_untrusted(error)
            self._sent = not (untrusted or isinstance(error, NEVER_SENT))
            said = self._request.route.redact(f"The connection failed: {error or type(error).__name__}")
            broken = Failure(None, said, untrusted=untrusted)
        except MALFORMED as error:
            said = f"Its reply could not be read as the {self._request.wire.name} protocol: {error!r}"
            broken = Failure(None, self._request.route.redact(said))
        error_inside = self._reader.error or self._reader.refusal
        if self._status not in (None, 200):
            self._failure = Failure(self._status, self._text(), retry_after(self._headers), headers=self._headers)
        elif error_inside:
            self._failure = Failure(200, self._request.route.redact(encode({"error": error_inside}).decode()))
        elif not self._reader.finished:
            self._failure = broken
        else:
            sent = WholeReply(bytes(self._body), streamed=self._streamed)
            taken_ids = self._account.thoughts.taken_ids(self._request.conversation)
            self._normal = normalise(self._request, self._reader, sent, taken_ids)
        return self._failure

    async def _receive(self, silence: anyio.CancelScope, idle_timeout: float) -> None:
        reader = self._reader
        heard = anyio.current_time()
        async with send(self._services.http, self._request) as reply:
            self._status = reply.status
            self._streamed = reply.status == 200 and reply.is_stream(self._request.streams)
            self._invented = reply.estimated
            self._headers = {name.lower(): value for name, value in reply.headers.items()}
            async for chunk in reply.chunks:
                self._body += chunk
                if len(self._body) > MAX_REPLY_BYTES:
                    raise ValueError(f"it is over {MAX_REPLY_BYTES >> 20} MiB")
                if self._streamed:
                    reader.feed(chunk)
                if reply.status == 200 and not reader.error:
                    self._account.clock.charge(heard)
                heard = anyio.current_time()
                silence.deadline = heard + (CLOSING_SECONDS if reader.finished or reader.error else idle_timeout)
        if self._streamed:
            reader.end()
        elif reply.status == 200:
            reader.read_body(decode(bytes(self._body)))

    async def settle(self, retried: bool) -> None:
        """Charge the call, and record how it ended."""
        reader = self._reader
        account = self._account
        request = self._request
        with anyio.CancelScope(shield=True):
            free = self._was_rejected()
            usage, estimated = (Usage(), False) if free else await self.usage()
            settlement = "settled" if reader.finished else "unsettled"
            ending = {
                "state": "refused" if free else settlement,
                "ended": True,
                "retried": retried,
                "http_status": self._status,
                "served_model": reader.model,
                "service": reader.service,
                "region": reader.region or request.route.region,
                "reported_usd": reader.cost if reports_cost(self.call.model) and not free else None,
                "usage": usage,
                "estimated": estimated,
                "seconds": round(time.time() - self.call.time, 3),
            }
            self.call = self._priced(self.call.model_copy(update=ending))
            self._services.going_rates.add(self.call)
            cost = 0 if self.call.unanswered else self.call.cost_usd or 0
            account.spent += cost
            account.wasted += cost if retried else 0
            if self._normal and not retried:
                self._remember(self._normal.message)
            if account.transcript:
                account.transcript.note_bill(self.call)
            if account.receipts:
                journal.append(account.receipts, self.call)
            await self._services.log.record(self.call)

    def _remember(self, said: Message) -> None:
        """Keep what later requests and the trial's record need of a reply that is passed on."""
        account = self._account
        request = self._request
        account.last_reply = self.call
        account.thoughts.keep_signatures(said, self._reader.signatures())
        if request.slot:
            account.thoughts.keep(request.slot, said, self._reader.thinking_as_sent(said))
        if account.transcript and not request.translated and request.wire.action != "embed":
            account.transcript.add(request.conversation, said, self.call)

    def _was_rejected(self) -> bool:
        """Tell whether the model never worked on it. The counts that open an Anthropic stream are no bill."""
        reader = self._reader
        if not self._sent or self._status not in (None, 200):
            return True
        if not (reader.error or reader.refusal) or (reader.finished and reader.usage and reader.usage.total):
            return False
        said = reader.message()
        return not (said.text or said.calls or said.reasoning)

    async def usage(self) -> tuple[Usage, bool]:
        """Give the provider's figure, or an estimate of what it left out."""
        reader = self._reader
        conversation = self._request.conversation
        if reader.finished and reader.usage and reader.usage.total:
            return reader.usage, self._invented

        def estimate() -> Usage:
            known = (
                reader.usage
                if reader.usage and reader.usage.prompt
                else self._split(prompt_tokens(conversation, count_tokens))
            )
            said = 0 if self._request.wire.action == "embed" else message_tokens([reader.message()], count_tokens)
            return replace(known, output=max(known.output, said))

        return await anyio.to_thread.run_sync(estimate), True

    def _split(self, prompt: int) -> Usage:
        """Take the last request to be cached, if the provider was caching this conversation."""
        last = self._account.last_reply
        cached = last.usage.prompt if last and last.usage.cache_read and last.model == self.call.model else 0
        return Usage(prompt - min(cached, prompt), min(cached, prompt))

    def _text(self) -> str:
        return self._request.route.redact(self._body.decode(errors="replace"))

    def _priced(self, call: Call) -> Call:
        if call.state == "unsettled":
            call = call.model_copy(update={"cost_usd": self._services.going_rates.estimate(call)})
        return call.model_copy(update={"cost_usd": call.cost(self._services.prices)})
