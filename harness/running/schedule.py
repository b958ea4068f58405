"""Which trial starts next. Those that wait for a spent plan take up no place, so that other arms go on."""

from collections import Counter, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager

import anyio

from harness.gateway.pauses import Pauses
from harness.running.attempts import Job

LOOK_AGAIN_SECONDS = 0.2  # For a pause that has begun or ended.

Work = Callable[[int, Job], Awaitable[None]]  # Takes a job's place in the queue, and the job.


class Schedule:
    """Starts jobs in their order, so many at once."""

    def __init__(self, jobs: Iterable[Job], at_once: int, pauses: Pauses, judges: Iterable[str]) -> None:
        self._at_once = at_once
        self._pauses = pauses
        self._judges = set(judges)  # Their models.
        self._queues: dict[str, deque[tuple[int, Job]]] = {}  # By arm.
        for place, job in enumerate(jobs):
            self._queues.setdefault(job.arm, deque()).append((place, job))
        self._answering = Counter[str]()  # By arm.
        self._judging = 0
        self._turns_at_judge = anyio.Semaphore(at_once)  # Answers pile up while the judge's plan is spent.
        self._one_ended = anyio.Event()

    async def run(self, work: Work) -> None:
        async with anyio.create_task_group() as group:
            while any(self._queues.values()):
                arm = self._next_arm()
                if arm:
                    self._answering[arm] += 1
                    group.start_soon(self._do, work, *self._queues[arm].popleft())
                    continue
                self._one_ended = anyio.Event()
                with anyio.move_on_after(LOOK_AGAIN_SECONDS):
                    await self._one_ended.wait()

    @asynccontextmanager
    async def judging(self, job: Job) -> AsyncIterator[None]:
        """Count a job as one that needs the judge's plan, and no longer its arm's."""
        self._answering[job.arm] -= 1
        self._judging += 1
        try:
            async with self._turns_at_judge:
                yield
        finally:
            self._judging -= 1
            self._answering[job.arm] += 1

    def _next_arm(self) -> str | None:
        free_arms = [arm for arm in self._queues if not self._pauses.holding_up(arm)]
        at_work = sum(self._answering[arm] for arm in free_arms)
        if not any(pause.model in self._judges for pause in self._pauses.current()):
            at_work += self._judging
        if at_work >= self._at_once:
            return None
        first_places = {arm: self._queues[arm][0][0] for arm in free_arms if self._queues[arm]}
        return min(first_places, key=first_places.__getitem__, default=None)

    async def _do(self, work: Work, place: int, job: Job) -> None:
        try:
            await work(place, job)
        finally:
            self._answering[job.arm] -= 1
            self._one_ended.set()
