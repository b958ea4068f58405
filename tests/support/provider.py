"""A scripted provider on loopback: three protocols and embeddings, with a record of what it billed."""

import hashlib
import json
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.offline import respond
from harness.wire import CLIENT_WIRES
from harness.wire.messages import Conversation, Message
from harness.wire.render import render, render_stream
from harness.wire.reply import Usage

KEY = "sk-test-provider-key-0123456789"
KEYS = {f"{name}_API_KEY": KEY for name in ("OPENAI", "ANTHROPIC", "OPENROUTER", "HOSTED_VLLM", "GEMINI")}


@dataclass
class Error:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """Bytes to send as they are, with a pause between them. `cut` drops the connection at the end."""

    chunks: list
    content_type: str = "text/event-stream"
    pause: float = 0
    cut: bool = False


HANG_UP = object()


@dataclass
class Received:
    path: str
    headers: dict
    body: dict
    wire: str | None
    conversation: Conversation | None
    usage: Usage | None = None  # None unless it was billed.

    @property
    def is_preflight(self):
        return any(word in json.dumps(self.body) for word in ("connection test", "clear daytime sky"))


def says(text):
    return Message("assistant", text)


class Provider:
    """`script(received)` returns a Message, an Error, Raw, HANG_UP, or None for the offline model's reply.

    Preflight calls bypass the script, and are left out of `calls` and `billed`, unless `preflight` is true.
    """

    def __init__(self, script=None, preflight=False):
        self.script, self.preflight = script or (lambda received: None), preflight
        self.received = []
        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def base_url(self, model):
        return self.url if model.startswith(("anthropic/", "gemini/")) else f"{self.url}/v1"

    @property
    def calls(self):
        return [received for received in self.received if self.preflight or not received.is_preflight]

    @property
    def billed(self):
        """In the shape of a report's `tokens`."""
        usage = sum((received.usage for received in self.calls if received.usage), Usage())
        return {name: getattr(usage, name) for name in ("input", "cache_read", "cache_write", "output", "total")}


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

    def do_POST(self):
        provider, size = self.server.provider, int(self.headers["Content-Length"])
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionError
        body = json.loads(data)
        wire = next((wire for wire in CLIENT_WIRES if self.path == f"/v1/{wire.path}"), None)
        received = Received(self.path, dict(self.headers), body, wire and wire.name, wire and wire.read_request(body))
        provider.received.append(received)
        reply = provider.script(received) if provider.preflight or not received.is_preflight else None
        if reply is HANG_UP:
            self.close_connection = True
        elif isinstance(reply, Error):
            self.send_json({"error": {"message": reply.message}}, reply.status, reply.headers)
        elif isinstance(reply, Raw):
            self.send_raw(reply)
        elif self.path.endswith("count_tokens"):
            self.send_json({"input_tokens": size // 4})
        elif wire is None:
            self.send_json({"error": {"message": "no such route"}}, 404)
        elif wire.name == "embeddings":
            self.send_embeddings(received)
        else:
            self.send_message(received, reply or respond(received.conversation), size)

    def send_message(self, received, message, size):
        long_lived = 20 if received.wire == "messages" else 0
        received.usage = Usage(1000 + size % 97, 300, 70, 40 + len(message.text) % 13, long_lived, 15)
        reply = render(received.wire, received.body["model"], message, received.usage, received.conversation.tools)
        if not received.body.get("stream"):
            return self.send_json(reply)
        if received.wire == "chat" and not received.body.get("stream_options", {}).get("include_usage"):
            del reply["usage"]
        return self.send_raw(Raw(render_stream(received.wire, reply)))

    def send_embeddings(self, received):
        texts = [message.text for message in received.conversation.messages]
        tokens = sum(len(text.split()) + 1 for text in texts)
        received.usage = Usage(input=tokens)
        rows = [{"object": "embedding", "index": n, "embedding": bag_of_words(text)} for n, text in enumerate(texts)]
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        self.send_json({"object": "list", "model": received.body["model"], "data": rows, "usage": usage})

    def send_json(self, body, status=200, headers=None):
        data = json.dumps(body).encode()
        self.send_head(status, {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})})
        self.wfile.write(data)

    def send_raw(self, raw):
        self.send_head(200, {"Content-Type": raw.content_type, "Transfer-Encoding": "chunked"})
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


def bag_of_words(text, dimensions=64):
    vector = [1e-3] * dimensions
    for word in text.lower().split():
        vector[hashlib.sha256(word.encode()).digest()[0] % dimensions] += 1
    return vector
