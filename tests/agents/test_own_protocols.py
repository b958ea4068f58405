"""Runs in a protocol that is not the usual one of the model's provider."""

import json

import pytest

from harness.gateway import endpoints
from harness.gateway.models import describe_model
from harness.store.folder import RunFolder
from tests.support.agents import require_agent
from tests.support.cli import report, run_cli
from tests.support.provider import Provider, says
from tests.support.runs import Experiment, number_asked

MODEL = "deepseek/deepseek-v4-pro"


def test_any_system_is_translated_to_the_protocol_that_is_named(tmp_path, demo_archive):
    experiment = Experiment(tmp_path, demo_archive, questions=1)
    with Provider(lambda received: says(str(number_asked(received)))) as provider:
        experiment.using(provider).run(protocol="messages", base_url=provider.url)
    assert {call.wire for call in provider.received} == {"messages"}
    assert experiment.arm()["qs"] == 1


def test_a_protocol_with_no_known_address_asks_for_one(tmp_path, demo_archive):
    done = Experiment(tmp_path, demo_archive).run(model="openai/gpt-5.5", protocol="messages", expect=2)
    assert "--base-url" in done.stderr


def test_a_plans_key_has_its_cost_labelled_wherever_it_is_shown(tmp_path, demo_archive, monkeypatch):
    monkeypatch.setenv("PLAN_KEY", "sk-cp-invented-0123456789")
    experiment = Experiment(tmp_path, demo_archive, questions=1, api_key_env="PLAN_KEY")
    with Provider(lambda received: says("0")) as provider:
        planned = experiment.using(provider).run(dry_run=True)
        done = experiment.run()
    monkeypatch.delenv("PLAN_KEY")
    run_cli("export", experiment.out, format="entry", out=tmp_path / "entries")
    (entry,) = (tmp_path / "entries").glob("*.json")
    run_cli("verify", entry, run=experiment.out)
    assert "what the API would have charged" in " ".join(planned.stdout.split())
    assert "at API prices" in done.stderr
    assert "cost at API prices" in done.stdout
    assert "cost at API prices" in experiment.arm()["marks"]
    assert "cost at API prices" in entry.read_text()


@pytest.fixture
def vendor(monkeypatch):
    """A provider whose address the table lists."""
    require_agent("claude-code")
    with Provider() as provider:
        addresses = {"chat": f"{provider.url}/v1", "messages": provider.url}
        monkeypatch.setattr(endpoints, "SERVICES", (endpoints.Service("deepseek", addresses),))
        yield provider


def run_claude_code(provider, demo_archive, out, limit):
    flags = {"agent": "claude-code", "model": MODEL, "base_url": f"{provider.url}/v1", "judge": "none"}
    run_cli("run", data=demo_archive, out=out, limit=limit, **flags)
    (arm,) = report(out)["arms"]
    return arm


def test_a_known_provider_needs_no_flag_and_the_model_stays_itself(vendor, demo_archive, tmp_path):
    arm = run_claude_code(vendor, demo_archive, tmp_path / "run", limit=1)
    manifest = RunFolder(tmp_path / "run").manifest()
    assert {call.wire for call in vendor.received} == {"messages"}
    assert not arm["translated"]
    assert arm["model"] == MODEL
    assert arm["cost_usd"] > 0
    assert manifest.arms[0].identity.settings["protocol"] == "messages"
    assert manifest.arms[0].abilities["model"].context_window == describe_model(MODEL).context_window


@pytest.mark.opt_in
def test_an_arm_that_began_translated_resumes_so(vendor, demo_archive, tmp_path, monkeypatch):
    with monkeypatch.context() as before_the_table:
        before_the_table.setattr(endpoints, "SERVICES", ())
        run_claude_code(vendor, demo_archive, tmp_path / "run", limit=1)
    path = tmp_path / "run/run.json"
    stored = json.loads(path.read_text())
    del stored["arms"][0]["abilities"]["model"]["chosen_protocol"]
    path.write_text(json.dumps(stored))
    arm = run_claude_code(vendor, demo_archive, tmp_path / "run", limit=2)
    assert [trial["status"] for trial in arm["trials"]] == ["answered"] * 2
    assert {call.wire for call in vendor.received} == {"chat"}
