"""A gateway that answers from tapes. It has no key and no address, so it cannot reach a provider."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from harness.gateway.accounts import Account, Fault, FaultKind
from harness.gateway.downstream import Caller, WholeReply, halt
from harness.gateway.ledger import Call
from harness.gateway.recording import cue_of
from harness.gateway.server import Gateway
from harness.gateway.transcript import Served, Step
from harness.gateway.upstream import Request
from harness.replay.noise import handles_in
from harness.replay.shown import shown_in
from harness.replay.tape import ANY_PATH, Reply, Tape
from harness.wire import PROTOCOLS, WIRES
from harness.wire.codec import decode, encode
from harness.wire.messages import Message
from harness.wire.reply import Completion, ReplyReader, Usage
from harness.wire.sizes import prompt_tokens

PAST_THE_END = "It asked the model for more than the record holds."


class Player:
    """Serves one trial's replies, each once."""

    def __init__(self, tape: Tape, calls: Mapping[str, Call], extra_seconds: float) -> None:
        self.left = list(tape.replies)
        self.unanswered: list[Step] = []  # What was new in the request that the record had no reply to.
        self._tape = tape
        self._calls = calls
        self._extra_seconds = extra_seconds
        self._has_tools = any(reply.served.cue.get("tools") == "True" for reply in tape.replies)

    def serve(self, account: Account, request: Request) -> WholeReply:
        account.clock.give_back(self._extra_seconds)
        self._extra_seconds = 0
        reply = self._take(request)
        if reply is None:
            return self._without_reply(account, request)
        served = reply.served
        call = self._calls.get(served.call or "")
        said = reply.said
        whole = WholeReply((served.body or "").encode(), served.status, served.streamed)
        if said and account.transcript:
            if served.body and served.status == 200 and request.wire.name == "gemini":
                said = read_reply(served).message()  # Its calls may have had no ids, which the agent then gives them.
            account.transcript.add(request.conversation, said, call)
            renamed = self._renamed(said, account.transcript.steps)
            if served.body is None or renamed != said:
                whole = _written(renamed, request, call.usage if call else Usage())
        account.last_reply = call or account.last_reply
        setback = served.setback
        if setback:
            kind = cast(FaultKind, setback.kind)
            account.fail(Fault(kind, "As recorded.", setback.final, limit=setback.limit, cut=setback.cut))
        else:
            account.recover(time.monotonic())
        return whole

    def _take(self, request: Request) -> Reply | None:
        """Take the earliest of the replies that suit a request best."""
        cue = cue_of(request.conversation)
        is_side_call = self._has_tools and not request.conversation.tools
        must_agree = ("tools", "opening") if is_side_call else ("tools",)
        paths = (request.wire.path, ANY_PATH) if request.wire.action == "reply" else (request.wire.path,)

        def can_answer(served: Served) -> bool:
            return served.path in paths and all(served.cue.get(name, cue[name]) == cue[name] for name in must_agree)

        def agreement(reply: Reply) -> int:
            return sum(cue.get(name) == value for name, value in reply.served.cue.items())

        def disagreement(reply: Reply) -> int:
            return len(reply.served.cue) - agreement(reply)

        best = min((reply for reply in self.left if can_answer(reply.served)), key=disagreement, default=None)
        if best:
            self.left.remove(best)
        return best

    def _without_reply(self, account: Account, request: Request) -> WholeReply:
        wire = request.wire
        if wire.action == "count":
            return WholeReply(encode(wire.render_count(prompt_tokens(request.conversation))))
        # A side call, such as for a title, may have been under way when the recorded trial ended.
        if request.conversation.tools or not self._has_tools:
            known = {step.message for step in account.transcript.steps} if account.transcript else set()
            self.unanswered = [Step(message) for message in request.conversation.messages if message not in known]
            account.fail(Fault("infra_error", PAST_THE_END))
        return halt(wire)

    def _renamed(self, said: Message, steps: list[Step]) -> Message:
        """Put the names that the agent made up this time in place of those that it made up then."""
        typed = "\n".join(call.arguments for call in said.calls)
        wanted = [shown for shown in self._tape.shown if any(handle in typed for handle in shown.handles)]
        if not wanted:
            return said
        named = [step for step in steps if step.call or handles_in(step.message.text)]
        textual = [replace(step, message=replace(step.message, images=())) for step in named]
        names: dict[str, str] = {}
        for now in shown_in(textual, ()):
            for then in wanted:
                if then.role == now.role and then.place == now.place:
                    names = dict(zip(then.handles, now.handles, strict=False)) | names
        if not names:
            return said
        old = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(map(re.escape, names))})(?![A-Za-z0-9])")
        calls = (replace(call, arguments=old.sub(lambda name: names[name[0]], call.arguments)) for call in said.calls)
        return replace(said, calls=tuple(calls))


class PlayingGateway(Gateway):
    players: dict[tuple[str, str], Player]  # By arm and trial.

    async def _serve(self, account: Account, asked: Request, caller: Caller) -> WholeReply:
        player = self.players.get((account.arm, account.trial))
        if player is None or account.clock.stopped:
            return halt(asked.wire)
        return player.serve(account, asked)


def read_reply(served: Served) -> ReplyReader:
    """Read a stored reply as the gateway read it."""
    reader = {wire.path: wire for wire in WIRES}[served.path].reader()
    body = (served.body or "").encode()
    if served.streamed:
        reader.feed(body)
        reader.end()
    else:
        reader.read_body(decode(body))
    return reader


def _written(said: Message, request: Request, usage: Usage) -> WholeReply:
    wire = request.wire
    tools = request.conversation.tools
    whole = wire.render(Completion(request.route.model.wire_name, said, usage, tools))
    if wire is PROTOCOLS["responses"]:
        groups = {tool.name: tool.group for tool in tools if tool.group}
        for item in whole["output"]:
            if item.get("name") in groups:
                item["namespace"] = groups[item["name"]]
    body = b"".join(wire.render_stream(whole)) if request.streams else encode(whole)
    return WholeReply(body, streamed=request.streams)
