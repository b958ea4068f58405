"""The manual's examples run as they are written."""

import importlib
import re
import shlex

import pytest

import harness
from tests.support.agents import require_agent
from tests.support.cli import run_cli
from tests.support.needs import ROOT
from tests.support.sandboxing import ready_sandbox


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def folder(tmp_path, demo_archive, monkeypatch):
    (tmp_path / "datasets").mkdir()
    (tmp_path / "datasets/demo").symlink_to(demo_archive)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_python_example(folder, capsys):
    exec(blocks("python.md", "python")[0], {})
    assert "bm25, descriptive" in capsys.readouterr().out


def test_every_public_name_exists():
    rows = re.findall(r"^\| `([\w.]+)` \| (`.+?) \| (?:This|\[)", (ROOT / "docs/python.md").read_text(), re.MULTILINE)
    names = [(module, name) for module, listed in rows for name in re.findall(r"`(\w+)`", listed)]
    assert len(names) > 30
    assert [pair for pair in names if not hasattr(importlib.import_module(pair[0]), pair[1])] == []


def test_the_plug_in_examples(folder):
    run_cli(*shlex.split(blocks("plugins.md", "sh")[0].replace("\\\n", ""))[1:], sandbox="local")
    (folder / "newest.py").write_text(blocks("plugins.md", "python")[0])
    flags = {"data": "examples/diary.json", "benchmark": "examples/diary.py:BENCHMARK", "judge": "none"}
    run = harness.run(**flags, out="runs/diary", agent="newest.py:Newest", model="offline/keyword")
    assert [(arm["label"], arm["recall_at_10"]) for arm in run.arms] == [
        ("shell, sgm", None),
        ("shell, by-modality", None),
        ("newest", 1),
    ]


def test_the_experiment_with_ones_own_idea(folder):
    require_agent("codex")
    commands = blocks("own-idea.md", "sh")[-1].splitlines()
    ran, compared = (run_cli(*shlex.split(command, comments=True)[1:]) for command in commands)
    arms = {arm["label"]: arm for arm in harness.load("runs/idea").arms}
    assert [arm["statuses"] for arm in arms.values()] == [{"answered": 4}] * 4
    assert arms["diary"]["evidence"]["seen"] > 0
    assert "These were offered and never used: tool records.lookup." in ran.stdout
    assert re.findall(r"(\S+)  minus  stock", compared.stdout) == ["diary", "lookup", "no-ocr"]
    assert compared.stderr == ""


@pytest.mark.slow
def test_the_guides_to_an_ablation_and_to_publishing(folder):
    ready_sandbox("docker")
    written = "".join(blocks("ablation.md", "sh") + blocks("publishing.md", "sh"))
    printed = ""
    for command in written.replace("\\\n", "").splitlines()[1:]:
        words = shlex.split(command)[1:]
        printed += run_cli(*words, sample=3 if words[0] == "run" else None).stdout
    assert "shell, sgm  minus  shell, sgm:no-ocr" in printed
    assert "tables/atm-demo-hard-pairs.tex" in printed
    assert (folder / "site/index.html").exists()


def test_every_link_between_pages_has_its_target():
    broken = []
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            broken += [] if target.exists() and anchor in {"", *anchors} else [(page.name, path, anchor)]
    assert broken == []
