"""The real programs in Docker, translated to providers that check their signatures."""

import pytest

from tests.support import signing
from tests.support.agents import require_agent
from tests.support.cli import report, run_cli
from tests.support.provider import KEY, Provider
from tests.support.sandboxing import ready_sandbox

CLAUDE = "anthropic/claude-opus-5-6"
GEMINI = "gemini/gemini-3.8-flash"
ROUTED = "openrouter/anthropic/claude-opus-5.5"
BEDROCK = "bedrock/us.anthropic.claude-opus-4-7"
AWS = {"AWS_ACCESS_KEY_ID": "AKIATEST", "AWS_SECRET_ACCESS_KEY": KEY, "AWS_REGION_NAME": "us-east-1"}
STEPS = 6


@pytest.fixture
def run(demo_archive, tmp_path, monkeypatch):
    def running(agent, model, script, **flags):
        if agent != "shell":
            require_agent(agent)
        with Provider(script, preflight=True) as provider:
            url = provider.url if model == BEDROCK else provider.base_url(model)
            flags |= {"limit": 1, "judge": "none", "effort": "high", "base_url": url}
            done = run_cli("run", data=demo_archive, out=tmp_path, agent=agent, model=model, expect=None, **flags)
        assert script.refused == [], done.stderr
        assert done.returncode == 0, done.stderr
        (arm,) = report(tmp_path)["arms"]
        assert [trial["answer"] for trial in arm["trials"]] == [signing.ANSWER]
        return arm

    ready_sandbox("docker")
    for name, value in AWS.items():
        monkeypatch.setenv(name, value)
    return running


@pytest.mark.parametrize(
    ("agent", "model", "signer"),
    [
        ("codex", CLAUDE, signing.Claude),
        ("shell", CLAUDE, signing.Claude),
        ("claude-code", GEMINI, signing.Gemini),
        pytest.param("codex", GEMINI, signing.Gemini, marks=pytest.mark.opt_in),
        pytest.param("pi", GEMINI, signing.Gemini, marks=pytest.mark.opt_in),
        ("codex", ROUTED, signing.OpenRouter),
        pytest.param("claude-code", ROUTED, signing.OpenRouter, marks=pytest.mark.opt_in),
        ("claude-code", BEDROCK, signing.Bedrock),
        pytest.param("pi", BEDROCK, signing.Bedrock, marks=pytest.mark.opt_in),
    ],
)
def test_every_earlier_step_goes_back_with_its_signature(run, agent, model, signer):
    script = signer(STEPS)
    arm = run(agent, model, script)
    assert script.checked == sum(range(STEPS + 1))
    assert not arm["estimated"]
    if signer is signing.Bedrock:
        assert arm["tokens"]["cache_read"] == 500 * (STEPS + 1)
        assert arm["tokens"]["cache_write"] == 300 * (STEPS + 1)


def test_claude_gets_no_thinking_that_compaction_has_made_invalid(run):
    script = signing.Claude(STEPS, full_at=3)
    run("codex", CLAUDE, script, context_window=200_000)
    assert script.made == STEPS
    assert script.rewritten == 3
    assert script.checked == sum(range(3)) + sum(range(4))
