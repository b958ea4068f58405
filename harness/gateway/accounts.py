"""An account is one trial's, verdict's or index's right to call models, and what came of its calls."""

import re
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from harness.gateway.clock import Clock
from harness.gateway.ledger import Call, Purpose
from harness.gateway.logins import Login
from harness.gateway.routes import Route
from harness.gateway.saved_replies import SavedReplies
from harness.gateway.thoughts import Thoughts
from harness.gateway.transcript import Transcript
from harness.wire.messages import Conversation
from harness.wire.sizes import prompt_tokens

LOG_LENGTH = 32_000  # Characters.
SHORTEST_SECRET = 8

FaultKind = Literal["infra_error", "over_limit", "over_budget", "refused", "no_answer", "stopped"]


@dataclass(frozen=True)
class Fault:
    """Why an account's work could not go on."""

    kind: FaultKind
    reason: str
    final: bool = True  # Otherwise the caller may recover, as an agent does by compacting its context.
    transient: bool = False  # The provider answered, and said that it was busy or broken.
    limit: str | None = None  # Names a size limit that is not the model's own.
    cut: bool = False  # The provider cut the reply or the prompt, so whatever came of the call is no answer.
    spent_plan: bool = False  # The provider knows the account, whose plan is used up for now.
    time: float = field(default_factory=time.monotonic)


def _token() -> str:
    return f"atm-{secrets.token_hex(24)}"


@dataclass(eq=False)
class Account:
    """Owns its fault. A final fault, the timeout or the answer stops its clock, and the first of them stands."""

    purpose: Purpose
    routes: Sequence[Route]  # The model, then its side models.
    arm: str = ""
    trial: str = ""
    effort: str | None = None
    max_cost: float | None = None
    transcript: Transcript | None = None
    clock: Clock = field(default_factory=Clock)
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    token: str = field(default_factory=_token, repr=False)
    bridge_token: str = field(default_factory=_token, repr=False)  # For the far side of a translation.
    query_token: str = field(default_factory=_token, repr=False)  # For `sgm`, to have its queries embedded.
    bridged_effort: str | None = None  # What its last translated request asked for.
    bridged_limit: int | None = None  # Its limit on the reply. litellm sets one of its own where there is none.
    thoughts: Thoughts = field(default_factory=Thoughts, repr=False)
    receipts: Path | None = None  # A second journal of its calls, kept beside an index that outlives the run.
    saved_replies: SavedReplies | None = None  # Where requests that were paid for before are answered from.
    payer: "Account | None" = None
    spent: float = 0.0
    wasted: float = 0.0  # The part of `spent` that went on retried calls and earlier attempts.
    last_reply: Call | None = None  # The last call whose reply was passed on.
    settings: Mapping[str, Any] = field(default_factory=dict)  # Its arm's, such as the temperature of its own model.
    recovers: bool = True  # Whether a later success clears a fault.
    refusals: set[str] = field(default_factory=set)  # What the gateway would not do for it.
    told_limits: bool = False  # Its program took its window and its limit on output from the harness.
    last_cut: Fault | None = None  # Set while the last reply of such a program's main conversation is a cut one.
    largest_overflow: int | None = None  # About how many tokens of text the provider has refused as too many.
    longest_output: int = 0  # Tokens, in one reply.
    spent_before_last_call: float = 0.0  # Without waste. A cap of that much would have ended it.
    unserved_waits: int = 0  # Its requests that wait for a spent plan, or whose caller gave up meanwhile.
    paused_seconds: float = 0.0  # For which it has waited for a spent plan.
    _paused_until: float = field(default=0.0, init=False)
    _fault: Fault | None = field(default=None, init=False)

    def route(self, model: object) -> Route | None:
        return next((route for route in self.routes if model in (route.model.wire_name, route.model.name)), None)

    @property
    def login(self) -> Login | None:
        """The subscription that its model runs on, if it is not a key."""
        return self.routes[0].login if self.routes else None

    def hide_login(self, text: str) -> str:
        return self.login.hide(text) if self.login else text

    @property
    def exhausted(self) -> bool:
        return self.max_cost is not None and round(self.spent, 12) >= self.max_cost

    @property
    def fault(self) -> Fault | None:
        return self._fault

    def keep_output(self, stdout: str, stderr: str) -> None:
        """Keep the end of what its program printed, without any token or key."""
        secret = [
            self.token,
            self.bridge_token,
            self.query_token,
            *(text for route in self.routes for text in route.secrets),
        ]
        hide = re.compile("|".join(re.escape(text) for text in secret if len(text) >= SHORTEST_SECRET)).sub
        if self.transcript:
            tails = (self.hide_login(text[-2 * LOG_LENGTH :]) for text in (stdout, stderr))
            ends = (hide("[secret]", tail)[-LOG_LENGTH:] for tail in tails)
            self.transcript.log, self.transcript.stderr = ends

    def fail(self, fault: Fault) -> None:
        """Record a fault. A final one cancels the work."""
        if not self.clock.stopped:
            self._fault = fault
            if fault.final:
                self.clock.interrupt()

    def note_pause(self, since: float) -> None:
        """Note a wait for a spent plan that ends now. Time that parallel calls waited together counts once."""
        now = time.monotonic()
        self.paused_seconds += now - max(since, self._paused_until)
        self._paused_until = now

    def note_overflow(self, refused: Conversation) -> None:
        """Note the size of a refused request. Pictures have limits of their own, which say nothing of the window."""
        if not any(message.images for message in refused.messages):
            self.largest_overflow = max(self.largest_overflow or 0, prompt_tokens(refused))

    def recover(self, asked: float) -> None:
        """Forget a fault, because a request that was made after it, at the time `asked`, has succeeded."""
        if self.recovers and self._fault and self._fault.time <= asked and not self.clock.stopped:
            self._fault = None
