"""Starts an arm's MCP servers before anything is paid for. An agent waits for them for as long as they take."""

import json
from dataclasses import replace
from importlib.resources import files

from harness.errors import InputError
from harness.gateway.client import ModelClient
from harness.gateway.clock import Clock
from harness.suites.base import OpenView, Question
from harness.systems.agents.workspace import SandboxedAgent
from sandboxes import Command

STARTUP_SECONDS = 120  # Of a server's own time. Its waits for a CPU that other programs hold do not count.
NOT_WORKING = (
    "The MCP server {name} did not work in the sandbox. {said}\nThe sandbox has no network: put what the server needs"
    " beside the --mcp file and name it in its args, in --files, or in your --image. In a product's file, name its"
    " packages under `pip` or `npm`."
)


async def list_tools(
    agent: SandboxedAgent, question: Question, view: OpenView, client: ModelClient
) -> dict[str, list[str]]:
    """Start each server as a trial would, and give its tools. Raises `InputError` if one has none to give."""
    probe = {"~/probe.py": files("harness.systems.agents").joinpath("mcp_probe.py").read_text("utf-8")}
    clock = Clock()
    served = {}
    async with agent.setup.sandbox.open(replace(agent.spec(view, client.port), on_delay=clock.give_back)) as session:
        for name, server in agent.servers(session, client.token).items():
            command = Command("python3 ~/probe.py", files=probe, stdin=server.model_dump_json())
            said = f"It gave no answer in {STARTUP_SECONDS} s."
            with clock.limit(STARTUP_SECONDS):
                result = await session.run(agent.furnished(command, session, question, view))
                served[name] = [] if result.exit_status else json.loads(result.stdout.splitlines()[-1])
                said = result.stderr.strip()[-600:] if result.exit_status else "It has no tools."
            if not served.get(name):
                raise InputError(NOT_WORKING.format(name=name, said=said))
    return served
