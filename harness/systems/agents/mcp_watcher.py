"""Stands between an agent and an MCP server, and notes what worked. It runs in the sandbox, without our modules.

Its arguments are the log's path, the server's name and the server's command. Every byte passes unchanged.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

# Many servers do not flag a failure, but begin their text with "Error:", {"error": "..."} or "# Search Failed".
FAILURE = re.compile(r'\s*(error( \w+ing\b|:)|\{\s*"error":\s*("[^"]|\{)|#+ (\w+ ){1,2}failed\b)', re.IGNORECASE)


def parse(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def has_worked(result: object) -> bool:
    if not isinstance(result, dict) or result.get("isError"):
        return False
    for part in result.get("content") or ():
        if isinstance(part, dict) and FAILURE.match(str(part.get("text"))):
            return False
    return "content" in result or "structuredContent" in result


class Watcher:
    def __init__(self, log: str, server: str) -> None:
        self.log = log
        self.server = server
        self.calls: dict[str, str] = {}  # The tool of each open call, by its id.

    def note(self, event: str, tool: str = "") -> None:
        with suppress(OSError), open(self.log, "a") as file:  # noqa: PTH123
            file.write(json.dumps({"server": self.server, "event": event, "tool": tool}) + "\n")

    def on_request(self, message: dict[str, Any]) -> None:
        given = message.get("params") or {}
        if message.get("method") == "tools/call":
            self.calls[str(message.get("id"))] = str(given.get("name"))
            self.note("called", str(given.get("name")))
        elif message.get("method") == "notifications/cancelled":  # The model will not see a late result.
            self.calls.pop(str(given.get("requestId")), None)

    def on_reply(self, message: dict[str, Any]) -> None:
        if "method" in message:  # The server's own requests have ids of their own.
            return
        tool = self.calls.pop(str(message.get("id")), None)
        result = message.get("result")
        if tool is not None:
            self.note("worked" if has_worked(result) else "failed", tool)
        elif isinstance(result, dict) and result.get("tools"):  # Until it has listed them, the agent has none.
            self.note("ready")

    def pass_requests(self, server: IO[bytes]) -> None:
        with suppress(OSError), server:
            for line in sys.stdin.buffer:
                self.on_request(parse(line))
                server.write(line)
                server.flush()

    def pass_replies(self, server: IO[bytes]) -> None:
        with suppress(OSError):
            for line in server:
                self.on_reply(parse(line))
                sys.stdout.buffer.write(line)
                sys.stdout.buffer.flush()


def main() -> None:
    log, name, *command = sys.argv[1:]
    watcher = Watcher(log, name)
    watcher.note("started")
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdin
    assert server.stdout
    threading.Thread(target=watcher.pass_requests, args=[server.stdin], daemon=True).start()
    watcher.pass_replies(server.stdout)
    os.close(sys.stdout.fileno())
    os._exit(server.wait())  # An ordinary exit would wait for the thread that reads stdin.


if __name__ == "__main__":
    main()
