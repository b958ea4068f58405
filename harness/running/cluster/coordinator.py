"""The coordinator's side: it hands out trials, and keeps the ledger and the budget for every worker."""

import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from distributed import Client, KilledWorker

from harness.console import warn
from harness.errors import HarnessError, InputError
from harness.gateway.ledger import Call, Ledger
from harness.gateway.server import Gateway
from harness.planning.plan import Plan
from harness.running.attempts import Job, Outcome
from harness.running.cluster import worker
from harness.store.folder import RunFolder
from harness.store.records import Manifest, Trial, trial_label
from leaderboard.marks import Mark

CONNECT_SECONDS = 10
EMPTY_SECONDS = 60


class Cluster:
    def __init__(self, client: Any, spec: worker.RunSpec, folder: RunFolder, ledger: Ledger, gateway: Gateway) -> None:
        self._client = client
        self._spec = spec
        self._folder = folder
        self._ledger = ledger
        self._gateway = gateway
        self._in_flight: dict[str, Call] = {}
        self._senders: dict[str, str] = {}  # By call in flight: its worker.
        self._spent: dict[tuple[str, str], float] = defaultdict(float)  # By trials that are out on workers.
        self._readiness: list[worker.Readiness] = []
        self.threads: dict[str, int] = {}

    async def check(self) -> None:
        checks = [
            self._client.submit(worker.check, self._spec, workers=[name], allow_other_workers=True, pure=False)
            for name in self.threads
        ]
        self._readiness = await self._client.gather(checks)

    @property
    def environment(self) -> str | None:
        """What identifies the workers' sandboxes."""
        return ", ".join(sorted({ready.environment for ready in self._readiness if ready.environment})) or None

    def with_plans_marked(self, manifest: Manifest) -> Manifest:
        """Mark the arms that a plan pays for. Only a worker has the key that may show it."""
        on_flat_fee = {arm for ready in self._readiness for arm in ready.flat_fee_arms}
        arms = (arm.marked(Mark.API_PRICES) if arm.id in on_flat_fee else arm for arm in manifest.arms)
        return manifest.model_copy(update={"arms": tuple(arms)})

    async def attempt(self, job: Job) -> Outcome:
        key = job.arm, trial_label(job.task.question.id, job.repeat)
        try:
            report: worker.Report = await self._client.submit(worker.attempt, self._spec, job, pure=False)
        except KilledWorker:
            reason = "Each worker that took this trial was lost."
            trial = Trial(
                arm=job.arm, question=job.task.question.id, repeat=job.repeat, status="infra_error", reason=reason
            )
            return Outcome(trial, job.spent + await self._begin(*key), None, again=True)
        except (CancelledError, OSError) as error:
            raise HarnessError(f"The cluster was lost ({error!r}). Restart it, and run this command again.") from error
        finally:
            self._spent.pop(key, None)
        for index in report.indexes:
            self._folder.append(index)
        stopped_arms = self._gateway.pauses.stopped_arms
        for arm, reason in report.stopped_arms.items():
            if arm not in stopped_arms:
                stopped_arms[arm] = reason
                warn(f"{reason}\nNo more trials of {arm} are started.")
        if report.stop_reason:
            self._gateway.stop(report.stop_reason)
        return report.outcome

    async def watch(self) -> None:
        """Keep the countdowns going, and notice lost workers, for which dask would wait for ever."""
        empty_since = anyio.current_time()
        with suppress(OSError):  # A lost scheduler ends the trials themselves.
            while anyio.current_time() - empty_since < EMPTY_SECONDS:
                await anyio.sleep(2)
                for pause in self._gateway.pauses.current():
                    pause.remind()
                senders = dict(self._senders)
                workers = await self._client.nthreads()
                empty_since = anyio.current_time() if workers else empty_since
                for name, sender in senders.items():  # Near the cap, others would wait for a lost worker's calls.
                    if sender not in workers and name in self._in_flight:
                        await self._close(self._in_flight[name].model_copy(update={"ended": True}))
            self._gateway.stop(f"The cluster has had no worker for {EMPTY_SECONDS} s. Start one, and resume.")

    async def hear(self, event: tuple[float, dict[str, Any]]) -> None:
        question = event[1]
        answers: dict[str, Callable[..., Awaitable[object]]]
        answers = {"admit": self._admit, "record": self._record, "begin": self._begin, "pause": self._pause}
        try:
            value = await answers[question["kind"]](*question["arguments"])
        except OSError as error:
            self._gateway.stop(f"The ledger cannot be written: {error.strerror}. Make room on the disk.")
            value = None
        with suppress(OSError):  # The worker has gone.
            await self._client.run(
                worker.deliver, question["number"], value, workers=[question["sender"]], on_error="ignore"
            )

    async def _admit(self, row: str, sender: str) -> bool | str:
        call = Call.model_validate_json(row)
        if self._ledger.must_wait(call):  # dask hands over no other event meanwhile, so the worker does the waiting.
            return worker.WAIT
        admitted = await self._ledger.admit(call)
        if admitted:
            self._in_flight[call.id] = call
            self._senders[call.id] = sender
        return admitted

    async def _record(self, row: str) -> None:
        await self._close(Call.model_validate_json(row))

    async def _begin(self, arm: str, trial: str) -> float:
        """What lost attempts at this trial spent. Their calls in flight stay unsettled, at their estimate."""
        for call in [call for call in self._in_flight.values() if (call.arm, call.trial) == (arm, trial)]:
            await self._close(call.model_copy(update={"ended": True}))
        return self._spent.get((arm, trial), 0.0)

    async def _pause(self, arm: str, model: str, until: float) -> None:
        self._gateway.pauses.follow(arm, model, until)

    async def _close(self, call: Call) -> None:
        if self._in_flight.pop(call.id, None):
            del self._senders[call.id]
            self._spent[call.arm, call.trial] += 0 if call.unanswered else call.cost_usd or 0
            await self._ledger.record(call)


@asynccontextmanager
async def open_cluster(
    plan: Plan, manifest: Manifest, folder: RunFolder, ledger: Ledger, gateway: Gateway
) -> AsyncIterator[Cluster]:
    settings = plan.settings
    paths = {"data": settings.data.resolve(), "questions": settings.questions and settings.questions.resolve()}
    outline = plan.manifest().model_copy(update={"tasks": (), "prices": manifest.prices})
    spec = worker.RunSpec(f"atm-harness-{uuid.uuid4().hex}", settings.model_copy(update=paths), outline)
    client = await _connect(settings.cluster or "")
    try:
        cluster = Cluster(client, spec, folder, ledger, gateway)
        client.subscribe_topic(spec.topic, cluster.hear)
        cluster.threads = await client.nthreads()
        async with anyio.create_task_group() as group:
            group.start_soon(cluster.watch)
            yield cluster
            group.cancel_scope.cancel()
    finally:
        with anyio.move_on_after(2, shield=True):
            await client.close()


async def _connect(address: str) -> Any:
    try:
        client = await Client(address, asynchronous=True, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No dask scheduler answers at {address} ({error}). Start one: dask scheduler") from None
    try:
        await client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        await client.close()
        raise InputError(
            f"The cluster at {address} has no worker. On each machine, run: dask worker {address}"
        ) from None
    return client
