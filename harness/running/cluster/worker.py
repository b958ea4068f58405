"""A worker's side: its own sandbox, gateway and keys, and a line to the coordinator for every ledger row."""

import asyncio
import os
import threading
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import anyio
from anyio.from_thread import start_blocking_portal
from distributed import get_worker, secede

from harness.errors import HarnessError, InputError
from harness.gateway.ledger import Call
from harness.gateway.server import open_gateway
from harness.planning.access import is_on_flat_fee
from harness.planning.plan import make_plan
from harness.planning.resume import changes
from harness.planning.settings import Settings
from harness.planning.windows import with_recorded_windows
from harness.running.attempts import Job, Outcome, TrialRunner, open_runner
from harness.running.preflight import install_all
from harness.store.records import IndexRecord, Manifest, trial_label
from sandboxes import SandboxError

REPLY_SECONDS = 60
IDLE_SECONDS = 30
WAIT = "wait"  # The coordinator's answer to a call that must ask again.
ASK_AGAIN_SECONDS = 0.1


@dataclass(frozen=True)
class RunSpec:
    """What a worker must know of a run. It holds no key."""

    topic: str  # Where the coordinator listens.
    settings: Settings
    manifest: Manifest  # Without its tasks: the worker has its own copy.


@dataclass(frozen=True)
class Readiness:
    """What only a worker knows of a run that it is ready for."""

    environment: str | None  # Identifies its sandbox.
    flat_fee_arms: frozenset[str]  # Its keys may show that a plan pays for an arm.


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    indexes: tuple[IndexRecord, ...]
    stop_reason: str | None
    stopped_arms: dict[str, str]  # Those whose plans are spent, each with the reason.


_awaited: dict[str, "Future[Any]"] = {}
_runs: dict[str, "WorkerRun"] = {}
_runs_lock = threading.Lock()


class RemoteLedger:
    """Records calls in the coordinator's ledger."""

    def __init__(self, topic: str, max_cost: float | None) -> None:
        self._topic = topic
        self._worker = get_worker()
        self.max_cost = max_cost

    async def admit(self, call: Call) -> bool:
        while True:
            try:
                answer = await self.ask("admit", call.model_dump_json(), self._worker.address)
            except anyio.get_cancelled_exc_class():
                with anyio.CancelScope(shield=True):  # It may have been admitted, and others would wait for it.
                    await self.record(call.unsent())
                raise
            if answer is None:
                await self.record(call.unsent())
            if answer != WAIT:
                return bool(answer)
            await anyio.sleep(ASK_AGAIN_SECONDS)

    async def record(self, call: Call) -> None:
        await self.ask("record", call.model_dump_json())

    async def ask(self, kind: str, *arguments: str | float) -> Any:
        number = uuid.uuid4().hex
        reply = _awaited[number] = Future()
        question = {"number": number, "kind": kind, "arguments": arguments, "sender": self._worker.address}
        self._worker.log_event(self._topic, question)
        try:
            with anyio.move_on_after(REPLY_SECONDS if kind != "record" else 5):
                return await asyncio.wrap_future(reply)
            return None
        finally:
            del _awaited[number]


def deliver(number: str, value: object) -> None:
    """Run by the coordinator, to answer a `RemoteLedger.ask`."""
    reply = _awaited.get(number)
    if reply and reply.set_running_or_notify_cancel():
        reply.set_result(value)


class WorkerRun:
    """One run's gateway and trials on this worker, on an event loop of its own that all the worker's threads share."""

    def __init__(self, spec: RunSpec) -> None:
        data = Path(os.environ.get("ATM_HARNESS_DATA") or spec.settings.data)
        plan = make_plan(spec.settings.model_copy(update={"data": data}), spec.manifest)
        self._plan = with_recorded_windows(plan, spec.manifest.arms)
        differences = list(changes(spec.manifest, self._plan))
        if differences:
            raise InputError(
                f"It differs from the coordinator in {'; '.join(differences)}. Give it the same version of"
                " atm-harness and the same data, at the same path or at ATM_HARNESS_DATA."
            )
        self._routes = {arm.record.id: arm.find_routes() for arm in self._plan.arms}
        flat_fee_arms = frozenset(arm.record.id for arm in self._plan.arms if is_on_flat_fee(arm))
        self.readiness = Readiness(install_all(self._plan), flat_fee_arms)
        self.users = 0
        self.last_used = time.monotonic()
        self._ledger = RemoteLedger(spec.topic, spec.settings.max_cost)
        self._indexes = list[IndexRecord]()
        self._pauses_passed_on: dict[str, float] = {}  # By arm: when the last one ends.
        self._stack = ExitStack()
        self.portal = self._stack.enter_context(start_blocking_portal())
        self.runner = self._stack.enter_context(self.portal.wrap_async_context_manager(self._open(spec)))

    @asynccontextmanager
    async def _open(self, spec: RunSpec) -> AsyncIterator[TrialRunner]:
        async with (
            open_gateway(
                self._ledger, spec.manifest.prices, spec.settings.retry_wait, spec.settings.idle_timeout
            ) as self._gateway,
            open_runner(self._plan, self._routes, self._gateway, self._indexes.append) as runner,
        ):
            yield runner

    async def attempt(self, job: Job) -> Report:
        # dask sends a lost worker's task here unchanged, so only the coordinator knows what it had spent.
        lost = await self._ledger.ask("begin", job.arm, trial_label(job.task.question.id, job.repeat))
        outcome = await self.runner.attempt(replace(job, spent=job.spent + (lost or 0)))
        indexes = tuple(self._indexes)
        self._indexes.clear()
        return Report(outcome, indexes, self._gateway.stop_reason, dict(self._gateway.pauses.stopped_arms))

    def pass_on_pause(self, arm: str) -> bool:
        """Tell whether an arm waits for a spent plan here, and have the coordinator hear of each such pause once."""
        pause = self._gateway.pauses.holding_up(arm)
        if pause and self._pauses_passed_on.get(arm) != pause.until:
            self._pauses_passed_on[arm] = pause.until
            self.portal.start_task_soon(self._ledger.ask, "pause", arm, pause.model, pause.until)
        return pause is not None

    def close(self) -> None:
        self._stack.close()


def check(spec: RunSpec) -> Readiness:
    """A dask task."""
    with _using_run(spec) as run:
        checking = run.portal.start_task_soon(run.runner.check)
        while _goes_on(checking):
            pass
        checking.result()
        return run.readiness


def attempt(spec: RunSpec, job: Job) -> Report:
    """A dask task. If it has to wait for a spent plan, the worker gets a new thread for other arms' trials."""
    with _using_run(spec) as run:
        trying = run.portal.start_task_soon(run.attempt, job)
        has_left_pool = False
        while _goes_on(trying):
            if run.pass_on_pause(job.arm) and not has_left_pool:
                secede()
                has_left_pool = True
        return trying.result()


def _goes_on(work: "Future[Any]") -> bool:
    """Wait a moment for a task's work, and cancel it if it is no longer wanted.

    dask cannot stop a thread. It only marks the task when the coordinator cancels it or dies.
    """
    if wait([work], 0.2).done:
        return False
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    if task.state == "cancelled" or worker.status.name not in ("running", "paused"):
        work.cancel()
    return True


@contextmanager
def _using_run(spec: RunSpec) -> Iterator[WorkerRun]:
    with _runs_lock:
        if spec.topic not in _runs:
            try:
                _runs[spec.topic] = WorkerRun(spec)
            except (HarnessError, SandboxError) as error:
                raise InputError(f"The worker {get_worker().address} cannot take part. {error}") from None
            threading.Thread(target=_close_when_idle, args=(spec.topic,), daemon=True).start()
        run = _runs[spec.topic]
        run.users += 1
    try:
        yield run
    finally:
        with _runs_lock:
            run.users -= 1
            run.last_used = time.monotonic()


def _close_when_idle(topic: str) -> None:
    """Free a run's indexes and ports. Its coordinator may not live to ask for that."""
    while True:
        time.sleep(1)
        with _runs_lock:
            run = _runs[topic]
            if not run.users and time.monotonic() - run.last_used > IDLE_SECONDS:
                return _runs.pop(topic).close()
