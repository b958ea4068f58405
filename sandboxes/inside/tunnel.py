"""The sandbox's end of the way to the gateway."""

from __future__ import annotations

import _socket

from sandboxes.inside.frames import (
    ACKNOWLEDGE,
    CHUNK_BYTES,
    DATA,
    END,
    MAX_CONNECTIONS,
    OPEN,
    RESET,
    WINDOW_BYTES,
)
from sandboxes.inside.loop import send

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sandboxes.inside.loop import Interest


class Connection:
    def __init__(self, channel: int, descriptor: int) -> None:
        self.channel = channel
        self.socket = _socket.socket(fileno=descriptor)
        self.socket.setblocking(False)
        self.socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        self.unwritten = bytearray()
        self.unacknowledged = 0
        self.reading = self.writing = True
        self.host_ended = False

    def interests(self) -> list[Interest]:
        wanted: list[Interest] = []
        if self.reading and self.unacknowledged < WINDOW_BYTES:
            wanted.append((self.socket.fileno(), False, self.read))
        if self.writing and (self.unwritten or self.host_ended):
            wanted.append((self.socket.fileno(), True, self.write))
        return wanted

    def read(self) -> None:
        try:
            data = self.socket.recv(CHUNK_BYTES)
        except OSError as error:
            self.fail(error)
        else:
            self.unacknowledged += len(data)
            self.reading = bool(data)
            send(DATA if data else END, self.channel, data)

    def write(self) -> None:
        try:
            if self.unwritten:
                written = self.socket.send(self.unwritten)
                del self.unwritten[:written]
                send(ACKNOWLEDGE, self.channel, b"%d" % written)
            else:
                self.writing = False
                self.socket.shutdown(_socket.SHUT_WR)
        except OSError as error:
            self.fail(error)

    def fail(self, error: OSError) -> None:
        if not isinstance(error, BlockingIOError):
            self.reading = self.writing = False
            send(RESET, self.channel)

    def receive(self, kind: int, payload: bytes) -> None:
        if kind == DATA:
            self.unwritten += payload
        elif kind == ACKNOWLEDGE:
            self.unacknowledged -= int(payload)
        else:  # After a reset too, what has arrived is delivered: it may say why.
            self.host_ended = True
            self.reading = self.reading and kind == END


class Tunnel:
    def __init__(self, port: int | None) -> None:
        self.connections: dict[int, Connection] = {}
        self.opened = 0
        self.listener = None
        if port is not None:
            self.listener = _socket.socket()
            self.listener.bind(("127.0.0.1", port))
            self.listener.listen(512)
            self.listener.setblocking(False)

    def interests(self) -> list[Interest]:
        for connection in list(self.connections.values()):
            if not (connection.reading or connection.writing):
                self.connections.pop(connection.channel).socket.close()
        wanted = [interest for connection in self.connections.values() for interest in connection.interests()]
        if self.listener and len(self.connections) < MAX_CONNECTIONS:
            wanted.append((self.listener.fileno(), False, self.accept))
        return wanted

    def accept(self) -> None:
        try:
            descriptor, _ = self.listener._accept()  # type: ignore[union-attr]
        except (BlockingIOError, ConnectionError):
            return
        self.opened += 1
        self.connections[self.opened] = Connection(self.opened, descriptor)
        send(OPEN, self.opened)

    def receive(self, kind: int, channel: int, payload: bytes) -> None:
        if channel in self.connections:
            self.connections[channel].receive(kind, payload)
