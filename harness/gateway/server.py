"""The loopback server: who may call, what they may ask, and for how long."""

import math
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace

import aiohttp
import anyio
from aiohttp import web

from harness.gateway.accounts import Account, Fault
from harness.gateway.amend import amend
from harness.gateway.bridge import translate
from harness.gateway.client import ModelClient
from harness.gateway.counting import count_request
from harness.gateway.downstream import Caller, WholeReply, error_reply, halt
from harness.gateway.exchange import MALFORMED, Services
from harness.gateway.ledger import CallLog
from harness.gateway.logins import ONLY_THE_AGENT, TRIAL_HEADER, agents_own_headers
from harness.gateway.pauses import Pauses
from harness.gateway.prices import Price
from harness.gateway.queries import serve_query
from harness.gateway.recording import record_reply
from harness.gateway.retries import forward
from harness.gateway.routes import Route
from harness.gateway.thoughts import Slot, is_bound
from harness.gateway.upstream import Request
from harness.gateway.vendor_pages import asks_for_page, serve_page
from harness.wire import CHAT, PROTOCOLS, WIRES, Wire
from harness.wire.codec import decode
from harness.wire.content import RefusedError
from harness.wire.messages import Json
from sgm_fs.command.schema import QUERY_PATH

MAX_REQUEST_BYTES = 128 << 20
LAST_CALL_GRACE = 3.0  # For the usage of a call whose caller has gone.
KEY_ORDER = sorted(PROTOCOLS.values(), key=lambda wire: wire.key_prefix)  # A key comes before a bearer token.
PASSED_HEADERS = sorted({"user-agent", "session-id"}.union(*(wire.passed_headers for wire in WIRES)))


class RejectedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class InFlight:
    """An account's unfinished requests."""

    scopes: set[anyio.CancelScope] = field(default_factory=set)

    @contextmanager
    def one(self) -> Iterator[None]:
        with anyio.CancelScope() as scope:
            self.scopes.add(scope)
            try:
                yield
            finally:
                self.scopes.discard(scope)

    async def drained(self) -> None:
        while self.scopes:
            await anyio.sleep(0.002)


class Gateway:
    """Serves model calls to the holders of live accounts."""

    def __init__(
        self,
        http: aiohttp.ClientSession,
        log: CallLog,
        prices: Mapping[str, Price],
        retry_wait: float,
        idle_timeout: float,
    ) -> None:
        self.port = 0
        self.stopped = anyio.Event()
        self.stop_reason: str | None = None  # Why no further call can succeed.
        self.pauses = Pauses(retry_wait)
        self._services = Services(http, log, prices, self.stop, retry_wait, idle_timeout, self.pauses)
        self._accounts: dict[str, Account] = {}
        self._in_flight: dict[Account, InFlight] = {}

    def stop(self, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason
        self.stopped.set()

    @asynccontextmanager
    async def access(self, account: Account) -> AsyncIterator[ModelClient]:
        """The account's token works inside this block. On leaving it, all its calls are in the ledger."""
        in_flight = self._in_flight[account] = InFlight()
        self._accounts[account.token] = self._accounts[account.bridge_token] = account
        try:
            yield ModelClient(self.port, account, self._services.http)
            del self._accounts[account.token]
            with anyio.move_on_after(LAST_CALL_GRACE):
                await in_flight.drained()
        finally:
            self._accounts.pop(account.token, None)
            del self._accounts[account.bridge_token]
            for scope in in_flight.scopes:
                scope.cancel()
            with anyio.CancelScope(shield=True):
                await in_flight.drained()
            del self._in_flight[account]

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if request.path == QUERY_PATH:
            return await serve_query(self._in_flight, request)
        if asks_for_page(request):
            return await serve_page(self._services, self._in_flight, request)
        found = next((wire for wire in WIRES if wire.serves(request.path, request.query)), None)
        token = _token(request)
        wire = found or CHAT
        holder = self._accounts.get(token)
        if holder is None:
            return error_reply(wire, 401, "This is not the token of a live trial.").response()
        account = holder.payer if holder.payer in self._in_flight and holder.payer else holder
        caller = Caller(request, wire)
        reply = halt(wire)
        with self._in_flight[account].one():
            try:
                if not found or request.method != "POST":
                    raise RejectedError(404, f"The gateway serves only POST to {', '.join(w.path for w in WIRES)}.")
                asked = await _read(request, wire, account, token == holder.bridge_token)
                # litellm waits without a limit, and needs an error's own status.
                with nullcontext() if asked.translated else caller.kept_alive(asked.streams):
                    reply = await self._serve_once(account, asked, caller)
                record_reply(account, asked, reply)
                if caller.alters(reply) and account.fault and account.fault.kind == "over_limit":
                    # An agent that is not told of an overflow as its provider tells it is not to blame for failing.
                    account.fail(replace(account.fault, kind="infra_error"))
            except RejectedError as error:
                if len(account.refusals) < 10:
                    account.refusals.add(str(error)[:200])
                reply = error_reply(wire, error.status, str(error))
            except ConnectionError:
                pass  # The caller left in the middle of its request.
            except OSError as error:
                reason = f"The ledger cannot be written: {error.strerror}. Make room on the disk."
                account.fail(Fault("stopped", reason))
                self.stop(reason)
        return await caller.send(reply)

    async def _serve_once(self, account: Account, asked: Request, caller: Caller) -> WholeReply:
        if account.saved_replies and not asked.translated:
            return await account.saved_replies.serve(account, asked, lambda: self._serve(account, asked, caller))
        return await self._serve(account, asked, caller)

    async def _serve(self, account: Account, asked: Request, caller: Caller) -> WholeReply:
        if self.stop_reason:
            account.fail(Fault("stopped", self.stop_reason))
        if account.clock.stopped:
            return halt(asked.wire)
        wire = asked.wire
        route = asked.route
        if wire.action == "count":
            return await count_request(self._services, account, asked)
        if wire.action == "embed" and (route.transport == "offline" or wire.name not in route.wires):
            raise RejectedError(400, f"{route.model.name} serves no embeddings. Use an OpenAI-style endpoint.")
        if route.takes(wire, asked.conversation):
            return await forward(self._services, account, asked, caller)
        if asked.translated or route.login or wire.action != "reply":
            raise RejectedError(404, f"{route.model.name} does not serve /v1/{wire.path}.")
        return await translate(f"http://127.0.0.1:{self.port}", account, asked)


@asynccontextmanager
async def open_gateway(
    log: CallLog,
    prices: Mapping[str, Price],
    retry_wait: float = 0.5,
    idle_timeout: float = 300,
    kind: type[Gateway] = Gateway,
) -> AsyncIterator[Gateway]:
    timeout = aiohttp.ClientTimeout(sock_connect=30)
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), timeout=timeout, cookie_jar=aiohttp.DummyCookieJar()
    ) as http:
        gateway = kind(http, log, prices, retry_wait, idle_timeout)
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_route("*", "/{path:.*}", gateway.handle)
        async with serving(app) as gateway.port:
            yield gateway


@asynccontextmanager
async def serving(app: web.Application) -> AsyncIterator[int]:
    """Serve on loopback, and yield the port."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2, keepalive_timeout=math.inf)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        yield runner.addresses[0][1]
    finally:
        with anyio.CancelScope(shield=True):
            await runner.cleanup()


def _token(request: web.Request) -> str:
    """Take it from any protocol's header, since a client may use one that is not its own."""
    given = (request.headers.get(wire.key_header, "").removeprefix(wire.key_prefix) for wire in KEY_ORDER)
    return request.headers.get(TRIAL_HEADER) or next(filter(None, given), request.query.get("key", ""))


async def _read(request: web.Request, wire: Wire, account: Account, translated: bool) -> Request:
    """Check a request, and write it afresh so that the provider reads what we checked."""
    try:
        if (request.content_length or 0) > MAX_REQUEST_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, request.content_length or 0)
        data = await request.read()
        if account.login:  # The agent can print its login. Then neither the model nor the transcript gets it.
            data = account.login.hide(data.decode()).encode()
        body = decode(data)
        model = wire.model(request.path, body)
        route = account.route(model)
        slot = _prepare(account, route, wire, body, translated) if route and not route.login else None
        conversation = wire.read_request(body)
    except web.HTTPRequestEntityTooLarge:
        reason = f"The request is over the gateway's limit of {MAX_REQUEST_BYTES >> 20} MiB."
        account.fail(Fault("over_limit", reason, final=False, limit="the gateway's limit on a request"))
        raise RejectedError(413, reason) from None
    except web.RequestPayloadError:
        coding = request.headers.get("Content-Encoding", "identity")
        raise RejectedError(400, f"The request's body cannot be decoded as {coding}.") from None
    except RefusedError as error:
        raise RejectedError(403, str(error)) from None
    except MALFORMED as error:
        raise RejectedError(400, f"This is not a valid {wire.name} request: {error!r}") from None
    if route is None:
        allowed = ", ".join(route.model.wire_name for route in account.routes) or "none, since no --model was given"
        raise RejectedError(403, f"The model {model!r} is not served here. This trial's models: {allowed}.")
    if route.login:
        if not route.login.is_sent_in(request.headers):
            raise RejectedError(403, ONLY_THE_AGENT)
        return Request(route, wire, body, agents_own_headers(request.headers), conversation)
    passed = (name for name in PASSED_HEADERS if name in request.headers)
    headers = {**wire.headers, **{name: ",".join(request.headers.getall(name)) for name in passed}}
    return Request(route, wire, body, headers, conversation, translated, slot)


def _prepare(account: Account, route: Route, wire: Wire, body: Json, translated: bool) -> Slot | None:
    """Amend a request for its provider, and say where its reply's thinking is to be kept."""
    slot = None
    wire.address(body, route.model.wire_name)
    if translated and not wire.mended:
        return None
    if "temperature" in account.settings and route is account.routes[0] and wire.action == "reply":
        wire.set_temperature(body, account.settings["temperature"])
    if wire.takes_thinking_back and wire.name in route.wires:
        account.thoughts.restore_signatures(body)
        speaks_to_it_directly = not translated and route.transport != "litellm"
        if not (speaks_to_it_directly and is_bound(wire, route.model.name)):  # Such an agent returns Claude's itself.
            slot = account.thoughts.restore(wire, route.model.name, body)
    if translated:
        wire.mend_translation(body, account.bridged_effort)
    amend(route, wire, body)
    return slot
