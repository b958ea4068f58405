"""Sandboxes for tests, and ways to see what they leave behind."""

import asyncio
import subprocess
import time
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path

from sandboxes import Command, Limits, SandboxUnavailableError, Spec, create_sandbox
from tests.support.needs import require

ISOLATED = ("docker", "bubblewrap")


@cache
def ready_sandbox(name):
    sandbox = create_sandbox(name)
    try:
        sandbox.prepare(print)
    except SandboxUnavailableError as error:
        require(False, str(error))
    return sandbox


async def run_once(sandbox, view, shell, limits=None, **command):
    async with sandbox.open(Spec(view, limits=limits or Limits())) as session:
        return await session.run(Command(shell, **command))


@asynccontextmanager
async def loopback_server(handle):
    """Gives the port of a server that passes `handle` each connection's reader and writer."""

    async def serve(reader, writer):
        try:
            with suppress(ConnectionError):
                await handle(reader, writer)
        finally:
            writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1]


def docker(*arguments, **options):
    return subprocess.run(["docker", *arguments], capture_output=True, text=True, check=True, **options).stdout


def containers_of(pid):
    return docker("ps", "--all", "--quiet", "--filter", f"label=atm-harness.pid={pid}").split()


def processes_with(text):
    """The ids of the machine's processes that have `text` in their arguments."""
    require(Path("/proc/self").exists(), "needs /proc")
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if text.encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found


async def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.05)
