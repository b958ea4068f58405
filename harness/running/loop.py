"""The one trial loop: scheduling, retries, storage and judging, for every kind of system."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

import anyio

from harness.console import warn
from harness.gateway.ledger import Ledger
from harness.gateway.pauses import Pauses
from harness.gateway.prices import has_cost
from harness.gateway.server import Gateway
from harness.planning.access import is_on_flat_fee
from harness.planning.plan import Plan
from harness.results.blame import BlindArms
from harness.running.attempts import Job, Outcome, Watch
from harness.running.judging import Judging
from harness.running.progress import Tally, showing
from harness.running.schedule import Schedule
from harness.store.folder import RunFolder
from harness.store.live import LiveSteps
from harness.store.records import Manifest, Trial
from leaderboard.identity import labels

ATTEMPTS = 3
DRAWS = 10  # In one sitting, at a trial whose limit was raised.
LIVE_SECONDS = 1
OUTAGE = 8  # Trials lost in a row, after which the run stops.

Attempt = Callable[[Job], Awaitable[Outcome]]


class TrialLoop:
    """Gives each unfinished trial its attempts, stores them, and has each answer judged."""

    def __init__(self, plan: Plan, manifest: Manifest, folder: RunFolder, ledger: Ledger) -> None:
        self._plan = plan
        self._manifest = manifest
        self._folder = folder
        self._ledger = ledger
        arms = {arm.record.id: arm for arm in plan.arms}
        self._stored = {trial.key: trial for trial in folder.standing_trials() if trial.arm in arms}
        self._blind = BlindArms()
        self._live = LiveSteps(folder.path)
        self._labels = dict(zip(arms, labels([arm.record.identity for arm in plan.arms]), strict=True))
        self._has_flat_fee = any(map(is_on_flat_fee, plan.arms))
        self._lost: set[int] = set()  # Places in the queue.
        self.total = len(plan.tasks) * plan.settings.repeats * len(plan.arms)
        self.to_do = sum(self._finished(job) is None for job in self._jobs())

    async def run(self, attempt: Attempt, judging: Judging, gateway: Gateway, jobs: int) -> None:
        """Work until every trial has had its turn, the budget is spent, or the gateway stops."""
        pauses = gateway.pauses
        tally = Tally(self.total, self.total - self.to_do, self._spend, self._labels, pauses)
        judge = self._manifest.judge
        schedule = Schedule(self._jobs(), jobs, pauses, judge.efforts if judge else ())

        async def work(place: int, job: Job) -> None:
            trial = self._finished(job)
            is_stopped = self._ledger.exhausted or self._blind.is_stopped(job.arm) or job.arm in pauses.stopped_arms
            if trial is None and not is_stopped:
                trial = await self._run_trial(job, attempt, tally, pauses)
                if trial.status == "infra_error":
                    self._note_loss(place, trial, gateway)
                tally.done += trial.status != "pending"
                tally.failures.update({trial.status} - {"answered", "ranked", "pending"})
            if trial:
                async with schedule.judging(job):
                    score = await judging.score(job.task, trial)
                self._blind.note(trial, score)
                tally.add_score(score)
                refresh()

        async def watch() -> None:
            await gateway.stopped.wait()
            everything.cancel_scope.cancel()

        self._live.clear()
        with showing(tally) as refresh, ExitStack() as leaving:
            leaving.callback(self._live.clear)
            async with anyio.create_task_group() as everything:
                everything.start_soon(watch)
                everything.start_soon(self._write_live_steps, tally.live)
                await schedule.run(work)
                everything.cancel_scope.cancel()
        if pauses.stop_reasons():
            gateway.stop("\n".join(pauses.stop_reasons()))

    def _jobs(self) -> Iterator[Job]:
        """List the trials. Arms take turns, so that a run cut short is balanced."""
        for task in self._plan.tasks:
            for repeat in range(self._plan.settings.repeats):
                for arm in self._plan.arms:
                    earlier = self._stored.get((arm.record.id, task.question.id, repeat))
                    yield Job(arm.record.id, task, repeat, must_pass=earlier.must_pass if earlier else {})

    def _finished(self, job: Job) -> Trial | None:
        """Give the trial that an earlier run finished for this job."""
        trial = self._stored.get(job.key)
        return trial if trial and trial.is_done else None

    async def _write_live_steps(self, jobs: Sequence[Job]) -> None:
        while True:
            await anyio.sleep(LIVE_SECONDS)
            for job in jobs:
                account = job.watch.account
                if account and account.transcript:
                    self._live.append(job.key, account.id, account.transcript.steps[job.watch.written :])
                    job.watch.written = len(account.transcript.steps)

    async def _run_trial(self, job: Job, attempt: Attempt, tally: Tally, pauses: Pauses) -> Trial:
        for _ in range(DRAWS if job.must_pass else ATTEMPTS):
            await pauses.wait_for(job.arm)
            self._live.start(job.key)
            tally.live.append(job)
            outcome = await attempt(job)
            tally.live.remove(job)
            trial = outcome.trial
            if outcome.transcript and trial.attempt:
                self._folder.write_transcript(trial.attempt, outcome.transcript)
            self._folder.append(trial)
            self._live.remove(job.key)
            if not outcome.again:
                break
            # Each draw at a raised limit has the whole of the cap.
            job = replace(job, spent=0 if job.must_pass else outcome.spent, watch=Watch())
        return trial

    def _note_loss(self, place: int, trial: Trial, gateway: Gateway) -> None:
        """Stop at an outage. A trial that an earlier run lost too is no sign of one, or none after it would run."""
        warn(f"{self._labels[trial.arm]}, question {trial.question}: {trial.reason}")
        earlier = self._stored.get(trial.key)
        if not (earlier and earlier.status == "infra_error"):
            self._lost.add(place)
        if any(self._lost.issuperset(range(start, start + OUTAGE)) for start in range(place - OUTAGE + 1, place + 1)):
            gateway.stop(f"{OUTAGE} trials in a row failed for reasons outside the agent. The last: {trial.reason}")

    def _spend(self) -> str:
        priced = all(has_cost(model, self._manifest.prices) for model in self._plan.models)
        if not priced:
            return "an unknown amount"
        return f"${self._ledger.spent:.2f} at API prices" if self._has_flat_fee else f"${self._ledger.spent:.2f}"
