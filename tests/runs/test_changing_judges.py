import json
import shutil
from pathlib import Path

import pytest

from harness.gateway.routes import BASE_URLS
from harness.planning.judge import choose_judge
from harness.planning.settings import JudgeSettings
from harness.protocols.own import JudgePrompt
from harness.running.rejudge import judge_run
from judges import load_rubric
from tests.support.cli import report, run_cli
from tests.support.provider import KEY, KEYS, Error, Provider, says
from tests.support.runs import Experiment


def verdict(value):
    return says(json.dumps({"reason": "scripted", "verdict": value}))


@pytest.fixture
def judged(tmp_path, demo_archive):
    """A run that was judged afterwards, by a server that a variable named."""
    experiment = Experiment(tmp_path, demo_archive)
    experiment.flags["questions"].write_text('[{"id": "q", "question": "Where?", "answer": "By the mill"}]')
    experiment.run()
    with Provider(lambda received: verdict(True)) as provider:
        run_cli(
            "judge",
            experiment.out,
            judge="openai/gpt-6.1-terra",
            keys=KEYS | {"OPENAI_BASE_URL": provider.base_url("openai/")},
        )
    return experiment


def test_another_servers_verdicts_are_marked_and_never_pass_for_the_providers(judged, monkeypatch):
    assert judged.arm()["qs"] == 1
    assert "another judge" in judged.arm()["marks"]
    with Provider(lambda received: verdict(False)) as provider:
        monkeypatch.setitem(BASE_URLS, "openai", provider.base_url("openai/"))
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        judge_run(judged.folder, choose_judge(JudgeSettings(), JudgePrompt(load_rubric("atm"))), JudgeSettings())
    assert judged.arm()["qs"] == 0
    assert "another judge" not in judged.arm()["marks"]


def test_repeating_the_unjudged_command_keeps_the_verdicts(judged):
    judged.run(keys={})
    assert judged.arm()["qs"] == 1


def test_a_mistyped_judge_displaces_nothing(judged):
    with Provider(lambda received: Error(404, "no such model"), preflight=True) as provider:
        run_cli("judge", judged.out, judge="openai/typo", judge_base_url=provider.base_url("openai/"), expect=2)
    assert judged.arm()["qs"] == 1


def test_a_new_server_judges_again_and_the_first_ones_verdicts_are_kept(judged):
    with Provider(lambda received: verdict(True)) as first, Provider(lambda received: verdict(False)) as second:
        scores = []
        for provider in (first, second, first):
            run_cli("judge", judged.out, judge="hosted_vllm/served", judge_base_url=provider.base_url("openai/"))
            scores.append(judged.arm()["qs"])
    assert scores == [1, 0, 1]
    assert len(first.calls) == 1
    assert len(second.calls) == 1


def test_new_wording_in_the_code_voids_no_stored_verdict(tmp_path, demo_archive, monkeypatch):
    experiment = Experiment(tmp_path, demo_archive, judge="hosted_vllm/served")
    experiment.flags["questions"].write_text('[{"id": "q", "question": "Where?", "answer": "By the mill"}]')
    released = shutil.copytree(Path(__file__).with_name("format-1") / "run", tmp_path / "released")
    with Provider(lambda received: verdict(True)) as provider:
        experiment.run(judge_base_url=provider.base_url("openai/"))
        monkeypatch.setattr("judges.llm._RULES", "Other words.")
        experiment.run(judge_base_url=provider.base_url("openai/"))
    assert experiment.arm()["qs"] == 1
    assert len(provider.calls) == 1
    assert report(released)["arms"][0]["qs"] == 0.5
