"""Which calls of an arm's MCP servers worked. Several agents show the model a failure just as they show a result."""

from collections.abc import Collection
from dataclasses import replace
from importlib.resources import files

import anyio

from harness.gateway.accounts import Account
from harness.systems.additions import McpServer
from harness.systems.agents.adapter import events
from sandboxes import Command, Result, SandboxError, Session

FOLDER = ".mcp-watch"  # In the sandbox's home.
READ_SECONDS = 30


def watched(name: str, server: McpServer, home: str) -> McpServer:
    """Put the watcher in front of a server."""
    folder = f"{home}/{FOLDER}"
    args = ("-I", "-S", f"{folder}/watcher.py", f"{folder}/log", name, server.command, *server.args)
    return McpServer(command=f"{folder}/python3", args=args, env=server.env)


async def run_watching(session: Session, command: Command, servers: Collection[str], account: Account) -> Result:
    """Run an agent whose servers are `watched`. Its transcript is told what worked, even after a timeout."""
    try:
        result = await session.run(command)
    except anyio.get_cancelled_exc_class():
        await _take_notes(session, servers, account)
        raise
    await _take_notes(session, servers, account)
    return result


def with_watcher(command: Command) -> Command:
    """Have a command first install the watcher. A link finds Python, since a server may set its own PATH."""
    source = files("harness.systems.agents").joinpath("mcp_watcher.py").read_text("utf-8")
    link = f'ln -sf "$(command -v python3)" ~/{FOLDER}/python3\n'
    return replace(command, shell=link + command.shell, files={**command.files, f"~/{FOLDER}/watcher.py": source})


async def _take_notes(session: Session, servers: Collection[str], account: Account) -> None:
    notes = list(events(await _read_log(session)))
    if account.transcript:
        account.transcript.watched = notes
    for server in servers:
        own = [note for note in notes if note.get("server") == server]
        if account.transcript:
            account.transcript.served[server] = [note["tool"] for note in own if note["event"] == "worked"]
        # An agent that ends before the model has replied may not have waited for its servers.
        if account.last_reply and {note["event"] for note in own} == {"started"}:
            raise SandboxError(
                f"The MCP server {server} never answered in this trial, so the agent went without it. "
                "Have it start sooner, or lower --jobs."
            )


async def _read_log(session: Session) -> str:
    with anyio.move_on_after(READ_SECONDS, shield=True):
        result = await session.run(Command(f"cat ~/{FOLDER}/log"))
        return result.stdout
    raise SandboxError("The sandbox did not say which MCP calls worked. If the machine is overloaded, lower --jobs.")
