"""The conversation as it crossed the wire. Each message is kept once, although every request repeats them all."""

import json
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace

from harness.cache import digest
from harness.gateway.ledger import Call
from harness.wire.messages import Conversation, Json, Message, Tool, ToolCall
from harness.wire.thinking import thinking_apart

BILLED = {"model", "state", "retried", "service", "region", "usage", "estimated", "cost_usd", "reported_usd"}


@dataclass(frozen=True, slots=True)
class Step:
    message: Message
    call: str | None = None  # The ledger id of the call that produced it.


@dataclass(frozen=True, slots=True)
class Reading:
    """All that one call sent to the model. The steps hold a message once, but each call pays for it again."""

    call: Call
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...]
    steps: int  # How many steps there were before its reply.


@dataclass(frozen=True, slots=True)
class Setback:
    """An account's fault, without its words, which may hold an address."""

    kind: str
    final: bool
    limit: str | None
    cut: bool


@dataclass(frozen=True, slots=True)
class Served:
    """A reply or an error, as its caller got it."""

    path: str  # Of the route that was called.
    cue: dict[str, str]  # What tells its request from the trial's others.
    body: str | None  # None if only its message was kept.
    status: int = 200
    streamed: bool = False
    call: str | None = None  # That of the step which it became.
    setback: Setback | None = None  # The one that stood afterwards.


class Transcript:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.tools: dict[tuple[str, str], Tool] = {}  # All that were offered, by group and name.
        self.served: dict[str, list[str]] = {}  # For each of the arm's MCP servers, the tool of each call that worked.
        self.watched: list[Json] = []  # What was noted in the sandbox of each call of a hook or an MCP tool.
        self.log = self.stderr = ""  # The ends of what the agent's program printed.
        self.readings: list[Reading] = []
        self.replies: list[Served] = []
        self.bills: dict[str, str] = {}  # The hash of each of its rows in the ledger, by id.
        self._kept: Counter[Hashable] = Counter()
        self._copies: dict[Message, Message] = {}  # So that the readings hold a long conversation in memory once.
        self._unserved: list[tuple[Conversation, str | None]] = []

    def add(self, asked: Conversation, reply: Message, call: Call | None) -> None:
        self.tools |= {(tool.group, tool.name): tool for tool in asked.tools}
        self._learn_call_ids(asked)
        unmatched = dict(self._kept)  # A copy keeps its hashes, which are slow to take of long messages.
        for message in asked.messages:
            key = _identity(message)
            left = unmatched.get(key, 0)
            if left > 0:
                unmatched[key] = left - 1
            else:
                self._keep(Step(message))
        if call:
            messages = tuple(self._copies.setdefault(message, message) for message in asked.messages)
            self.readings.append(Reading(call, messages, asked.tools, len(self.steps)))
        call_id = call.id if call else None
        self._keep(Step(reply, call_id))
        self._unserved.append((asked, call_id))

    def take_call(self, asked: Conversation) -> str | None:
        """Name the call that answered this very request, if one did."""
        call = next((call for request, call in self._unserved if request is asked), None)
        self._unserved = [pair for pair in self._unserved if pair[0] is not asked]
        return call

    def note_bill(self, call: Call) -> None:
        self.bills[call.id] = bill_of(call)

    def _learn_call_ids(self, asked: Conversation) -> None:
        """Gemini may give its calls no ids. Take those that the next request has, which its results refer to."""
        last = self.steps[-1] if self.steps else None
        if last and not all(call.id for call in last.message.calls):
            echo = next((message for message in reversed(asked.messages) if message.calls), None)
            if echo and _identity(echo) == _identity(last.message):
                self.steps[-1] = replace(last, message=replace(last.message, calls=echo.calls))

    def _keep(self, step: Step) -> None:
        self.steps.append(step)
        self._kept[_identity(step.message)] += 1


def bill_of(call: Call) -> str:
    """Hash all that a ledger row's cost depends on."""
    return digest(call.model_dump(mode="json", include=BILLED))[:16]


def command_of(call: ToolCall) -> str:
    """Give a shell call's command, or any other call's arguments."""
    with suppress(ValueError, RecursionError):
        match json.loads(call.arguments):
            case {"command": str(command)} | {"cmd": str(command)}:
                return command
    return call.arguments


def _identity(message: Message) -> Hashable:
    """Agents send a reply back with its ids rewritten, its arguments respaced and its thinking moved or dropped."""
    if message.role == "assistant":
        return tuple(call.name for call in message.calls) or thinking_apart(message).text.strip()
    return message.role, message.text, message.images, message.call_id
