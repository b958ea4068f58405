"""Proof that the sandbox, the mounts, the models and the judge work, before the trials are paid for."""

import shlex
from collections.abc import Mapping, Sequence
from typing import NoReturn

import anyio

import judges
from harness.console import say, warn
from harness.errors import HarnessError, InputError
from harness.gateway.accounts import Account
from harness.gateway.client import ModelCallError, ModelClient
from harness.gateway.routes import Route
from harness.gateway.server import Gateway
from harness.runs.judging import Panel
from harness.runs.plan import Plan
from harness.runs.records import JudgeRecord
from harness.wire import MESSAGES, RESPONSES
from sandboxes import Command, Spec

SECONDS = 120
GREETING = [{"role": "user", "content": "This is a connection test. Reply with the word OK."}]


def equip(plan: Plan) -> str | None:
    """Build and install what is missing. Returns what identifies the sandbox."""
    for arm in plan.arms:
        if arm.system.card.sandboxed:
            plan.sandbox.check()
            plan.suite.corpus(plan.tasks[0].corpus).view(arm.settings.memory)
    environment = plan.sandbox.prepare(say) if plan.sandboxed else None
    for arm in plan.arms:
        arm.system.install()
    return environment


async def prove_sandbox(plan: Plan, gateway: Gateway) -> None:
    """Each view can be read, scratch can be written, and the gateway answers."""
    corpus = plan.suite.corpus(plan.tasks[0].corpus)
    for name in dict.fromkeys(arm.settings.memory for arm in plan.arms if arm.system.card.sandboxed):
        folder = corpus.view(name).folder
        sample = next(path for path in sorted(folder.iterdir()) if path.is_file())
        with anyio.fail_after(SECONDS):
            async with plan.sandbox.open(Spec(folder, gateway.port)) as session:
                port = session.gateway_url.rpartition(":")[2]
                script = (
                    f"set -e; head -c1 memory/{shlex.quote(sample.name)} > probe; exec 3<>/dev/tcp/127.0.0.1/{port};"
                    r" printf 'GET / HTTP/1.0\r\n\r\n' >&3; read -r -t 30 status <&3; echo $status"
                )
                result = await session.run(Command(script))
        if "401" not in result.stdout:
            raise InputError(
                f"In the {plan.sandbox.name} sandbox, a test could not read the {name} view, write a file and reach"
                f" the gateway: {result.stderr.strip()[-300:]}\nSee `atm-harness doctor`, and share {folder} with"
                " the engine, or move it with ATM_HARNESS_CACHE."
            )


async def prove_models(plan: Plan, routes: Mapping[str, Sequence[Route]], gateway: Gateway) -> None:
    """One short call to each model at each effort, charged to the first arm that uses it."""
    proved = set()
    for arm in plan.arms:
        for position, route in enumerate(routes[arm.record.id]):
            effort = None if position else arm.record.effort
            if route.transport == "offline" or (route, effort) in proved:
                continue
            proved.add((route, effort))
            account = Account("preflight", [route], arm.record.id, effort=effort)
            try:
                with anyio.fail_after(SECONDS):
                    async with gateway.access(account) as client:
                        await (client.embed(route.model.name, ["test"]) if position else _greet(client, route))
            except (ModelCallError, TimeoutError) as error:
                _refuse(account, error, "Check --model, --effort, --base-url and the key")


async def prove_judge(
    judge: JudgeRecord, routes: Mapping[str, Route], panel: Panel, arm: str, needed: bool = True
) -> None:
    """A wrong setting stops the run. A passing fault does not, since answers can be judged later."""
    request = judges.answer_request(judge.rubric, "Which colour is a clear daytime sky?", "Blue", "Blue")
    for model, route in routes.items():
        account = Account("preflight", [route], arm, effort=judge.models[model])
        try:
            if (await panel.ask(account, request)).value is None:
                warn(f"The judge {model} gave no readable verdict on a test. Answers may stay unjudged.")
        except ModelCallError as error:
            if needed and not (account.fault and account.fault.transient):
                _refuse(account, error, "Check --judge, --judge-base-url and the judge's key, or use --judge none")
            warn(f"The judge is failing. Answers will stay unjudged until `atm-harness judge RUN`. {error}")


async def _greet(client: ModelClient, route: Route) -> None:
    model, protocols, effort = {"model": route.model.wire_name}, route.model.protocols, client.account.effort
    if "messages" in protocols:
        await client.post(MESSAGES.path, model | {"messages": GREETING, "max_tokens": 16})
        return
    try:
        if "chat" in protocols:
            await client.chat(GREETING)
            return
    except ModelCallError:
        if "responses" not in protocols or (client.account.fault and client.account.fault.final):
            raise
    await client.post(
        RESPONSES.path, model | {"input": GREETING} | ({"reasoning": {"effort": effort}} if effort else {})
    )


def _refuse(account: Account, error: Exception, fix: str) -> NoReturn:
    reason = str(error) or f"{account.routes[0].model.name} gave no reply in {SECONDS} s."
    if account.fault and (account.fault.transient or account.fault.kind == "stopped"):
        raise HarnessError(f"The preflight failed, and no trial was started. {reason}\nThen run this command again.")
    raise InputError(f"The preflight failed, and no trial was started. {reason}\n{fix}.")
