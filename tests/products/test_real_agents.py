"""Real agents, with their own memory, a plug-in and the shipped products."""

import json
from dataclasses import replace

import pytest

from harness.cache import cache_root
from harness.systems.products.product import SHIPPED
from harness.wire.messages import Message
from tests.products.support import ASK, ProductRun
from tests.support.agents import CLAUDE, GPT, HOME_MODEL, pairs, require_agent
from tests.support.cli import report, run_cli
from tests.support.memory_model import QUESTION, remembering, said_by_user, write_conversation
from tests.support.provider import Provider, says

PRICE = {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75, "cache_write_1h": 3.75}
# As a product does, it reads the session's record, and needs the PATH that it was installed on.
SAVE = """[[ $PATH == *memory/bin* ]] && record=$(jq -r .transcript_path) &&
grep -o -m1 'text: I adopted[^.]*' "$record" >> "${CLAUDE_PLUGIN_DATA}/saved" && echo {}"""


def with_server(start, ingest="cp memory/items.jsonl ~"):
    """Describe a product whose MCP server is started by that shell command."""
    return f"""npm = ["@modelcontextprotocol/server-memory@2026.8.31"]
ingest = "{ingest}"
mcp.memory = {{ command = "bash", args = ["-c", "{start}"] }}"""


def compare(folder, agent, model, memory, script=remembering, days=2, expect=0):
    """Ask about the first day, and give the arms by their memory, and the provider."""
    require_agent(agent)
    (folder / "prices.json").write_text(json.dumps({model: PRICE}))
    flags = {"data": write_conversation(folder, days, 1), "out": folder / "run", "prices": folder / "prices.json"}
    with Provider(script) as provider:
        server = provider.base_url(model)
        run_cli("run", agent=agent, model=model, base_url=server, memory=memory, judge="none", expect=expect, **flags)
    return {arm["memory"]: arm for arm in report(folder / "run")["arms"]}, provider


def write_plugin(folder, **commands):
    hooks = {event: [{"hooks": [{"type": "command", "command": command}]}] for event, command in commands.items()}
    (folder / "plugin/hooks").mkdir(parents=True)
    (folder / "plugin/hooks/hooks.json").write_text(json.dumps({"hooks": hooks}))
    (folder / "plugin/recall.sh").write_text("cat $CLAUDE_PLUGIN_DATA/saved 2>/dev/null; true")
    (folder / "hooked.toml").write_text('format = 1\nplugin = "plugin"')
    return folder / "hooked.toml"


def tools_called_in_the_trial(provider):
    asked = [call for call in provider.calls if QUESTION.search(said_by_user(call))]
    return [call.name for said in asked[-1].conversation.messages for call in said.calls]


def only_listening(received):
    """Leave the saving to the hooks."""
    asked = "<question>" in json.dumps(received.body)
    return remembering(received) if asked else None


@pairs([("claude-code", CLAUDE), ("codex", GPT)], usual=[("claude-code", CLAUDE)])
def test_a_plugins_hooks_save_and_recall_and_the_sessions_own_record_is_not_stored(tmp_path, agent, model):
    recall = 'bash "${CLAUDE_PLUGIN_ROOT}/recall.sh"'
    product = write_plugin(tmp_path, Stop=SAVE, SessionStart=recall, PreCompact="true")
    arms, _ = compare(tmp_path, agent, model, product, only_listening, days=1)
    arm = arms["hooked"]
    assert "Pistachio" in arm["trials"][0]["answer"]
    assert arm["product"]["uses"]["hook SessionStart"]["trials"] == {"worked": 1, "failed": 0}
    assert arm["product"]["uses"]["hook PreCompact"]["ingestion"] == {"worked": 0, "failed": 0}
    stored = [path for path in cache_root().glob("indexes/*/index/home-*/**/*") if path.is_file()]
    assert [path.parts[-2:] for path in stored] == [("plugin-inline", "saved")], "servers look in that folder"


@pytest.mark.opt_in
def test_a_plugin_whose_hooks_all_fail_leaves_no_score(tmp_path):
    product = write_plugin(tmp_path, Stop="echo started > ~/log; not-installed")
    arms, _ = compare(tmp_path, "claude-code", CLAUDE, product, only_listening, days=1, expect=1)
    (trial,) = arms["hooked"]["trials"]
    assert trial["status"] == "infra_error"
    assert "not-installed: command not found" in trial["reason"]


@pytest.mark.opt_in
@pytest.mark.parametrize("agent", HOME_MODEL)
def test_an_agents_own_memory_reaches_its_model_unasked(tmp_path, agent):
    arms, provider = compare(tmp_path, agent, HOME_MODEL[agent], "native")
    assert not tools_called_in_the_trial(provider)
    assert "Pistachio" in arms["native"]["trials"][0]["answer"]
    assert arms["native"]["survival"]["retrieved"] == 1


@pytest.mark.opt_in
@pytest.mark.parametrize(("agent", "tool"), [("claude-code", "Bash"), ("openclaw", "memory_search")])
def test_an_agent_finds_what_its_own_memory_does_not_load(tmp_path, agent, tool):
    def without_headlines(received):
        reply = remembering(received)
        return replace(reply, calls=reply.calls[:1]) if isinstance(reply, Message) else reply

    arms, provider = compare(tmp_path, agent, HOME_MODEL[agent], "native", without_headlines)
    assert "Pistachio" in arms["native"]["trials"][0]["answer"]
    assert tools_called_in_the_trial(provider) == [tool]


@pytest.mark.opt_in
def test_an_agent_waits_for_a_server_that_takes_over_a_minute_to_start(tmp_path):
    agents = [agent for agent in HOME_MODEL if agent not in ("openclaw", "opencode")]
    for agent in agents:
        require_agent(agent)
    product = with_server("[ -f ~/probe.py ] || sleep 65; exec mcp-server-memory")  # Quick only for the check.
    run = ProductRun(tmp_path, product, days=1, limit=1, jobs=len(agents), sandbox="docker", agent_command=None)
    with Provider(lambda received: says("Unknown")) as provider:
        run.run(agent=",".join(agents), model=GPT, base_url=provider.base_url(GPT), prices=None)
    for arm in report(run.out)["arms"]:
        assert arm["trials"][0]["status"] == "answered", arm["agent"]
    offers = [[tool.name for tool in call.conversation.tools] for call in provider.calls if call.conversation.tools]
    assert len(offers) == len(agents)
    for names in offers:
        assert any(name.endswith("search_nodes") for name in names), names


@pytest.mark.opt_in
def test_a_day_that_was_read_without_the_server_is_read_again(tmp_path):
    """OpenCode cannot be made to wait for over a minute. This server is slow in the first session that it serves."""
    require_agent("opencode")
    (tmp_path / "files").mkdir()
    (tmp_path / "files/ask.py").write_text(f"{ASK}print(ask('How long?'))")
    start = "[ -f ~/probe.py ] || sleep $(python3 /workspace/ask.py); exec mcp-server-memory"
    shipped = (SHIPPED / "mcp-memory.toml").read_text().replace("format = 1", 'files = "files"')
    product = shipped.replace('command = "mcp-server-memory"', f'command = "bash"\nargs = ["-c", "{start}"]')
    delays = ["100"]

    def script(received):
        if said_by_user(received) == "How long?":
            return says(delays.pop() if delays else "0")
        has_server = any(tool.name.endswith("create_entities") for tool in received.conversation.tools)
        return remembering(received) if has_server else says("Done")

    with Provider(script) as provider:
        run = ProductRun(tmp_path, product, days=1, limit=1, sandbox="docker", agent_command=None, prices=None)
        done = run.run(agent="opencode", model=GPT, base_url=provider.base_url(GPT))
    assert "is tried once more" in done.stderr
    assert "Pistachio" in run.answers()[0]


@pytest.mark.opt_in
def test_a_search_that_hangs_until_the_timeout_leaves_no_score(tmp_path):
    require_agent("claude-code")
    product = with_server("grep --line-buffered -v tools/call | mcp-server-memory")
    run = ProductRun(tmp_path, product, limit=1, sandbox="docker", prices=None)
    with Provider(remembering) as provider:
        server = provider.base_url(CLAUDE)
        run.run(agent="claude-code", agent_command=None, model=CLAUDE, base_url=server, timeout=8, expect=1)
    assert "every call failed of tool memory.search_nodes" in run.reason()


@pytest.mark.opt_in
def test_a_servers_log_does_not_pass_for_a_memory(tmp_path):
    product = with_server("date > ~/log; exec mcp-server-memory", ingest="agent")
    (tmp_path / "logs.toml").write_text(f"format = 1\n{product}")
    arms, _ = compare(tmp_path, "claude-code", CLAUDE, tmp_path / "logs.toml", only_listening, days=1, expect=1)
    assert "the model called none of its tools" in arms["logs"]["trials"][0]["reason"]
