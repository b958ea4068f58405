"""Codex and Claude Code on a subscription: the real programs, invented logins and a strict provider."""

import gzip
import json

import pytest

from harness.checkup import examine_payment
from harness.gateway.logins import REFRESH_SECONDS, Login, read_codex_login
from harness.offline.policy import shell_call
from harness.store.folder import RunFolder
from harness.wire.messages import Message
from tests.support.agents import CLAUDE, GPT, HOME_MODEL, require_agent
from tests.support.cli import report, run_cli
from tests.support.memory_model import day_taught, remembering, write_conversation
from tests.support.provider import KEY, Provider, flagged, plans, says
from tests.support.provider.subscriptions import (
    CHATGPT_PATH,
    CLAUDE_TOKEN,
    POLICIES_PATH,
    REFRESH_TOKEN,
    WORKSPACE_RULE,
    Subscription,
    write_codex_login,
)
from tests.support.runs import eventually

VENDORS_AGENTS = pytest.mark.parametrize("agent", ["codex", "claude-code"])
SLOWLY = pytest.mark.opt_in
SNOOP = "env; cat ~/.codex/auth.json; grep -a OAUTH /proc/*/environ | tr '\\0' '\\n' | grep OAUTH; echo; ls memory"
WRITTEN_VIEW = """
from harness.suites.base import View
view = View("Notes are in memory/.", lambda corpus, folder, model: None, uses_model=True)
"""


@pytest.fixture
def tokens(tmp_path, monkeypatch):
    """Log in to both, in a home folder of the test's own."""
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "home/.codex"))
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", CLAUDE_TOKEN)
    return write_codex_login(tmp_path / "home")


@pytest.fixture
def run(demo_archive, tmp_path):
    def running(agent, provider=None, **flags):
        model = flags.pop("model", HOME_MODEL.get(agent, GPT))
        usual = {"limit": 1, "judge": "none", "login": True, "base_url": provider and provider.base_url(model)}
        return run_cli("run", data=demo_archive, out=tmp_path / "run", agent=agent, model=model, **usual | flags)

    return running


def subscription(agent, tokens, script):
    require_agent(agent)
    return Subscription(script, tokens["access_token"] if agent == "codex" else None)


def snooper(received):
    """Print everything that holds the login, and answer with it."""
    results = [message.text for message in received.conversation.messages if message.role == "tool"]
    if results:
        return says(results[-1])
    return Message("assistant", calls=(shell_call(received.conversation.tools, SNOOP),))


def calling(path, variable):
    """Give a command that calls the gateway as a product does, for the model that a variable names."""
    program = (
        "import json, os, urllib.request as web;"
        f"body = json.dumps(dict(model=os.environ['{variable}'], input='a note')).encode();"
        "headers = dict(Authorization='Bearer ' + os.environ['OPENAI_API_KEY']);"
        f"web.urlopen(web.Request(os.environ['OPENAI_BASE_URL'] + '/{path}', body, headers))"
    )
    return f'python3 -c "{program}"'


def all_stored(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return b"".join(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files)


@VENDORS_AGENTS
def test_only_the_agent_uses_the_login_and_nothing_keeps_it(run, tokens, tmp_path, agent):
    login_file = tmp_path / "home/.codex/auth.json"
    before = login_file.read_bytes()
    with subscription(agent, tokens, snooper) as provider, Provider() as judge:
        done = run(agent, provider, judge=GPT, judge_base_url=judge.base_url(GPT))
    (arm,) = report(tmp_path / "run")["arms"]
    assert "[login]" in arm["trials"][0]["answer"]
    assert len(provider.calls) == 2  # The preflight made none.
    assert arm["tokens"] == provider.billed
    assert arm["cost_usd"] > 0
    assert "cost at API prices" in arm["marks"]
    assert "cost at API prices" in done.stdout
    assert [trial.refusals for trial in RunFolder(tmp_path / "run").standing_trials()] == [()]
    assert {call.headers["Authorization"] for call in judge.received} == {f"Bearer {KEY}"}
    assert login_file.read_bytes() == before
    seen_by_models = json.dumps([call.body for call in provider.received + judge.received])
    kept = all_stored(tmp_path / "run").decode(errors="replace") + done.stdout + done.stderr + seen_by_models
    for secret in (CLAUDE_TOKEN, *tokens.values()):
        assert secret[-24:] not in kept
    assert KEY not in str(provider.pages_asked)
    in_a_shell = run_cli("shell", tmp_path / "run", arm["trials"][0]["question"], "--", SNOOP).stdout
    assert "PATH=" in in_a_shell
    assert not any(secret in in_a_shell for secret in (CLAUDE_TOKEN, *tokens.values()))


@SLOWLY
@pytest.mark.parametrize(("agent", "form"), [("codex", plans.chatgpt), ("claude-code", plans.claude)])
def test_an_agent_waits_out_its_spent_subscription(run, tokens, tmp_path, agent, form):
    plan = plans.Plan(form, snooper, calls=1, seconds=45)
    with subscription(agent, tokens, plan) as provider:
        run(agent, provider, timeout=30)
    (arm,) = report(tmp_path / "run")["arms"]
    assert arm["trials"][0]["status"] == "answered"
    assert plan.refused == 1
    assert arm["tokens"] == provider.billed
    assert arm["wasted_cost_usd"] == 0


@pytest.mark.parametrize(
    ("agent", "renewal"), [("claude-code", "claude setup-token"), pytest.param("codex", "codex login", marks=SLOWLY)]
)
def test_a_refused_login_stops_the_run_and_says_how_to_renew_it(run, tokens, tmp_path, monkeypatch, agent, renewal):
    revoked = "sk-ant-oat01-revoked-Hn3Vb8Qw1Zx6"
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", revoked)
    with subscription(agent, {"access_token": "another"}, snooper) as provider:
        done = run(agent, provider, retry_wait=0.001, expect=1)
    assert renewal in done.stderr
    assert revoked not in done.stderr
    assert tokens["access_token"] not in done.stderr
    assert report(tmp_path / "run")["arms"][0]["trials"][0]["status"] == "pending"


def test_a_managed_workspace_gets_its_policies_and_no_other_page_of_the_account(run, tokens, tmp_path):
    managed = write_codex_login(tmp_path / "home", plan_type="edu")
    with subscription("codex", managed, snooper) as provider:
        run("codex", provider)
    assert WORKSPACE_RULE in json.dumps(provider.calls[0].body)
    assert {path.partition("?")[0] for path, _ in provider.pages_asked} == {POLICIES_PATH, f"{CHATGPT_PATH}/models"}


@SLOWLY
def test_a_managed_workspaces_revoked_login_says_how_to_renew_it(run, tokens, tmp_path):
    write_codex_login(tmp_path / "home", plan_type="enterprise")
    with subscription("codex", {"access_token": "another"}, snooper) as provider:
        done = run("codex", provider, expect=1)
    assert "codex login" in done.stderr
    assert report(tmp_path / "run")["arms"][0]["trials"][0]["status"] == "pending"


@pytest.mark.parametrize(
    ("agent", "flags", "said"),
    [
        ("pi", {}, "only for codex and claude-code"),
        ("oracle", {}, "only for codex and claude-code"),
        ("codex", {"model": CLAUDE}, "only openai/ models"),
        ("codex", {"temperature": 0}, "takes no --temperature"),
        ("claude-code", {"api_key_env": "OPENAI_API_KEY"}, "takes no --api-key-env"),
    ],
)
def test_a_login_is_refused_where_it_does_not_belong(run, tokens, agent, flags, said):
    assert said in run(agent, expect=2, dry_run=True, **flags).stderr


@SLOWLY
def test_a_login_that_expires_during_a_run_stops_it_and_scores_no_zero(run, tokens, tmp_path):
    expires_soon = write_codex_login(tmp_path / "home", seconds_left=REFRESH_SECONDS + 25)

    def slow(received):
        eventually(lambda: read_codex_login().problem)
        return snooper(received)

    with subscription("codex", expires_soon, slow) as provider:
        done = run("codex", provider, limit=2, jobs=1, expect=2)
    first, second = report(tmp_path / "run")["arms"][0]["trials"]
    assert "codex login" in done.stderr
    assert first["status"] == "answered"
    assert second["status"] == "pending"


@SLOWLY
@VENDORS_AGENTS
def test_a_run_on_a_login_is_replayed_without_one(run, tokens, tmp_path, demo_archive, monkeypatch, agent):
    with subscription(agent, tokens, None) as provider:
        run(agent, provider)
    monkeypatch.delenv("CODEX_HOME")
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")
    run_cli("replay", tmp_path / "run", data=demo_archive, expect=0)


@pytest.fixture
def remember(tokens, tmp_path, monkeypatch):
    """Runs a question about a conversation, with a memory that is built from it first."""

    def running(agent, memory, script=remembering, days=1, expect=0):
        model = HOME_MODEL[agent]
        flags = {"data": write_conversation(tmp_path, days, 1), "out": tmp_path / "run", "judge": "none", "login": True}
        with subscription(agent, tokens, script) as provider:
            server = provider.base_url(model)
            run_cli("run", agent=agent, model=model, base_url=server, memory=memory, expect=expect, **flags)
        return report(tmp_path / "run")["arms"][0], provider

    monkeypatch.setenv("ATM_HARNESS_CACHE", str(tmp_path / "cache"))
    return running


def write_product(folder, text):
    (folder / "mine.toml").write_text(f"format = 1\n{text}")
    return folder / "mine.toml"


@pytest.mark.parametrize(
    ("agent", "memory"),
    [
        ("claude-code", "native"),
        pytest.param("codex", "native", marks=SLOWLY),
        pytest.param("codex", "mcp-memory", marks=SLOWLY),
        pytest.param("claude-code", "mcp-memory", marks=SLOWLY),
    ],
)
def test_an_agent_builds_its_memory_on_its_login_and_the_store_keeps_no_token(
    remember, tokens, tmp_path, agent, memory
):
    arm, provider = remember(agent, memory)
    assert "Pistachio" in arm["trials"][0]["answer"]
    assert arm["index_cost_usd"] > 0
    assert sum(call.usage.total for call in RunFolder(tmp_path / "run").calls()) == provider.billed["total"]
    assert "cost at API prices" in arm["marks"]
    kept = all_stored(tmp_path / "run") + all_stored(tmp_path / "cache/indexes")
    for secret in (CLAUDE_TOKEN, *tokens.values()):
        assert secret[-24:].encode() not in kept


def test_a_products_own_call_does_not_get_the_login_and_leaves_no_score(remember, tmp_path):
    call = calling("responses", "ATM_MODEL")
    product = write_product(tmp_path, f"ingest = '''{call}; echo went on > ~/kept'''")
    arm, provider = remember("codex", product, expect=1)
    (trial,) = arm["trials"]
    assert provider.received == []
    assert trial["score"] is None
    assert "Leave out --login" in trial["reason"]


@SLOWLY
def test_a_hook_that_needs_the_model_for_a_question_leaves_no_score(remember, tmp_path):
    hook = {"type": "command", "command": f"{calling('responses', 'ATM_MODEL')}; true"}
    (tmp_path / "plugin/hooks").mkdir(parents=True)
    (tmp_path / "plugin/hooks/hooks.json").write_text(json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}}))
    product = write_product(tmp_path, 'ingest = "cp memory/items.jsonl ~/kept"\nplugin = "plugin"')
    arm, provider = remember("claude-code", product, expect=1)
    (trial,) = arm["trials"]
    assert {call.wire for call in provider.received} == {"messages"}
    assert trial["score"] is None
    assert "Leave out --login" in trial["reason"]


@SLOWLY
def test_a_products_embedder_runs_on_a_key_beside_the_login(remember, tmp_path, monkeypatch):
    ingest = f"{calling('embeddings', 'ATM_EMBEDDER')} && cp memory/items.jsonl ~/kept"
    product = write_product(tmp_path, f"embedder = 'openai/text-embedding-3-small'\ningest = '''{ingest}'''")
    with Provider() as embedder:
        monkeypatch.setenv("OPENAI_BASE_URL", embedder.base_url(GPT))
        arm, provider = remember("codex", product, snooper)
    assert arm["trials"][0]["status"] == "answered"
    assert {call.wire for call in provider.received} == {"responses"}
    assert [call.wire for call in embedder.calls if call.body["input"] == "a note"] == ["embeddings"]
    assert {call.headers["Authorization"] for call in embedder.received} == {f"Bearer {KEY}"}


@SLOWLY
def test_a_day_that_is_refused_on_a_login_is_left_out(remember):
    def script(received):
        return flagged(received) if day_taught(received) == "2023-05-02" else remembering(received)

    arm, _ = remember("codex", "native", script, days=10)
    assert "Pistachio" in arm["trials"][0]["answer"]


def test_a_view_that_the_harness_would_write_on_the_login_is_refused(run, tokens, tmp_path):
    (tmp_path / "notes.py").write_text(WRITTEN_VIEW)
    done = run("codex", memory=f"{tmp_path}/notes.py:view", dry_run=True, expect=2)
    assert "leave out --login" in done.stderr


def test_a_login_does_not_follow_a_variable_to_another_server(run, tokens, monkeypatch):
    with Provider() as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.base_url(GPT))
        assert "OPENAI_BASE_URL" in run("codex", expect=2).stderr


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "does not exist"),
        ('{"OPENAI_API_KEY": "sk-invented", "tokens": null}', "holds no ChatGPT login"),
        ('{"tokens": {"refresh_token": "' + REFRESH_TOKEN, "cannot be read as JSON"),
        ("expired", "has expired"),
    ],
)
def test_an_unusable_codex_login_is_no_reason_to_use_the_key(run, tokens, tmp_path, content, said):
    path = tmp_path / "home/.codex/auth.json"
    path.unlink()
    if content == "expired":
        write_codex_login(tmp_path / "home", seconds_left=-5)
    elif content:
        path.write_text(content)
    with Provider() as provider:
        done = run("codex", provider, expect=2)
    assert said in done.stderr
    assert "codex login" in done.stderr
    assert REFRESH_TOKEN not in done.stderr
    assert provider.received == []


def test_no_trial_gets_the_refresh_token(tokens):
    given = json.loads(read_codex_login().files["~/.codex/auth.json"])
    assert given["tokens"] == tokens | {"refresh_token": ""}


def test_a_token_that_was_cut_in_two_is_hidden_too():
    hidden = Login(CLAUDE_TOKEN, "").hide(f"{CLAUDE_TOKEN[:50]} [cut] {CLAUDE_TOKEN[60:]}")
    assert not any(CLAUDE_TOKEN[start : start + 16] in hidden for start in range(len(CLAUDE_TOKEN) - 16))


def test_doctor_says_which_login_is_ready_and_shows_no_secret(tokens, monkeypatch):
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")
    findings = {finding.name: finding for finding in examine_payment()}
    assert findings["codex --login"].present
    assert not findings["claude-code --login"].present
    assert "claude setup-token" in findings["claude-code --login"].detail
    assert not any(secret in str(findings) for secret in tokens.values())
