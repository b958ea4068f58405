"""A trial's time limit, which leaves out the time that a provider's faults and other trials took."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

LAST_WORDS = 1.0  # Seconds for which a reply that began too late is still read, since its usage comes at its end.


class Clock:
    def __init__(self) -> None:
        self.allowed = math.inf  # Seconds.
        self.used = 0.0  # Of those, by the time that it stopped.
        self.longest_silence = 0.0  # Of the provider, among the waits that did count.
        self.leeway = 0.0  # How far past the limit a reply may run, because part of its time may yet be given back.
        self._scope: anyio.CancelScope | None = None
        self._started = 0.0
        self._given_back = 0.0
        self._refunded_until = -math.inf
        self._overdue_since: float | None = None
        self._holds = 0
        self._stopped = False

    @property
    def stopped(self) -> bool:
        return self._stopped or bool(self._scope and self._scope.cancel_called)

    @property
    def is_held(self) -> bool:
        """Whether a wait is under way, such as one for the provider."""
        return self._holds > 0

    @contextmanager
    def limit(self, seconds: float) -> Iterator[None]:
        """Cancel the block when it has used this much time, or on `interrupt`."""
        self.allowed = seconds
        self._started = anyio.current_time()
        self._given_back = 0.0
        with anyio.CancelScope(deadline=self._deadline) as self._scope:
            yield
        if self._scope.cancel_called:
            self._end_count()

    def stop(self) -> None:
        """End the count, and let the block finish."""
        self._end_count()
        self._apply()

    def interrupt(self) -> None:
        """End the count, and cancel the block."""
        self._end_count()
        if self._scope:
            self._scope.cancel()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Put off the timeout during a wait that may yet be refunded."""
        self._holds += 1
        self._apply()
        try:
            yield
        finally:
            self._holds -= 1
            self._apply()

    def charge(self, since: float) -> None:
        """Count a held wait that ended well, and time out if the reply runs on past the limit."""
        now = anyio.current_time()
        self.longest_silence = max(self.longest_silence, now - since)
        if now < self._deadline + self.leeway:
            self._overdue_since = None
        elif self._overdue_since is None:
            self._overdue_since = now
        elif now - self._overdue_since >= LAST_WORDS:
            self.interrupt()

    def refund(self, since: float) -> None:
        """Give back a held wait. Time that parallel calls lost together is given back once."""
        now = anyio.current_time()
        self.give_back(now - max(since, self._refunded_until))
        self._refunded_until = now

    def give_back(self, seconds: float) -> None:
        """Put off the timeout by time that was not this trial's own."""
        self._given_back += seconds
        self._apply()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the block's time out of the count."""
        started = anyio.current_time()
        with self.held():
            try:
                yield
            finally:
                self.refund(started)

    @property
    def _deadline(self) -> float:
        return self._started + self._given_back + self.allowed

    def _end_count(self) -> None:
        if not self._stopped:
            self.used = anyio.current_time() - self._started - self._given_back
        self._stopped = True

    def _apply(self) -> None:
        if self._scope:
            self._scope.deadline = math.inf if self._holds or self._stopped else self._deadline
