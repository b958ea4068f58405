"""An account is one trial's, verdict's or index's right to call models, and what came of its calls."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import anyio

from harness.gateway.ledger import Call, Purpose
from harness.gateway.routes import Route
from harness.gateway.transcript import Transcript

LONGEST_PAUSE = 1e7
FaultKind = Literal["infra_error", "over_limit", "over_budget", "stopped"]


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    reason: str
    final: bool = True  # Otherwise the caller may recover, as an agent does by compacting its context.
    transient: bool = False  # The provider answered, and said that it was busy or broken.


def _token() -> str:
    return f"atm-{secrets.token_hex(24)}"


@dataclass(eq=False)
class Account:
    purpose: Purpose
    routes: Sequence[Route]  # The model, then its side models.
    arm: str = ""
    trial: str = ""
    effort: str | None = None
    max_cost: float | None = None
    transcript: Transcript | None = None
    scope: anyio.CancelScope | None = None  # Cancelled by a final fault; its deadline moves while we retry.
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    token: str = field(default_factory=_token, repr=False)
    bridge_token: str = field(default_factory=_token, repr=False)  # For the far side of a translation.
    bridged_effort: str | None = None  # What its last translated request asked for.
    receipts: Path | None = None  # A second journal of its calls, kept beside an index that outlives the run.
    payer: "Account | None" = None
    fault: Fault | None = None
    spent: float = 0.0
    last_call: Call | None = None
    refusals: set[str] = field(default_factory=set)

    def route(self, model: object) -> Route | None:
        return next((route for route in self.routes if model in (route.model.wire_name, route.model.name)), None)

    @property
    def exhausted(self) -> bool:
        return self.max_cost is not None and round(self.spent, 12) >= self.max_cost

    def fail(self, fault: Fault) -> None:
        if not (self.fault and self.fault.final):
            self.fault = fault
        if fault.final and self.scope:
            self.scope.cancel()

    def recover(self) -> None:
        if self.fault and not self.fault.final:
            self.fault = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the trial's clock."""
        started = anyio.current_time()
        self.extend(LONGEST_PAUSE)
        try:
            yield
        finally:
            self.extend(anyio.current_time() - started - LONGEST_PAUSE)

    def extend(self, seconds: float) -> None:
        """Give back time that was ours or the provider's, not the caller's."""
        if self.scope:
            self.scope.deadline += seconds
