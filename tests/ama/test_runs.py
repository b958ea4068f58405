"""AMA-Bench through the command line, the gateway and the one trial loop."""

import json
from collections import Counter

import pytest

from harness.gateway.tokens import count_tokens
from tests.support.agents import require_agent
from tests.support.ama_model import ScriptedModel
from tests.support.cli import report, run_cli
from tests.support.episodes import PAIRS, episode, shown, write_episodes
from tests.support.needs import shared_data
from tests.support.provider import Provider, says
from tests.support.sandboxing import ready_sandbox

OFFLINE = {"model": "offline/keyword", "judge": "offline/keyword"}
MODEL = "hosted_vllm/scripted"
FARM = episode(3, [("dig", "A turnip with the serial ZZ-9.")], domain="Game", task="Tend the farm.")


def scripted_run(tmp_path, provider, data, *arguments, **flags):
    prices = tmp_path / "prices.json"
    prices.write_text(json.dumps({name: {"input": 1, "output": 1} for name in (MODEL, "hosted_vllm/words")}))
    flags |= {"model": MODEL, "base_url": provider.base_url(MODEL), "prices": prices, "judge": "none"}
    run_cli("run", *arguments, data=data, out=tmp_path / "run", **flags)
    return report(tmp_path / "run")["arms"]


def statuses(run):
    return [Counter(trial["status"] for trial in arm["trials"]) for arm in report(run)["arms"]]


def test_each_question_is_answered_from_its_own_episode_and_exported_in_order(tmp_path):
    data = write_episodes(tmp_path, episode(), FARM)
    done = run_cli("run", data=data, out=tmp_path / "run", agent="bm25", **OFFLINE)
    run_cli("export", tmp_path / "run", format="ama", out=tmp_path / "export")

    (file,) = (tmp_path / "export").rglob("*.jsonl")
    answers = {row["episode_id"]: row["answer_list"] for row in map(json.loads, file.read_text().splitlines())}
    assert {name: len(listed) for name, listed in answers.items()} == {7: 2, 3: 2}
    assert "QX-4471" in answers[7][0] and "ZZ-9" in answers[3][0]
    assert all(group in done.stdout for group in ("Recall", "Causal Inference", "EMBODIED_AI", "Game"))


def test_readers_get_the_task_and_no_gold_and_long_context_keeps_to_the_window(tmp_path):
    data = write_episodes(tmp_path, episode(turns=[("read", "The serial is worn. " * 40)] * 100))
    with Provider(lambda received: says("Unknown")) as provider:
        arms = scripted_run(tmp_path, provider, data, agent="long-context,bm25", context_window=8000, limit=1)

    assert len(provider.calls) == 2
    for call in provider.calls:
        prompt = json.dumps(call.body["messages"])
        assert "navigator" in prompt and "gold:" not in prompt
    whole = next(call.body["messages"] for call in provider.calls if "left out here" in json.dumps(call.body))
    assert 4500 < sum(count_tokens(message["content"]) for message in whole) <= 6000
    assert arms[0]["trials"][0]["notes"]["cut_share"] > 0.5


def test_ama_agent_uses_all_three_searches_through_the_gateway(tmp_path):
    ready_sandbox("docker")
    model = ScriptedModel(
        {"next": "graph", "start": ["turn_0006"], "direction": "causes", "hops": 1},
        {"next": "keyword", "keywords": ["greenhouse"]},
        {"next": "script", "script": "print(len(open('memory/records.jsonl').readlines()), 'records')"},
    )

    def script(received):
        if received.wire == "chat":
            return says(model.reply(received.body["messages"], received.conversation.schema))
        return None

    data = write_episodes(tmp_path, episode(qa_pairs=PAIRS[:1]))
    with Provider(script) as provider:
        (arm,) = scripted_run(tmp_path, provider, data, agent="ama-agent", option="embedder=hosted_vllm/words")

    (trial,) = arm["trials"]
    assert trial["answer"] == "Final."
    assert [trial["notes"][f"{tool}_searches"] for tool in ("graph", "keyword", "script")] == [1, 1, 1]
    assert "state_0 (key: held)" in shown(model.final)["search_1"]
    assert "turn_0002" in shown(model.final)["search_2"]
    assert "8 records" in shown(model.final)["search_3"]
    assert "our implementation" in arm["marks"]


def test_a_sandboxed_agent_searches_each_view(tmp_path):
    ready_sandbox("docker")
    data = write_episodes(tmp_path, episode(), FARM)
    command = "grep -c navigator prompt.txt; sgm search serial || grep serial memory/trajectory.txt"
    flags = {"agent_command": command, "memory": "raw,sgm", "judge": "none", "limit": 1}
    run_cli("run", data=data, out=tmp_path / "run", **flags)

    answers = {arm["memory"]: arm["trials"][0]["answer"] for arm in report(tmp_path / "run")["arms"]}
    assert answers["raw"] == "1\nObservation: You take the sextant. Its serial is QX-4471."
    assert answers["sgm"].startswith("1\nturn_0006") and "ZZ-9" not in answers["sgm"]


@pytest.mark.opt_in
def test_bm25_answers_the_whole_benchmark(tmp_path):
    run_cli("run", data=shared_data("ama/open_end_qa_set.jsonl.gz"), out=tmp_path / "run", agent="bm25", **OFFLINE)
    assert statuses(tmp_path / "run") == [{"answered": 2496}]


@pytest.mark.opt_in
@pytest.mark.parametrize("agent", ["codex", "ama-agent"])
def test_six_real_episodes_run_to_the_end(tmp_path, agent):
    ready_sandbox("docker")
    if agent != "ama-agent":
        require_agent(agent)
    run_cli("run", data=shared_data("ama/small6.jsonl"), out=tmp_path / "run", agent=agent, **OFFLINE)
    assert statuses(tmp_path / "run") == [{"answered": 72}]
