"""One command compares the memories on a whole LoCoMo conversation, with real agents and the products' own packages."""

import json

import pytest

from tests.support.agents import CLAUDE, GPT, require_agent
from tests.support.cli import report, run_cli
from tests.support.memory_model import remembering
from tests.support.needs import shared_data
from tests.support.provider import Provider

pytestmark = pytest.mark.opt_in
PRICE = {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75, "cache_write_1h": 3.75}
SESSIONS = 19
# The scripted model searches for a question's longest word. These are early, midway and late in the conversation.
TOPICS = {"flooring": "Marley", "currently reading": "Lean Startup", "limited edition": "hoodie"}


def write_second_conversation(folder):
    conversation = json.loads(shared_data("locomo/locomo-first5.json").read_text("utf-8"))[1]
    answerable = [asked for asked in conversation["qa"] if asked["category"] == 4]
    conversation["qa"] = [next(asked for asked in answerable if topic in asked["question"]) for topic in TOPICS]
    (folder / "locomo.json").write_text(json.dumps([conversation]))
    return folder / "locomo.json"


@pytest.mark.parametrize(
    ("agent", "model", "memories"),
    [("claude-code", CLAUDE, "native,mempalace,basic-memory,mcp-memory,sgm,sgm-fs"), ("codex", GPT, "mcp-memory")],
    ids=["claude-code", "codex"],
)
def test_every_memory_recalls_at_the_providers_bill(tmp_path, agent, model, memories):
    require_agent(agent)
    (tmp_path / "prices.json").write_text(json.dumps({model: PRICE}))
    flags = {"data": write_second_conversation(tmp_path), "out": tmp_path / "run", "prices": tmp_path / "prices.json"}
    with Provider(remembering) as provider:
        run_cli(
            "run", agent=agent, model=model, base_url=provider.base_url(model), memory=memories, judge="none", **flags
        )
    arms = report(tmp_path / "run")["arms"]

    assert [arm["memory"] for arm in arms] == memories.split(",")
    bill = sum(provider.billed[bucket] * PRICE[bucket] for bucket in provider.billed if bucket != "total") / 1e6
    assert sum(arm["cost_usd"] + (arm["index_cost_usd"] or 0) for arm in arms) == pytest.approx(bill)
    for arm in arms:
        answers = [trial["answer"] for trial in arm["trials"]]
        recalled = [fact for fact, answer in zip(TOPICS.values(), answers, strict=True) if fact in answer]
        if arm["memory"] == "mempalace":  # Its approximate search finds other records each time that it starts.
            assert recalled
            assert arm["product"]["uses"]["tool mempalace.mempalace_search"]["trials"] == {"worked": 3, "failed": 0}
        else:
            assert recalled == list(TOPICS.values()), arm["memory"]
        if arm["product"]:
            assert arm["product"]["batches"] == SESSIONS, arm["memory"]
            assert arm["survival"]["stored"] > 0.9, arm["memory"]
