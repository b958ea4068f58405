"""Waiting for a spent plan to start again, for all of its callers together."""

import math
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import anyio

from harness.console import say, warn
from harness.gateway.faults import Failure
from harness.gateway.routes import Route

LONGEST_PAUSE = 6 * 3600.0
MOST_IN_A_ROW = 2  # Pauses with no reply between them. The second allows for a provider whose clock is behind.
MARGIN = 1.0  # Reset times are given in whole seconds.
LEAST_PAUSE = 60  # Times the first wait after a failed call, for a reset time that has passed already.
REMINDER_SECONDS = 300


@dataclass(eq=False)
class Pause:
    """The state of the plan that pays for one model on one server."""

    model: str
    least_seconds: float
    until: float = 0.0  # By the wall clock, which goes on while a laptop sleeps.
    stop_reason: str | None = None  # Set once the plan is not worth waiting for.
    arms: set[str] = field(default_factory=set)  # Those whose trials have met it.
    _in_a_row: int = 0
    _began: float = -math.inf
    _reminded: float = 0.0

    @property
    def is_on(self) -> bool:
        return self.stop_reason is None and time.time() < self.until

    def begin(self, failure: Failure, sent: float) -> None:
        """Pause or stop, after a request that was sent at the time `sent` found the plan spent."""
        if self.stop_reason or sent < self._began:  # Requests that were out together met the same limit.
            return
        self._began = anyio.current_time()
        self._in_a_row += 1
        now = time.time()
        reset = failure.resets_at
        if reset is None:
            self._stop("its provider does not say until when. Resume once it has reset.", failure)
        elif reset - now > LONGEST_PAUSE:
            self._stop(f"resets at {_moment(reset)}, which is too long to wait. Resume after that.", failure)
        elif self._in_a_row > MOST_IN_A_ROW:
            self._stop(f"waiting has not helped. It now names {_moment(reset)} as its reset. Resume later.", failure)
        else:
            has_passed = reset + MARGIN <= now
            self.until = now + self.least_seconds if has_passed else reset + MARGIN
            self._reminded = 0.0
            self.remind()

    def succeeded(self, sent: float) -> None:
        if sent > self._began:
            self._in_a_row = 0

    async def wait(self) -> None:
        while self.is_on:
            self.remind()
            await anyio.sleep(min(self.until - time.time(), 1))

    def countdown(self) -> str:
        left = timedelta(seconds=max(math.ceil(self.until - time.time()), 0))
        return f"The plan for {self.model} is spent. Waiting {left} more, until {_moment(self.until)}."

    def remind(self) -> None:
        """Print the countdown, unless that was done a short while ago."""
        if time.time() - self._reminded >= REMINDER_SECONDS:
            self._reminded = time.time()
            say(f"{self.countdown()} No trial's timeout counts this.")

    def _stop(self, why: str, failure: Failure) -> None:
        self.stop_reason = f"The plan for {self.model} is spent, and {why} {failure}"
        warn(f"{self.stop_reason}\nNo more calls go to it.")


class Pauses:
    """All the plans that a gateway's calls draw on."""

    def __init__(self, retry_wait: float) -> None:
        self.stopped_arms: dict[str, str] = {}  # Why each cannot go on.
        self._least_seconds = LEAST_PAUSE * retry_wait
        self._pauses: dict[Hashable, Pause] = {}

    def of(self, route: Route) -> Pause:
        key = route.model.name, route.base_url, route.key
        return self._pauses.setdefault(key, Pause(route.model.name, self._least_seconds))

    def follow(self, arm: str, model: str, until: float) -> None:
        """Hold an arm up for a pause that began at another gateway, such as a cluster's worker has."""
        pause = self._pauses.setdefault((model, until), Pause(model, self._least_seconds, until))
        pause.arms.add(arm)
        pause.remind()

    def current(self) -> list[Pause]:
        return [pause for pause in list(self._pauses.values()) if pause.is_on]  # Other threads call this too.

    def holding_up(self, arm: str) -> Pause | None:
        return next((pause for pause in self.current() if arm in pause.arms), None)

    async def wait_for(self, arm: str) -> None:
        pause = self.holding_up(arm)
        if pause:
            await pause.wait()

    def stop_reasons(self) -> list[str]:
        reasons = [*(pause.stop_reason for pause in self._pauses.values()), *self.stopped_arms.values()]
        return list(dict.fromkeys(filter(None, reasons)))


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M:%S %Z}"
