"""Starts an MCP server and prints the names of its tools. It runs in the sandbox, without our modules."""

import json
import os
import subprocess
import sys
from typing import Any

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "atm-harness", "version": "1"}}


def main() -> None:
    server = json.load(sys.stdin)
    try:
        words = [server["command"], *server["args"]]
        env = {**os.environ, **server["env"]}
        process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, bufsize=0)
    except OSError as error:
        sys.exit(f"{server['command']}: {error.strerror}")

    def send(**message: object) -> None:
        assert process.stdin
        process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def ask(number: int, method: str, parameters: object) -> Any:
        send(id=number, method=method, params=parameters)
        for line in process.stdout or ():
            reply = json.loads(line) if line.startswith(b"{") else {}
            if reply.get("id") == number and "method" not in reply:
                return reply["result"] if "result" in reply else sys.exit(f"It answered {method} with {reply}.")
        sys.exit(f"It ended with status {process.wait()} before it answered {method}.")

    try:
        ask(1, "initialize", HELLO)
        send(method="notifications/initialized")
        print(json.dumps([tool["name"] for tool in ask(2, "tools/list", {})["tools"]]))
    except BrokenPipeError:
        sys.exit(f"It ended at once, with status {process.wait()}.")
    finally:
        process.kill()


if __name__ == "__main__":
    main()
