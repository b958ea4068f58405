import json
import socket

import pytest

from harness import journal
from harness.errors import InputError
from harness.planning.manifest import planned_manifest
from harness.planning.plan import make_plan
from harness.planning.settings import read_settings
from harness.store.folder import RunFolder
from harness.store.records import Trial
from tests.support.cli import report, run_cli
from tests.support.provider import KEY, KEYS, Error, Provider
from tests.support.runs import Experiment

CONFIG = """
data = '{data}'
out = "run"
judge = "none"
sandbox = "local"
limit = 1
memory = ["sgm", "raw"]
max-trial-cost = 5
prices = "prices.json"

[[arms]]
agent = "shell"
model = "openai/scripted"
base_url = "{url}"
api_key_env = "OUR_KEY"

[[arms]]
agent_command = "echo 1"
memory = "descriptive"
"""


@pytest.fixture
def experiment(tmp_path, demo_archive):
    return Experiment(tmp_path, demo_archive)


@pytest.fixture
def stored(experiment):
    """Plans against a run that has one trial, and gives the manifest that would result."""
    flags = experiment.flags | {"agent_command": None, "agent": "shell", "model": "openai/scripted", "limit": 2}

    def plan(**changed):
        return planned_manifest(make_plan(read_settings(flags | changed)), experiment.folder)

    with experiment.folder.locked():
        experiment.folder.write_manifest(plan())
        experiment.folder.append(Trial(arm=plan().arms[0].id, question="q0", status="answered"))
    return plan


@pytest.mark.parametrize(
    ("flags", "keys", "words"),
    [
        ({"agent": "codx", "model": "openai/x"}, KEYS, "Did you mean codex"),
        ({"agent": "shell", "model": "anthropic/x"}, {}, "export ANTHROPIC_API_KEY"),
        ({"agent": "shell", "model": "gpt-5.5"}, KEYS, "provider/name"),
        ({"agent": "shell"}, KEYS, "--model"),
        ({"agent": "shell", "model": "offline/keyword", "judge": "openai/gpt-5.5"}, {}, "--judge none now"),
        ({"agent": "shell", "model": "openai/unlisted", "max_cost": 1}, KEYS, "no known price"),
        ({"agent": "shell", "model": "offline/keyword", "memory": "sgn"}, {}, "Did you mean sgm"),
        ({"agent": "shell", "model": "offline/keyword", "option": "steps=1"}, {}, "max_steps"),
        ({"agent": "shell", "model": "offline/keyword", "timeout": "nan"}, {}, "--timeout"),
        ({"agent": "shell", "model": "offline/keyword", "sandbox": None}, {"PATH": "/nowhere"}, "Docker"),
    ],
)
def test_bad_input_is_explained_before_anything_is_spent(experiment, flags, keys, words):
    done = experiment.run(**{"agent_command": None} | flags, keys=keys, expect=2)
    assert words in done.stderr
    assert len(done.stderr) < 700
    assert not experiment.folder.exists


def test_a_malformed_data_file_is_named(experiment, tmp_path):
    (tmp_path / "questions.json").write_text('[{"id": "q1", "question": ')
    assert "questions.json" in experiment.run(expect=2).stderr


def test_a_folder_that_is_not_a_run_is_left_alone(experiment):
    experiment.out.mkdir()
    (experiment.out / "thesis.tex").write_text("Four years")
    experiment.run(expect=2)
    assert [path.name for path in experiment.out.iterdir()] == ["thesis.tex"]


def test_a_second_process_is_refused(experiment):
    with experiment.folder.locked():
        assert "Another process" in experiment.run(expect=2).stderr


def test_the_preflight_stops_a_wrong_model_which_can_then_be_corrected(experiment):
    def script(received):
        return Error(404, "no such model") if received.body["model"] == "typo" else None

    with Provider(script, preflight=True) as provider:
        assert "no such model" in experiment.using(provider).run(model="openai/typo", expect=2).stderr
        assert all(received.is_preflight for received in provider.received)
        experiment.run()
    assert experiment.arm()["model"] == "openai/scripted"


def test_the_preflight_stops_a_judge_that_cannot_be_reached(experiment):
    experiment.flags["questions"] = None
    with socket.socket() as closed, Provider() as provider:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        done = experiment.using(provider).run(judge="openai/gpt-6.1-terra", judge_base_url=url, expect=2)
    assert "--judge-base-url" in done.stderr
    assert provider.calls == []


def test_the_preflight_tries_the_effort_and_accepts_a_server_with_only_responses(experiment):
    with Provider(lambda received: Error(404) if received.wire == "chat" else None, preflight=True) as provider:
        experiment.using(provider).run(agent_command="echo 1", effort="high")
    assert [(r.wire, r.conversation.effort) for r in provider.received] == [("chat", "high"), ("responses", "high")]


def test_a_flag_never_loses_silently_to_an_arm(tmp_path):
    (tmp_path / "run.toml").write_text(CONFIG.format(data="d", url="u"))
    with pytest.raises(InputError, match="--model is also set"):
        read_settings({"model": "offline/keyword", "config": tmp_path / "run.toml"})


def test_a_config_file_lists_arms_with_their_own_server_and_key(experiment, tmp_path, demo_archive):
    with Provider() as provider:
        text = CONFIG.format(data=demo_archive, url=provider.base_url("openai/"))
        (tmp_path / "run.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
        run_cli("run", config=tmp_path / "run.toml", repeats=2, keys={"OUR_KEY": KEY})
    arms = [(arm["agent"], arm["memory"], len(arm["trials"])) for arm in report(experiment.out)["arms"]]
    assert arms == [("shell", "sgm", 2), ("shell", "raw", 2), ("command", "descriptive", 2)]
    assert provider.calls[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(("line", "words"), [("repeets = 2", "Use repeats"), ("[[arms]]\nmodle = 'x'", "Use model")])
def test_an_unknown_config_key_is_refused(tmp_path, line, words):
    (tmp_path / "run.toml").write_text(f"data = 'd'\nout = 'o'\nagent = 'shell'\n{line}")
    with pytest.raises(InputError, match=words):
        read_settings({"config": tmp_path / "run.toml"})


def test_a_dry_run_needs_no_key_and_writes_nothing(experiment):
    flags = {"agent": "codex,claude-code", "model": "openai/gpt-5.5", "effort": "low,high", "repeats": 2}
    done = experiment.run(**flags, agent_command=None, sandbox=None, judge=None, dry_run=True, keys={})
    assert all(words in done.stdout for words in ("24 trials", "assumed", "Estimated cost: ~$", "judge openai"))
    assert not experiment.out.exists()


@pytest.mark.parametrize(
    ("changed", "named"),
    [
        ({"model": "openai/other"}, r"model \(openai/scripted to openai/other"),
        ({"effort": "high"}, "effort"),
        ({"timeout": 5}, r"timeout \(600 to 5"),
        ({"max_trial_cost": 5}, "max-trial-cost"),
        ({"sandbox": "bubblewrap"}, "sandbox"),
        ({"option": {"max_steps": 3}}, "max-steps"),
    ],
)
def test_a_changed_setting_is_refused_by_name(stored, changed, named):
    with pytest.raises(InputError, match=named):
        stored(**changed)


def test_a_changed_prompt_version_or_question_is_refused(stored, experiment, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("harness.systems.asking.TEMPLATE", "Other words")
        with pytest.raises(InputError, match="prompt"):
            stored()
    manifest = experiment.folder.manifest()
    older = manifest.arms[0].model_copy(update={"version": "0"})
    experiment.folder.write_manifest(manifest.model_copy(update={"arms": (older,)}))
    with pytest.raises(InputError, match="agent version"):
        stored()
    questions = experiment.flags["questions"]
    questions.write_text(questions.read_text().replace('"answer": "1"', '"answer": "7"'))
    with pytest.raises(InputError, match="the questions or answers"):
        stored()


def test_more_arms_repeats_questions_or_budget_extend_a_run(stored):
    manifest = stored(model="openai/scripted,offline/keyword", repeats=3, limit=None, max_cost=9)
    assert [arm.repeats for arm in manifest.arms] == [3, 3]
    assert len(manifest.tasks) == 3
    assert [arm.memory for arm in stored(memory="raw").arms] == ["sgm", "raw"]


def test_a_line_torn_by_a_crash_is_dropped_and_a_newer_format_is_refused(tmp_path):
    folder = RunFolder(tmp_path)
    trial = Trial(arm="a", question="q", status="answered")
    path = tmp_path / "trials.jsonl"
    path.write_text(f"{trial.model_dump_json()}\n{trial.model_dump_json()[:30]}")
    assert list(folder.rows(Trial)) == [trial]
    journal.mend(path, Trial)
    folder.append(trial)
    assert list(folder.rows(Trial)) == [trial, trial]
    path.write_text(json.dumps(trial.model_dump() | {"format": 2}) + "\n")
    with pytest.raises(InputError, match="Upgrade"):
        list(folder.rows(Trial))
