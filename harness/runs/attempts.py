"""One attempt at one trial, on this machine."""

import math
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import anyio

from harness.cache import digest
from harness.errors import InputError, describe, is_disk_full, sole_error
from harness.gateway.accounts import Account, Fault
from harness.gateway.routes import Route
from harness.gateway.server import Gateway
from harness.gateway.transcript import Step, Transcript
from harness.runs.evidence import assess_evidence
from harness.runs.packing import pack_transcript
from harness.runs.plan import Arm, Plan
from harness.runs.preflight import prove_models, prove_sandbox
from harness.runs.prepared import PreparationError, Shelf
from harness.runs.records import IndexRecord, Status, Trial, trial_label
from harness.suites.base import Task
from harness.systems.base import Answer
from harness.wire.codec import well_formed

LONGEST_ANSWER = 100_000
NO_ANSWER = Answer("")


@dataclass(frozen=True)
class Job:
    arm: str
    task: Task
    repeat: int
    spent: float = 0.0  # On its earlier attempts.


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    spent: float  # With its earlier attempts.
    transcript: bytes | None


class Bench:
    def __init__(self, plan: Plan, routes: Mapping[str, Sequence[Route]], gateway: Gateway, shelf: Shelf) -> None:
        self._plan, self._routes, self._gateway, self._shelf = plan, routes, gateway, shelf
        self._arms = {arm.record.id: arm for arm in plan.arms}

    async def prove(self) -> None:
        await prove_sandbox(self._plan, self._gateway)
        await prove_models(self._plan, self._routes, self._gateway)

    async def attempt(self, job: Job) -> Outcome:
        arm, transcript = self._arms[job.arm], Transcript()
        account = Account(
            "answer",
            self._routes[job.arm],
            job.arm,
            trial_label(job.task.question.id, job.repeat),
            effort=arm.record.effort,
            max_cost=self._plan.settings.max_trial_cost,
            transcript=transcript,
            spent=job.spent,
        )
        answer, seconds = None, None
        try:
            corpus = self._plan.suite.corpus(job.task.corpus)
            async with self._shelf.borrow(arm, account.routes, job.task, corpus) as prepared:
                answer, seconds = await self._answer(arm, job.task, prepared, account)
        except PreparationError as error:
            account.fault = error.fault
        except Exception as error:
            if isinstance(sole_error(error), InputError) or is_disk_full(error):
                raise
            account.fault = account.fault or Fault("infra_error", describe(error))
        status, reason = _classify(account.fault, answer, self._plan.settings.timeout)
        answer = answer if answer and status == "answered" else _without_text(answer)
        trial = Trial(
            arm=job.arm,
            question=job.task.question.id,
            repeat=job.repeat,
            status=status,
            attempt=account.id,
            answer=well_formed(answer.text),
            reason=reason and well_formed(reason),
            seconds=seconds,
            ranking=answer.ranking,
            doubt=self._doubt(status, job, account),
            refusals=tuple(sorted(account.refusals)),
            notes=dict(answer.notes),
        )
        trial, packed = await anyio.to_thread.run_sync(self._with_evidence, trial, job.task, transcript.steps, answer)
        return Outcome(trial, account.spent, packed)

    async def _answer(self, arm: Arm, task: Task, prepared: Any, account: Account) -> tuple[Answer | None, float]:
        """No answer means that the timeout or a fault ended it."""
        answer, started = None, time.monotonic()
        with anyio.move_on_after(self._plan.settings.timeout) as account.scope:
            async with self._gateway.access(account) as client:
                answer = await arm.system.answer(task.question, prepared, client)
                seconds, fault, account.scope.deadline = time.monotonic() - started, account.fault, math.inf
        if answer is None:
            return None, round(time.monotonic() - started, 3)
        account.fault = fault  # A call that fails after the answer was given changes nothing.
        return answer, round(seconds, 3)

    def _doubt(self, status: Status, job: Job, account: Account) -> str | None:
        call, settings = account.last_call, self._plan.settings
        if status == "timeout" and call and call.unanswered and (call.seconds or 0) > settings.timeout / 2:
            return "timed out while the provider was silent for most of the time allowed"
        if status == "over_budget" and account.spent - job.spent < (settings.max_trial_cost or 0):
            return "reached the trial's cap only because earlier, lost attempts count against it"
        return None

    def _with_evidence(
        self, trial: Trial, task: Task, steps: Sequence[Step], answer: Answer
    ) -> tuple[Trial, bytes | None]:
        corpus = self._plan.suite.corpus(task.corpus)
        evidence = assess_evidence(task, corpus, [step.message for step in steps], answer)
        judgeable = steps and task.evidence and trial.status == "answered"
        found = evidence.model_dump(exclude={"excerpt"}) | {
            "excerpt_hash": digest(evidence.excerpt) if judgeable else None
        }
        return trial.model_copy(update=found), pack_transcript(steps, evidence.excerpt) if steps else None


@asynccontextmanager
async def open_bench(
    plan: Plan,
    routes: Mapping[str, Sequence[Route]],
    gateway: Gateway,
    on_index: Callable[[IndexRecord], None],
) -> AsyncIterator[Bench]:
    async with anyio.create_task_group() as group:
        shelf = Shelf(group, gateway, on_index)
        yield Bench(plan, routes, gateway, shelf)
        shelf.close()


def _classify(fault: Fault | None, answer: Answer | None, timeout: float) -> tuple[Status, str | None]:
    """The gateway's record comes before anything that the agent says of itself."""
    if fault:
        return "pending" if fault.kind == "stopped" else fault.kind, fault.reason
    if answer is None:
        return "timeout", f"There was no answer after {timeout:g} s."
    if answer.error:
        return "agent_error", answer.error
    if len(answer.text) > LONGEST_ANSWER:
        return (
            "agent_error",
            f"The answer has {len(answer.text):,} characters, over the limit of {LONGEST_ANSWER:,}.",
        )
    return ("answered" if answer.text.strip() else "no_answer"), None


def _without_text(answer: Answer | None) -> Answer:
    return Answer("", ranking=answer.ranking, notes=answer.notes) if answer else NO_ANSWER
