"""Tokens by source, against a provider whose counts follow the request and differ from the harness's estimates."""

from collections import Counter
from types import SimpleNamespace

import pytest

from harness.gateway.transcript import Transcript
from harness.running.token_sources import Authors, apportion, trace_tokens
from harness.running.tool_calls import has_failed, tool_name
from harness.wire.messages import Conversation, Message, ToolCall
from harness.wire.reply import Usage
from tests.support.agents import require_agent
from tests.support.long_episodes import Episode, chatter, play, run_episodes, shell, write_heavy_archive
from tests.support.provider import Provider

SYSTEM = Message("system", "You are a helpful agent. " * 80)
PROMPT = Message("user", "Answer from the records in memory/.\nWhat did the ferry cost?")
PICTURE_TOKENS = 85


class Session:
    """A provider that counts a token for each word or digit. It knows the true source of each."""

    def __init__(self):
        self.transcript = Transcript()
        self.context = [(SYSTEM, "system_prompt"), (PROMPT, "prompt")]
        self.truth = Counter()
        self.unseen_reasoning = 0

    def call(self, reply, reasoning=0):
        sent = Counter({"reasoning": self.unseen_reasoning})
        for message, source in self.context:
            sent[source] += count(message)
            sent["pictures"] += PICTURE_TOKENS * len(message.images)
        usage = Usage(input=sent.total(), output=count(reply) + reasoning, reasoning=reasoning)
        self.truth += sent + Counter(model_words=count(reply), reasoning=reasoning)
        paid = SimpleNamespace(id=None, usage=usage)
        self.transcript.add(Conversation(tuple(message for message, _ in self.context)), reply, paid)
        self.context.append((reply, "model_words"))

    def step(self, command, output, images=(), reasoning=0):
        call = ToolCall(f"call{len(self.transcript.steps)}", "bash", f'{{"command": "{command}"}}')
        self.call(Message("assistant", calls=(call,)), reasoning)
        self.context.append((Message("tool", output, images, call_id=call.id), "tool_results"))

    def traced(self):
        self.call(Message("assistant", "It cost 84 pounds."))
        messages = [step.message for step in self.transcript.steps]
        return trace_tokens(self.transcript.readings, messages, Authors.of_agent([PROMPT.text], []))

    def assert_near_the_truth(self):
        found = self.traced().by_source
        assert sum(found.values()) == self.truth.total()
        assert {name: found.get(name, 0) for name in self.truth} == pytest.approx(
            self.truth, abs=0.02 * self.truth.total()
        )


def count(message):
    text = message.text + "".join(call.arguments for call in message.calls)
    return len(text.split()) + sum(map(str.isdigit, text))


def test_what_is_sent_again_counts_again_at_the_providers_own_size():
    session = Session()
    session.step("jq . a.json", "20240309 " * 400)
    session.step("rg ferry", "an extraordinarily uninteresting correspondence " * 300)
    session.step("ls", "a b c")
    session.assert_near_the_truth()


def test_what_a_compaction_drops_stops_counting():
    session = Session()
    session.step("cat big", "row 1234 " * 2000)
    session.call(Message("assistant", "The notes so far say nothing about a ferry."))
    session.context[2:] = [(Message("user", "The notes so far say nothing about a ferry."), "model_words")]
    for number in range(8):
        session.step(f"rg fare{number}", "nothing was found here")
    session.assert_near_the_truth()


def test_a_picture_costs_what_the_count_grew_by():
    session = Session()
    for number in range(5):
        session.step(f"view {number}", "", images=(f"data:image/jpeg;base64,{number}",))
    session.assert_near_the_truth()


@pytest.mark.parametrize("taken_back", [True, False])
def test_unseen_reasoning_is_not_blamed_on_a_tool(taken_back):
    session = Session()
    for number in range(4):
        session.step(f"rg word{number}", "You are a helpful agent. " * 10, reasoning=500)
        session.unseen_reasoning += 500 if taken_back else 0
    session.assert_near_the_truth()


def test_results_are_counted_by_command():
    session = Session()
    session.step("cd memory && cat emails.json", "word " * 1000)
    session.step("sgm search ferry", "word " * 100)
    session.step("jq .x y", "jq: error\n[exit status 2]")
    traced = session.traced()
    assert sum(use.tokens for use in traced.by_tool.values()) == traced.by_source["tool_results"]
    assert traced.by_tool["cat"].tokens == pytest.approx(3000, rel=0.02)
    assert {name: use.failed for name, use in traced.by_tool.items()} == {"cat": 0, "sgm search": 0, "jq": 1}
    assert traced.largest[0].command == "cd memory && cat emails.json"


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("Bash", '{"command": "LC_ALL=C /usr/bin/rg -i x | head"}', "rg"),
        ("exec_command", '{"cmd": "bash -lc \'jq . x\'"}', "jq"),
        ("exec", 'text(await tools.exec_command({cmd: "sgm show 1"}))', "sgm show"),
        ("Read", '{"file_path": "memory/a.jpg"}', "Read"),
    ],
)
def test_a_call_is_named_by_its_program(name, arguments, expected):
    assert tool_name(ToolCall("1", name, arguments)) == expected


@pytest.mark.parametrize(
    ("command", "result", "expected"),
    [
        ("jq", "Wall time: 0.1 seconds\nProcess exited with code 5\nOutput:", True),
        ("jq", "Exit code 1\njq: error", True),
        ("cat x | grep y", "Command exited with code 1", False),
        ("cat", "Exit code: 0\nOutput: fine", False),
        ("cat", "<tool_use_error>No such tool</tool_use_error>", True),
    ],
)
def test_a_failure_is_read_in_each_agents_words(command, result, expected):
    call = ToolCall("1", "bash", f'{{"command": "{command}"}}')
    assert has_failed(call, Message("tool", result)) is expected


def test_apportioned_parts_are_whole_and_sum_to_the_total():
    assert apportion({"a": 1, "b": 1, "c": 1, "none": 0}, 100) == {"a": 33, "b": 34, "c": 33}


@pytest.mark.parametrize(
    ("agent", "model"), [("codex", "openai/gpt-5.5"), ("claude-code", "anthropic/claude-opus-4-7")]
)
def test_a_real_agents_tokens_and_first_sight_of_gold(tmp_path, agent, model):
    require_agent(agent)
    archive = write_heavy_archive(tmp_path / "archive", photos=1, emails=2)
    (tmp_path / "skills/fares").mkdir(parents=True)
    (tmp_path / "skills/fares/SKILL.md").write_text(
        "---\nname: fares\ndescription: Finds a fare in mail.\n---\nUse jq."
    )
    episode = Episode([[chatter("first", 8000)], [shell("cat /nowhere")]])
    with Provider(play({"one": episode}), window=200_000) as provider:
        arm = run_episodes(tmp_path, archive, provider, agent, model, ["one"], skills=tmp_path / "skills")
    sources = arm["tokens_by_source"]
    assert sum(sources.values()) == arm["tokens"]["total"] == provider.billed["total"]
    assert {"system_prompt", "tool_schemas", "prompt", "skills", "model_words"} <= sources.keys()
    assert "other" not in sources
    assert arm["tools_used"]["seq"]["tokens"] == pytest.approx(3 * 8000 / 4, rel=0.15)
    assert arm["failed_tool_calls"] == 1
    (trial,) = arm["trials"]
    assert trial["gold_first_seen_at_call"] == 4
    assert trial["tokens_after_gold"] == 0
