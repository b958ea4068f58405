"""The provider's HTTP server."""

import json
import select
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.provider import chat, embeddings, errors, gemini, messages, models, responses
from tests.support.provider.cache import PromptCache
from tests.support.provider.choices import obeying
from tests.support.provider.limits import Limits
from tests.support.provider.parts import server_sent
from tests.support.provider.record import Received, Usage, bill
from tests.support.provider.replies import HANG_UP, Broken, EarlyEnd, Error, Raw, Stall, Stopped, StreamError, says

PROTOCOLS = {
    "/v1/messages": messages,
    "/v1/responses": responses,
    "/v1/responses/compact": responses,
    "/v1/chat/completions": chat,
    "/v1/embeddings": embeddings,
}
BUCKETS = ("input", "cache_read", "cache_write", "output", "total")
LOST = says("These words belong to a reply that never arrived whole.")


class Provider:
    """`script(received)` returns a Message, anything in `replies`, or None for the offline model's reply.

    Preflight calls bypass the script, and are left out of `calls` and `billed`, unless `preflight` is true.
    `limits` are the fields of Limits. With a `window`, usage follows the request's size, so that agents compact.
    With `cache`, usage follows the prompt's text, and what any earlier caller sent is read from a prompt cache.
    With a `dialect`, it speaks Chat Completions as that server does, and checks one conversation's thinking.
    """

    def __init__(self, script=None, preflight=False, today=models.TODAY, cache=False, dialect=None, **limits):
        self.script = script or (lambda received: None)
        self.preflight = preflight
        self.today = today
        self.limits = Limits(**limits)
        self.cache = PromptCache() if cache else None
        self.dialect = dialect
        self.openai_path = "/v1"
        self.types_streams = True
        self.pages_asked = []  # The path and headers of each GET.
        self.received = []
        self.closed = threading.Event()
        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def base_url(self, model):
        return self.url if model.startswith(("anthropic/", "gemini/")) else self.url + self.openai_path

    @property
    def calls(self):
        return [received for received in self.received if self.preflight or not received.is_preflight]

    @property
    def billed(self):
        """The whole replies' usage, in the shape of a report's `tokens`."""
        return {name: sum(getattr(call.usage, name) for call in self.calls if call.whole) for name in BUCKETS}

    def bill(self, received, message):
        usage = bill(received, message, by_size=bool(self.limits.window))
        return self.cache.bill(received, usage.output) if self.cache else usage

    def page(self, path, headers):
        """The reply to a GET."""
        rows = models.listing(self.today)
        pages = {f"/v1/models/{name}": row for name, row in rows.items()}
        pages["/v1/models"] = {"object": "list", "data": [*rows.values(), *models.OWN_MODELS]}
        return pages.get(path) or Error(404, "no such route")

    def decide(self, received):
        error = received.conversation and (models.refusal(received, self.today) or self.limits.refusal(received))
        if error:
            return error
        if self.dialect and received.wire == "chat":
            made = [call.reply for call in self.received if getattr(call.reply, "calls", ())]
            error = self.dialect.refusal(received, made)
            if error:
                return error
        return self.script(received) if self.preflight or not received.is_preflight else None


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        provider = self.server.provider
        provider.pages_asked.append((self.path, dict(self.headers)))
        page = provider.page(urlsplit(self.path).path, self.headers)
        if isinstance(page, Error):
            self.send_failure(chat, page)
        else:
            self.send_json(page)

    def do_POST(self):
        provider = self.server.provider
        size = int(self.headers["Content-Length"])
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionError
        body = json.loads(data)
        path = urlsplit(self.path).path.replace(provider.openai_path, "/v1", 1)
        protocol = gemini if gemini.ROUTE.fullmatch(path) else PROTOCOLS.get(path)
        if protocol is chat and provider.dialect:
            protocol = provider.dialect
        received = Received(self.path, dict(self.headers), body, size, protocol and protocol.NAME)
        invalid = protocol is gemini and gemini.refusal(received)
        if protocol and not invalid and not path.endswith("countTokens"):
            received.conversation = protocol.read(body)
        provider.received.append(received)
        reply = received.reply = invalid or provider.decide(received)
        if reply is HANG_UP:
            self.close_connection = True
        elif isinstance(reply, Error):
            self.send_failure(protocol or chat, reply)
        elif isinstance(reply, Raw):
            self.send_raw(reply)
        elif path.endswith("count_tokens"):
            self.send_json({"input_tokens": size // 4})
        elif path.endswith("countTokens"):
            self.send_json({"totalTokens": size // 4})
        elif protocol is None:
            self.send_failure(chat, Error(404, "no such route"))
        elif isinstance(reply, StreamError):
            self.send_stream_error(protocol, received, reply)
        elif protocol is embeddings:
            received.usage = embeddings.bill(received)
            received.whole = True
            self.send_json(embeddings.whole(received, received.usage))
        elif isinstance(reply, Broken):
            self.send_broken(protocol, received, reply)
        elif isinstance(reply, Stopped):
            self.send_whole(protocol, received, says(reply.text), reply.why)
        else:
            message = obeying(protocol.tool_choice(body), received.conversation, reply)
            self.send_whole(protocol, received, message)

    def generate(self, protocol, received, message, stopped=None):
        received.usage = self.server.provider.bill(received, message)
        return protocol.whole(received, message, received.usage, stopped)

    def send_whole(self, protocol, received, message, stopped=None):
        reply = self.generate(protocol, received, message, stopped)
        received.whole = True
        if received.streamed and getattr(protocol, "streams", True):
            self.send_raw(stream_of(protocol, protocol.events(received, reply)))
        else:
            self.send_json(reply)

    def send_broken(self, protocol, received, broken):
        reply = self.generate(protocol, received, broken.message or LOST)
        if received.streamed:
            raw = stream_of(protocol, first_events(protocol, received, reply, broken.after))
        else:
            data = json.dumps(reply).encode()
            raw = Raw([data[: len(data) // 2]], "application/json")
        raw.cut = not isinstance(broken, EarlyEnd)
        self.send_raw(raw)
        while isinstance(broken, Stall) and not self.server.provider.closed.is_set():
            if select.select([self.connection], [], [], 0.1)[0]:  # Readable once the caller has left.
                break

    def send_stream_error(self, protocol, received, fault):
        error = fault.error or errors.overloaded(received)
        if received.streamed:
            reply = protocol.whole(received, LOST, Usage())
            sent = first_events(protocol, received, reply, fault.after)
            self.send_raw(stream_of(protocol, sent + protocol.error_events(reply, error, len(sent))))
        else:
            self.send_failure(protocol, error)

    def send_failure(self, protocol, error):
        self.send_json(error.body or protocol.error_body(error), error.status, error.headers)

    def send_json(self, body, status=200, headers=None):
        data = json.dumps(body).encode()
        self.send_head(status, {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})})
        self.wfile.write(data)

    def send_raw(self, raw):
        kind = {"Content-Type": raw.content_type} if self.server.provider.types_streams else {}
        self.send_head(200, {**kind, "Transfer-Encoding": "chunked"})
        for chunk in raw.chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            time.sleep(raw.pause)
        self.close_connection = raw.cut
        if not raw.cut:
            self.wfile.write(b"0\r\n\r\n")

    def send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


def stream_of(protocol, events):
    return Raw(map(getattr(protocol, "server_sent", server_sent), events))


def first_events(protocol, received, reply, count):
    return list(protocol.events(received, reply))[: -protocol.CLOSING_EVENTS][:count]
