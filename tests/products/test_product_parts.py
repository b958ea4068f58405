"""A product's file, its plug-in's hooks, the history's batches and the store on disk."""

import io
import json
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.errors import HarnessError, InputError
from harness.gateway.transcript import Transcript
from harness.results.blame import withhold_unearned
from harness.store.records import Trial
from harness.suites.base import Benchmark, Item, ItemCorpus
from harness.systems.agents import CliAgent
from harness.systems.agents.adapter import events
from harness.systems.base import Options
from harness.systems.contents import Use
from harness.systems.products.history import parts_of
from harness.systems.products.plugin import COPY, read_plugin
from harness.systems.products.product import find_product, shipped_products
from harness.systems.products.store import unpack
from harness.systems.products.system import choose_memory, with_product
from harness.systems.products.visit import Kit, Visit
from tests.support.agents import make_setup


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('ingest = "x"', "format = 1"),
        ("format = 2", "Upgrade it"),
        ("format = 1\ningets = 'x'", "Did you mean ingest?"),
        ("format = 1\npip = ['mempalace']", "pip takes a list of exact versions"),
        ("format = 1\npip = ['--index-url=x==1']", "pip takes a list of exact versions"),
        ("format = 1\nnpm = ['claude-mem@latest']", "npm takes a list of exact versions"),
        ("format = 1\nfiles = 'gone'", "`files` needs a folder"),
        ("format = 1\nplugin = '.'", "is no plug-in"),
        ("format = 1\n[mcp.notes]\nurl = 'http://localhost'", "a command for each server"),
        ("format = 1\n[mcp.notes]\ncommand = 'x'\ningest = 'x'", "ingest is no key of a server"),
        ("format = 1\n[env]\nA = 'b'\ningest = 'x'", "Move it above"),
        ("format = 1\nenv = { PATH = '/x:${PATH}' }", "sets PATH itself"),
        ("format = 1\nenv = { A = false }", "text in quotes"),
        ("format = 1\nin_batches = true", "describe an `ingest` command"),
        ("format = 1\nguide = “x”", "not valid TOML"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=r"mine\.toml") as refusal:
        find_product(str(tmp_path / "mine.toml"))
    assert cause in str(refusal.value)


def test_a_misspelt_product_is_named():
    with pytest.raises(InputError, match="Did you mean mempalace"):
        find_product("mem-palace")


def test_a_file_that_windows_saved_is_the_same_product(tmp_path):
    text = 'format = 1\ningest = """\ncd memory\ncp * ~\n"""\n'
    (tmp_path / "a.toml").write_text(text)
    (tmp_path / "b.toml").write_text(text, encoding="utf-16", newline="\r\n")
    assert find_product(str(tmp_path / "a.toml")).hash == find_product(str(tmp_path / "b.toml")).hash


def test_a_server_is_given_the_products_variables_itself(tmp_path):
    (tmp_path / "plugin").mkdir()
    server = {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.js"]}
    (tmp_path / "plugin/.mcp.json").write_text(json.dumps({"mcpServers": {"notes": server}}))
    (tmp_path / "mine.toml").write_text('format = 1\nplugin = "plugin"\nenv = { NOTES = "${HOME}/notes" }')
    view = choose_memory(str(tmp_path / "mine.toml"), Benchmark(bool, None)).view
    agent = CliAgent(with_product(replace(make_setup("claude-code"), view=view)), Options())
    started = agent.servers(SimpleNamespace(gateway_url="", home="/h", tools={}), "token")["notes"]
    assert started.args == ("/h/.mcp-watch/plugin/server.js",)
    assert started.env["NOTES"] == "/h/notes"
    assert started.env["DO_NOT_TRACK"] == "1"


def test_codex_is_given_the_hooks_and_skills_that_its_own_manifest_names(tmp_path):
    def hooks(event):
        return json.dumps({"hooks": {event: [{"hooks": [{"type": "command", "command": "true"}]}]}})

    files = {
        ".claude-plugin/plugin.json": '{"name": "notes"}',
        "hooks/hooks.json": hooks("SessionEnd"),
        ".codex-plugin/plugin.json": '{"name": "notes", "hooks": "./codex/hooks.json", "skills": "./codex/skills/"}',
        "codex/hooks.json": hooks("Stop"),
        "codex/skills/recall/SKILL.md": "---\nname: recall\ndescription: Recall\n---",
    }
    for name, text in files.items():
        (tmp_path / "plugin" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "plugin" / name).write_text(text)
    (tmp_path / "mine.toml").write_text('format = 1\nplugin = "plugin"')
    product = find_product(str(tmp_path / "mine.toml"))
    for_codex = product.for_agent("codex")
    assert list(json.loads(for_codex.plugin.rewritten[".codex/hooks.json"])["hooks"]) == ["Stop"]
    assert for_codex.additions.skills == ["recall"]
    assert product.for_agent("claude-code").hooks == ("SessionEnd",)


@pytest.mark.parametrize("agent", ["codex", "pi"])
def test_a_plugin_is_refused_for_an_agent_whose_manifest_it_lacks(agent):
    with pytest.raises(InputError, match=f"is for claude-code, and {agent} cannot load it"):
        find_product("mempalace").for_agent(agent)


@pytest.mark.parametrize("name", shipped_products())
def test_a_shipped_product_has_packages_and_a_server(name):
    product = find_product(name)
    assert product.packages
    assert product.servers


@pytest.mark.parametrize(
    ("event", "status", "outcome"),
    [
        ("Stop", 0, Use(worked=1)),
        ("Stop", 2, Use(worked=1)),
        ("Stop", 1, Use(failed=1)),
        ("SessionStart", 2, Use(failed=1)),
        ("SessionEnd", 1, Use(failed=1)),
    ],
)
def test_a_watched_hook_behaves_as_before_and_notes_how_it_ended(tmp_path, event, status, outcome):
    hook = {"type": "command", "command": f'cat; echo "it\'s said" >&2; exit {status}'}
    (tmp_path / "plugin/hooks").mkdir(parents=True)
    (tmp_path / "plugin/hooks/hooks.json").write_text(json.dumps({"hooks": {event: [{"hooks": [hook]}]}}))
    (tmp_path / ".mcp-watch").mkdir()
    rewritten = json.loads(read_plugin(tmp_path / "plugin")["claude-code"].rewritten[f"{COPY}/hooks/hooks.json"])
    command = rewritten["hooks"][event][0]["hooks"][0]["command"]
    env = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(["sh", "-c", command], input="given", env=env, capture_output=True, text=True)
    assert done.returncode == status
    assert done.stdout == "given"
    assert done.stderr == "it's said\n"
    assert uses_in((tmp_path / ".mcp-watch/log").read_text()) == {f"hook {event}": outcome}


def uses_in(log):
    transcript = Transcript()
    transcript.watched = list(events(log))
    kit = Kit(find_product("mcp-memory"), make_setup("claude-code"), None)
    return Visit(Path(), "", kit, None).count_uses(transcript)


def test_a_call_that_never_ended_has_failed_and_only_the_products_servers_count():
    notes = [
        {"hook": "SessionStart", "event": "called"},
        {"server": "memory", "event": "called", "tool": "search"},
        {"server": "other", "event": "called", "tool": "search"},
    ]
    uses = uses_in("\n".join(map(json.dumps, notes)))
    assert uses == {"hook SessionStart": Use(failed=1), "tool memory.search": Use(failed=1)}


def test_the_history_is_in_order_of_time_and_a_long_day_is_cut_between_items():
    times = {
        "c": "2020-01-02T09:00",
        "b": "2020-01-01T18:00",
        "a": "2020-01-01T08:00",
        "x": None,
        "d": "2020-01-02T09:00",
    }
    sizes = {"c": 80, "d": 80}
    corpus = ItemCorpus([Item(name, "email", "." * sizes.get(name, 5), "", time=time) for name, time in times.items()])
    parts = [(part.day, "".join(item.id for item in part.items)) for part in parts_of(corpus, 100)]
    assert parts == [("undated", "x"), ("2020-01-01", "ab"), ("2020-01-02", "c"), ("2020-01-02", "d")]


def packed(*members):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, target in members:
            member = tarfile.TarInfo(name)
            if target:
                member.type = tarfile.SYMTYPE
                member.linkname = str(target)
            tar.addfile(member)
    return archive


def test_a_link_in_a_store_is_kept_as_a_link(tmp_path):
    unpack(packed(("./model", "/opt/tools/model")), tmp_path / "home", lambda name: True)
    assert str((tmp_path / "home/model").readlink()) == "/opt/tools/model"


def test_nothing_is_unpacked_outside_the_store(tmp_path):
    (tmp_path / "outside").mkdir()
    with pytest.raises(HarnessError, match="leads out"):
        unpack(packed(("a", tmp_path / "outside"), ("a/b", "c")), tmp_path / "home", lambda name: True)
    assert not list((tmp_path / "outside").iterdir())


@pytest.mark.parametrize(("last", "withheld"), [(Use(failed=1), 2), (Use(worked=1), 0)])
def test_scores_are_withheld_only_if_no_tool_of_the_product_ever_worked(last, withheld):
    uses = [{"tool a.search": Use(failed=3), "hook Stop": Use(worked=1)}, {"tool a.read": last}]
    trials = [Trial(arm="a", question=f"q{n}", status="answered", tool_results=1, uses=uses[n]) for n in range(2)]
    assert len(withhold_unearned(trials, 2, lambda trial: 1.0)) == withheld
