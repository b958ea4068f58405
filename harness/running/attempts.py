"""One attempt at one trial, on this machine."""

import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import anyio

from harness.cache import using_cache
from harness.errors import InputError, describe, is_disk_full, sole_error
from harness.gateway.accounts import Account, Fault
from harness.gateway.client import ModelCallError
from harness.gateway.server import Gateway
from harness.gateway.transcript import Transcript
from harness.planning.arms import Arm, Routes
from harness.planning.plan import Plan
from harness.running.endings import Ending, decide_ending, unless_within_old_limits
from harness.running.preflight import check_models, check_sandbox, greet
from harness.running.prepared import PreparationError, PreparedCache
from harness.running.probes import PROBES, Attempt
from harness.store.packing import pack_transcript
from harness.store.records import IndexRecord, Trial, trial_label
from harness.suites.aliases import Aliases
from harness.suites.base import Task
from harness.systems.base import Answer
from harness.text import well_formed
from leaderboard.entry import UNSCORED


@dataclass(eq=False)
class Watch:
    """A view of an attempt while it runs, if it runs in this process."""

    account: Account | None = None
    written: int = 0  # How many of its steps are on disk.


@dataclass(frozen=True)
class Job:
    arm: str
    task: Task
    repeat: int
    spent: float = 0.0  # On its earlier attempts.
    must_pass: Mapping[str, float] = field(default_factory=dict)  # The limits that it met before they were raised.
    watch: Watch = field(default_factory=Watch)

    @property
    def key(self) -> tuple[str, str, int]:
        return self.arm, self.task.question.id, self.repeat


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    spent: float  # With its earlier attempts.
    transcript: bytes | None
    again: bool = False  # Another attempt, made now, may give it a score.


class TrialRunner:
    """Makes attempts at trials on this machine."""

    def __init__(self, plan: Plan, routes: Mapping[str, Routes], gateway: Gateway, prepared: PreparedCache) -> None:
        self._plan = plan
        self._routes = routes
        self._gateway = gateway
        self._prepared = prepared
        self._arms = {arm.record.id: arm for arm in plan.arms}
        self._probes = {
            name: [probe(arm, plan, routes[name], gateway) for probe in PROBES] for name, arm in self._arms.items()
        }

    async def check(self) -> None:
        await check_sandbox(self._plan, self._gateway)
        await check_models(self._plan, self._routes, self._gateway)
        for name, arm in self._arms.items():
            if any(probe.has_checks for probe in self._probes[name]):
                with suppress(PreparationError):  # Its trials will meet the fault, and deal with it.
                    async with self._ready(arm, Attempt(self._plan.tasks[0])):
                        pass

    async def attempt(self, job: Job) -> Outcome:
        arm = self._arms[job.arm]
        attempt = Attempt(job.task)
        account = job.watch.account = self._open_account(arm, job, attempt.transcript)
        seconds = None
        fault = None
        try:
            async with self._ready(arm, attempt):
                seconds = await self._ask(arm, attempt, account)
        except PreparationError as error:
            fault = error.fault
        except Exception as error:
            if isinstance(sole_error(error), InputError) or is_disk_full(error):
                raise
            fault = account.fault or Fault("infra_error", describe(error))
        ending = decide_ending(account, fault, attempt.answer, arm.info)
        if ending.status == "refused":
            ending = await self._confirm_refusal(account, ending)
        ending = unless_within_old_limits(ending, account, job.must_pass)
        attempt.is_answered = ending.status == "answered"
        attempt.was_rejected = account.fault is not None and account.fault.kind in ("over_limit", "refused")

        answer = attempt.answer or Answer("")
        trial = Trial(
            arm=job.arm,
            question=job.task.question.id,
            repeat=job.repeat,
            status=ending.status,
            attempt=account.id,
            answer=well_formed(answer.text) if attempt.is_answered else "",
            reason=ending.reason and well_formed(ending.reason),
            limit=_limit_met(account, answer) if ending.status == "agent_error" else None,
            seconds=seconds,
            ranking=answer.ranking,
            must_pass=dict(job.must_pass) if ending.status in UNSCORED else {},
            refusals=tuple(sorted(account.refusals)),
            notes=dict(answer.notes),
        )
        for probe in self._probes[job.arm]:
            trial = trial.model_copy(update=await probe.measure(attempt))
        trial = _with_real_ids(trial, arm.view.aliases(self._plan.suite.corpus(job.task.corpus)))
        return Outcome(trial, account.spent, await _packed(attempt), ending.again)

    def _open_account(self, arm: Arm, job: Job, transcript: Transcript) -> Account:
        return Account(
            "answer",
            self._routes[job.arm].answering,
            job.arm,
            trial_label(job.task.question.id, job.repeat),
            effort=arm.record.effort,
            max_cost=arm.record.limits.get("max_trial_cost"),
            settings=arm.record.settings,
            transcript=transcript,
            spent=job.spent,
            wasted=job.spent,
            told_limits=arm.info.sandboxed and arm.info.uses_window,
        )

    @asynccontextmanager
    async def _ready(self, arm: Arm, attempt: Attempt) -> AsyncIterator[None]:
        """Put an attempt's task in its view's ids, prepare its system, and have the probes check that."""
        corpus = self._plan.suite.corpus(attempt.task.corpus)
        attempt.task = arm.view.restate(attempt.task, corpus)
        async with self._prepared.use(arm, self._routes[arm.record.id], attempt.task, corpus) as attempt.prepared:
            for probe in self._probes[arm.record.id]:
                await probe.check(attempt)
            yield

    async def _ask(self, arm: Arm, attempt: Attempt, account: Account) -> float:
        """Ask the system, and give the seconds that it took. The timeout or a fault leaves no answer."""
        started = time.monotonic()
        ended = None
        with account.clock.limit(arm.timeout):
            async with self._gateway.access(account) as client:
                answer = await arm.system.answer(attempt.task.question, attempt.prepared, client)
                ended = time.monotonic()
                attempt.answer = None if account.clock.stopped else answer
                account.clock.stop()
        return round((ended or time.monotonic()) - started - account.paused_seconds, 3)

    async def _confirm_refusal(self, account: Account, ending: Ending) -> Ending:
        """Stop the run if the provider refuses a harmless greeting too: then the account is blocked."""
        control = Account("preflight", account.routes[:1], account.arm, effort=account.effort)
        protocol = self._arms[account.arm].info.protocol or account.routes[0].model.protocols[0]
        with suppress(ModelCallError):
            async with self._gateway.access(control) as client:
                await greet(client, [protocol])
        if not (control.fault and control.fault.kind == "refused"):
            return ending
        reason = f"Even a greeting is refused, so the account is blocked: ask the provider. {control.fault.reason}"
        self._gateway.stop(reason)
        return Ending("pending", reason)


@asynccontextmanager
async def open_runner(
    plan: Plan,
    routes: Mapping[str, Routes],
    gateway: Gateway,
    on_index: Callable[[IndexRecord], None],
) -> AsyncIterator[TrialRunner]:
    with using_cache():
        async with anyio.create_task_group() as group:
            prepared = PreparedCache(group, gateway, on_index)
            yield TrialRunner(plan, routes, gateway, prepared)
            prepared.close()


def _limit_met(account: Account, answer: Answer) -> str | None:
    overflowed = account.fault is not None and account.fault.kind == "over_limit"
    return answer.limit or ("context" if overflowed else None)


def _with_real_ids(trial: Trial, aliases: Aliases) -> Trial:
    """Put a trial back in the items' own ids, which gold and the judges use."""
    changes = {
        "answer": aliases.swap(trial.answer),
        "seen": aliases.swap_ids(trial.seen),
        "cited": aliases.swap_ids(trial.cited),
        "invented": aliases.swap_ids(trial.invented),
        "ranking": trial.ranking and aliases.swap_ids(trial.ranking),
    }
    return trial.model_copy(update=changes)


async def _packed(attempt: Attempt) -> bytes | None:
    transcript = attempt.transcript
    if not (transcript.steps or transcript.log or transcript.stderr):
        return None
    return await anyio.to_thread.run_sync(pack_transcript, transcript, attempt.excerpt)
