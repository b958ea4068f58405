"""Proof that the sandbox, the mounts, the models and the judge work, before the trials are paid for."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

import anyio

from harness.console import say, warn
from harness.errors import HarnessError, InputError
from harness.gateway.accounts import Account
from harness.gateway.client import ModelCallError, ModelClient
from harness.gateway.endpoints import is_plan
from harness.gateway.retirement import retirement_notice
from harness.gateway.routes import Route
from harness.gateway.server import Gateway
from harness.planning.arms import Arm, Routes
from harness.planning.plan import Plan
from harness.running.arrival import Served
from harness.running.evidence import lookup_of
from harness.running.judging import Judging
from harness.running.own_views import OwnView
from harness.store.records import JudgeRecord
from harness.suites.base import OpenView, Task
from harness.suites.leaks import refuse_gold
from harness.systems.agents.mcp_check import list_tools
from harness.systems.agents.workspace import SandboxedAgent
from harness.wire import PROTOCOLS
from sandboxes import Command, Spec

SECONDS = 120
CALL_SECONDS = 180  # Enough to outlast a limit by the minute.
GREETING = "This is a connection test. Reply with the word OK."


def install_all(plan: Plan) -> str | None:
    """Build and install what is missing. Returns what identifies the sandbox."""
    for arm in plan.arms:
        if arm.info.sandboxed:
            plan.sandbox.check()
        if arm.info.sandboxed and not arm.view.uses_model:
            arm.view.check(plan.suite, plan.tasks)
            arm.view.open(plan.suite.corpus(plan.tasks[0].corpus))
    environment = plan.sandbox.prepare(say) if plan.sandboxed else None
    for arm in plan.arms:
        arm.system.install()
    return environment


async def check_sandbox(plan: Plan, gateway: Gateway) -> None:
    """Check that each view can be read, scratch can be written, and the gateway answers."""
    corpus = plan.suite.corpus(plan.tasks[0].corpus)
    views = {arm.record.memory: arm.view for arm in plan.arms if arm.info.sandboxed and not arm.view.uses_model}
    for name, view in views.items():
        folder = view.open(corpus).folder
        sample = next((path for path in folder.rglob("*") if path.is_file()), None)
        if not sample:
            raise InputError(f"The view {name} wrote no file. Have it write into the folder that it is given.")
        with anyio.fail_after(SECONDS):
            async with plan.sandbox.open(Spec(folder, gateway.port)) as session:
                port = session.gateway_url.rpartition(":")[2]
                inside = shlex.quote(str(sample.relative_to(folder)))
                script = (
                    f"set -e; head -c1 memory/{inside} > probe; exec 3<>/dev/tcp/127.0.0.1/{port};"
                    r" printf 'GET / HTTP/1.0\r\n\r\n' >&3; read -r -t 30 status <&3; echo $status"
                )
                result = await session.run(Command(script))
        if "401" not in result.stdout:
            raise InputError(
                f"In the {plan.sandbox.name} sandbox, a test could not read the {name} view, write a file and reach"
                f" the gateway: {result.stderr.strip()[-300:]}\nSee `atm-harness doctor`, and share {folder} with"
                " the engine, or move it with ATM_HARNESS_CACHE."
            )


def check_own_view(plan: Plan, corpus: str, folder: Path) -> OwnView:
    """Refuse a view that holds gold answers, and find how far evidence can be traced in it."""
    suite = plan.suite
    refuse_gold(filter(Path.is_file, folder.rglob("*")), suite.tasks, suite.corpus)
    gold = {name for task in plan.tasks if task.corpus == corpus for name in task.evidence}
    return OwnView(folder, gold, lookup_of(suite.corpus(corpus), plan.benchmark.id_pattern))


async def check_servers(arm: Arm, task: Task, view: OpenView, routes: Sequence[Route], gateway: Gateway) -> Served:
    """Start each MCP server as a trial would, and list its tools."""
    assert isinstance(arm.system, SandboxedAgent)
    async with gateway.access(Account("preflight", routes, arm.record.id, effort=arm.record.effort)) as client:
        return await list_tools(arm.system, task.question, view, client)


async def check_models(plan: Plan, routes: Mapping[str, Routes], gateway: Gateway) -> None:
    """Call each model once in each protocol and at each effort, charged to the first arm that uses it."""
    checked = set()
    for arm in plan.arms:
        for position, route in enumerate(routes[arm.record.id].answering):
            account = Account("preflight", [route], arm.record.id)
            protocol: str | None = "embeddings" if route.model.name in arm.info.side_models else "chat"
            if position == 0 and arm.model:
                account.effort = arm.record.effort
                account.settings = arm.record.settings
                protocol = arm.info.protocol
            call = (route, protocol, account.effort, *account.settings.items())
            if route.transport == "offline" or route.login or call in checked:  # A login is only its agent's to use.
                continue
            checked.add(call)
            try:
                with anyio.fail_after(CALL_SECONDS):
                    async with gateway.access(account) as client:
                        await greet(client, [protocol] if protocol else sorted(route.model.protocols))
            except (ModelCallError, TimeoutError) as error:
                if not _met_spent_plan(account):
                    _refuse(account, error, "Check --model, --effort, --base-url, --protocol and the key")


async def check_judge(
    judge: JudgeRecord, routes: Mapping[str, Route], judging: Judging, arm: str, needed: bool = True
) -> None:
    """Ask each judge for a verdict. A wrong setting stops the run; a passing fault leaves answers to judge later."""
    request = judge.request("Which colour is a clear daytime sky?", "Blue", "Blue", {})
    for model, route in routes.items():
        if is_plan(route.base_url, route.key):
            warn(f"A coding plan pays for the judge {model}, so its cost is what the API would have charged.")
        account = Account("preflight", [route], arm, effort=judge.efforts[model])
        try:
            with anyio.fail_after(CALL_SECONDS):
                verdict = await judging.ask(account, request)
            if verdict.value is None:
                warn(f"The judge {model} gave no readable verdict on a test. Answers may stay unjudged.")
        except (ModelCallError, TimeoutError) as error:
            if _met_spent_plan(account):
                continue
            if needed and not (account.fault and account.fault.transient):
                _refuse(account, error, "Check --judge, --judge-base-url and the judge's key, or use --judge none")
            warn(f"The judge is failing. Answers will stay unjudged until `atm-harness judge RUN`. {error}")


async def greet(client: ModelClient, protocols: Sequence[str]) -> None:
    """Make one short call, in the first of these protocols that the server takes."""
    model = client.account.routes[0].model.wire_name
    effort = client.account.effort
    try:
        match protocols[0]:
            case "embeddings":
                await client.embed(model, ["test"])
            case "chat":
                await client.chat([{"role": "user", "content": GREETING}])
            case name:
                wire = PROTOCOLS[name]
                await client.post(wire.path.format(model=model), wire.simple_request(model, GREETING, effort))
    except ModelCallError:
        if len(protocols) == 1 or client.account.clock.stopped:
            raise
        await greet(client, protocols[1:])


def _met_spent_plan(account: Account) -> bool:
    """That is no wrong setting. The calls that need the plan wait or stop, and the rest of the run goes on."""
    return account.fault is not None and account.fault.spent_plan


def _refuse(account: Account, error: Exception, fix: str) -> NoReturn:
    model = account.routes[0].model.name
    reason = str(error) or f"{model} gave no reply in {CALL_SECONDS} s."
    if account.fault and (account.fault.transient or account.fault.kind == "stopped"):
        raise HarnessError(f"The preflight failed, and no trial was started. {reason}\nThen run this command again.")
    lines = (f"The preflight failed, and no trial was started. {reason}", retirement_notice(model), f"{fix}.")
    raise InputError("\n".join(filter(None, lines)))
