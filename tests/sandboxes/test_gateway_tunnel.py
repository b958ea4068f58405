"""The way from every sandbox to the gateway."""

import asyncio
import hashlib
import socket

import anyio
import pytest

from sandboxes import Command, Result, Spec
from tests.support.sandboxing import eventually, loopback_server

pytestmark = pytest.mark.anyio

PRELUDE = """
import os, socket, time
def connect():
    return socket.create_connection(("127.0.0.1", int(os.environ["URL"].rsplit(":", 1)[1])))
"""


def python(session, program):
    return Command("python3 -", env={"URL": session.gateway_url}, stdin=PRELUDE + program)


async def test_many_large_exchanges_arrive_whole(sandbox, view):
    async def digest_then_echo(reader, writer):
        request = await reader.read()
        writer.write(hashlib.sha256(request).digest() + request)
        await writer.drain()

    program = """
import hashlib
from concurrent.futures import ThreadPoolExecutor
def exchange(size):
    request = os.urandom(size)
    with connect() as line:
        line.sendall(request)
        line.shutdown(socket.SHUT_WR)
        return line.makefile("rb").read() == hashlib.sha256(request).digest() + request
print(sum(ThreadPoolExecutor(80).map(exchange, [0, 1, 9_000_000, 3_000_000] + [5000] * 396)))
"""
    async with loopback_server(digest_then_echo) as port, sandbox.open(Spec(view, port)) as session:
        assert await session.run(python(session, program)) == Result(0, "400\n", "")


async def test_a_stream_is_passed_on_piece_by_piece(sandbox, view):
    async def converse(reader, writer):
        while line := await reader.readline():
            writer.write(line.upper())

    program = """
line = connect()
for word in (b"a\\n", b"b\\n"):
    line.sendall(word)
    print(line.recv(2).decode(), end="")
"""
    async with loopback_server(converse) as port, sandbox.open(Spec(view, port)) as session:
        assert (await session.run(python(session, program))).stdout == "A\nB\n"


async def test_a_stalled_connection_holds_up_only_itself(sandbox, view):
    offered = 0

    async def flood_or_greet(reader, writer):
        nonlocal offered
        if await reader.readexactly(1) == b"g":
            writer.write(b"hello")
            return
        while offered < 1 << 30:
            writer.write(bytes(1 << 20))
            offered += 1 << 20
            await writer.drain()

    program = """
stalled = connect()
stalled.settimeout(1)
sent = 0
try:
    while sent < 1 << 30:
        sent += stalled.send(bytes(1 << 20))
except socket.timeout:
    other = connect()
    other.sendall(b"g")
    print(other.recv(5).decode(), sent)
"""
    async with loopback_server(flood_or_greet) as port, sandbox.open(Spec(view, port)) as session:
        greeting, sent = (await session.run(python(session, program))).stdout.split()
    assert greeting == "hello"
    assert 0 < int(sent) < 100 << 20
    assert 0 < offered < 100 << 20


async def test_the_gateway_sees_a_cancelled_command_hang_up(sandbox, view):
    events = []

    async def note(reader, writer):
        events.append("open")
        try:
            await reader.read()
        finally:
            events.append("closed")

    async with loopback_server(note) as port, sandbox.open(Spec(view, port)) as session:
        async with anyio.create_task_group() as group:
            group.start_soon(session.run, python(session, "line = connect(); time.sleep(600)"))
            await eventually(lambda: events)
            group.cancel_scope.cancel()
        await eventually(lambda: events == ["open", "closed"])


async def test_a_gateway_that_is_down_fails_the_call_alone(sandbox, view):
    program = """
try:
    print(connect().recv(1) or "nothing")
except ConnectionError:
    print("nothing")
"""
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        async with asyncio.timeout(60), sandbox.open(Spec(view, unserved.getsockname()[1])) as session:
            assert await session.run(python(session, program)) == Result(0, "nothing\n", "")
