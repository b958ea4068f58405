"""A person's own commands, in a sandbox that is made as a trial's is."""

import os
import shlex
import shutil
import sys
import tempfile
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import anyio

from harness.console import say
from harness.errors import InputError
from harness.gateway.accounts import Account
from harness.gateway.ledger import Ledger
from harness.gateway.prices import has_cost
from harness.gateway.server import open_gateway
from harness.planning.arms import Routes
from harness.planning.plan import Plan
from harness.running.preflight import install_all
from harness.running.prepared import PreparationError, PreparedCache
from harness.store.folder import RunFolder
from harness.systems.agents.meaning import connect_search, embeds_queries
from harness.systems.agents.workspace import SandboxedAgent
from sandboxes import Command

# The sandbox is only given pipes, so it makes a terminal of its own.
TERMINAL = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(['bash', '-c', sys.argv[1]])))"
SETUP = "chmod +x ~/bin/agent; export PATH=$PATH:~/bin\n"


def visit(plan: Plan, script: str | None) -> int:
    """Run a script, or else a terminal, for the plan's one arm and question. Returns its exit status."""
    folder = RunFolder(plan.settings.out)
    cap = plan.settings.max_cost
    prices = folder.manifest().prices
    if cap and not all(has_cost(model, prices) for model in plan.models):
        raise InputError("The model has no price, so --max-cost cannot hold. Give it one with `report --prices`.")
    install_all(plan)
    if script is None and not (sys.stdin.isatty() and sys.stdout.isatty()):
        script = sys.stdin.read()
    with ExitStack() as stack:
        if cap:
            stack.enter_context(folder.locked())
        path = folder.ledger_path if cap else Path(stack.enter_context(tempfile.TemporaryDirectory()), "ledger")
        ledger = Ledger(path, prices)
        ledger.max_cost = ledger.spent + (cap or 0)
        return anyio.run(_visit, plan, script, ledger, folder)


async def _visit(plan: Plan, script: str | None, ledger: Ledger, folder: RunFolder) -> int:
    (arm,) = plan.arms
    (task,) = plan.tasks
    spends = bool(plan.settings.max_cost)
    task = arm.view.restate(task, plan.suite.corpus(task.corpus))
    agent = arm.system
    routes = arm.find_routes() if spends else Routes()
    if not isinstance(agent, SandboxedAgent):
        raise InputError(f"{arm.record.agent} makes its own sandbox, so there is none like it to open.")
    account = Account("preflight", routes.answering, arm.record.id, effort=arm.record.effort)
    async with open_gateway(ledger, folder.manifest().prices) as gateway, anyio.create_task_group() as group:
        prepared = PreparedCache(group, gateway, lambda index: None)
        try:
            async with (
                prepared.use(arm, routes, task, plan.suite.corpus(task.corpus)) as view,
                gateway.access(account) as client,
                plan.sandbox.open(agent.spec(view, client.port if spends or embeds_queries(view) else None)) as session,
            ):
                await connect_search(session, view, account)
                own = agent.command(session, task.question, view, client.token)
                files = {**own.files, "~/bin/agent": f"#!/usr/bin/env bash\n{own.shell or 'echo It has no program.'}\n"}
                command = Command(SETUP + (script or ""), own.env, files, is_log=True, on_output=_echo)
                with ExitStack() as stack:
                    if script is None:
                        command = stack.enter_context(_at_terminal(command, spends))
                    result = await session.run(agent.furnished(command, session, task.question, view))
        except PreparationError as error:
            raise InputError(
                f"The view must be written again ({error}). Add --max-cost USD. "
                "If the run was given --base-url, first give that here too, since it is part of the cache's key."
            ) from error
        finally:
            prepared.close()
    sys.stderr.write(result.stderr)
    if result.exceeded:
        say(f"It met the limit on {result.exceeded}.")
    return result.exit_status


@contextmanager
def _at_terminal(command: Command, spends: bool) -> Iterator[Command]:
    """Turn a command into an interactive bash, and pass it every key until the block ends."""
    say(f"The view is in memory/, and `agent` starts the trial's program. Model calls are {'on' if spends else 'off'}.")
    columns, rows = shutil.get_terminal_size()
    inside = f"stty rows {rows} cols {columns}; PS1='sandbox:\\w$ ' exec bash --norc -i"
    (keyboard, keys) = os.pipe()
    settings = termios.tcgetattr(0)

    def forward() -> None:
        with suppress(OSError):
            for typed in iter(lambda: os.read(0, 1024), b""):
                os.write(keys, typed)

    threading.Thread(target=forward, daemon=True).start()
    tty.setraw(0, termios.TCSADRAIN)
    try:
        shell = command.shell + shlex.join(["python3", "-c", TERMINAL, inside])
        env = {**command.env, "TERM": "xterm"}
        yield replace(command, shell=shell, env=env, keyboard=keyboard)
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, settings)
        os.close(keyboard)


def _echo(output: bytes) -> None:
    sys.stdout.buffer.write(output)
    sys.stdout.buffer.flush()
