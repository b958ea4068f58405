"""The real programs in Docker, through the command line, against a scripted provider.

Every agent runs each scenario on a key. Codex and Claude Code also run it on a third party's server, and on a login.
Starting a program is slow, so a fixture makes one run, and several tests read it.
"""

import json
import re
import shutil
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import pytest

from harness.gateway.models import describe_model
from harness.offline.policy import shell_call
from harness.suites import load_suite
from harness.wire.messages import Message
from tests.support.agents import (
    BUILT_IN,
    CLAUDE,
    GEMINI,
    GPT,
    NATIVE,
    ROUTED,
    TRANSLATED,
    VLLM,
    documented,
    image_call,
    require_agent,
)
from tests.support.cli import report, run_cli
from tests.support.provider import Error, says
from tests.support.routes import OWN_PROTOCOL, Case
from tests.support.sandboxing import ready_sandbox

SLOW = ("opencode", "openclaw", "kimi-code", "qwen-code", "gemini-cli")  # To start.
TEXT_ONLY = "deepseek-v4-pro"
AWKWARD = "ann@example.org @question.json !{date} $(date) $HOME `id` \\n \"x\" 'y'\t  café 渡轮\n\n\n/help\n"
LONG_TEXT = f"--help {AWKWARD * 1500}The end."  # More than one argument can hold.
RETIRED = "This deployment is retired."
LOCAL_TOOLS = {"bash", "exec", "exec_command", "write_stdin", "wait", "read", "view_image", "grep", "glob"}
LOCAL_TOOLS |= {"edit", "write", "apply_patch", "readmediafile"}
LOCAL_TOOLS |= {"run_shell_command", "read_file", "write_file", "grep_search", "zoom_image"}
LOCAL_TOOLS |= {"replace", "list_directory", "update_topic", "list_background_processes", "read_background_output"}

OTHER_ROUTES = [Case.usual(agent, route) for agent in OWN_PROTOCOL for route in ("protocol", "login")]
EACH_AGENT = [*map(Case.usual, BUILT_IN), *OTHER_ROUTES]
EACH_PAIR = [*(Case(*pair) for pair in NATIVE + TRANSLATED), *OTHER_ROUTES]
QUICK_AGENTS = [Case.usual(agent) for agent in BUILT_IN if agent not in SLOW]
PROMPTED_BY_DETOUR = [Case("kimi-code", ROUTED), Case("qwen-code", ROUTED)]
USUAL_PAIRS = [
    *(Case(*pair) for pair in NATIVE + TRANSLATED if pair[0] not in SLOW),
    Case("opencode", CLAUDE),
    Case("openclaw", GPT),
    *PROMPTED_BY_DETOUR,
    Case("gemini-cli", GEMINI),
    Case.usual("codex", "protocol"),  # Claude Code there, and both logins, have default tests in other files.
]


def cases(among, usual):
    """Those that are not `usual` are opt-in, to keep the suite short."""
    return [pytest.param(case, id=str(case), marks=() if case in usual else pytest.mark.opt_in) for case in among]


@pytest.fixture(scope="module")
def run(demo_archive, tmp_path_factory):
    """Runs the demo's first question. Gives the case, the report's arms, and the provider with all that it got."""

    def running(case, script=None, expect=0, **flags):
        if case.agent in BUILT_IN:
            require_agent(case.agent)
        folder = tmp_path_factory.mktemp("agents")
        with case.served(script, folder / "home") as provider:
            flags = {"limit": 1, "judge": "none", "sandbox": "docker"} | case.flags(provider) | flags
            run_cli("run", data=demo_archive, out=folder / "run", expect=expect, **flags)
        arms = report(folder / "run")["arms"]
        return SimpleNamespace(case=case, arms=arms, arm=arms[0], provider=provider)

    ready_sandbox("docker")
    return running


@pytest.fixture(scope="module")
def gold(demo_archive):
    """A photo and an email that are evidence for the first question."""
    suite = load_suite(demo_archive, "hard", None)
    task = suite.tasks[0]
    items = {item.modality: item for item in map(suite.corpus(task.corpus).items.get, task.evidence)}
    photo = items["image"]
    email = items["email"]
    return SimpleNamespace(photo=photo, email=email, path=f"/workspace/memory/raw_images/{photo.media.name}")


def tool_output(received):
    return "\n".join(message.text for message in received.conversation.messages if message.role == "tool")


def images(provider):
    return [url for call in provider.calls for url in call.images]


def reader(command, image=None):
    """A script that runs the command and opens the image at once, then answers with the first price printed."""

    def script(received):
        if any(message.role == "tool" for message in received.conversation.messages):
            price = re.search(r"\d+\.\d\d\b", tool_output(received).partition("RECORD")[2])
            return says(f"It was {price[0]}\u2028€." if price else tool_output(received))
        tools = received.conversation.tools
        calls = [shell_call(tools, f"echo RECORD; {command}"), *([image_call(tools, image)] if image else [])]
        return Message("assistant", "Let me look.", calls=tuple(calls))

    return script


def print_email(gold):
    return f"""jq -r '.[] | select(.id == "{gold.email.id}") | .detail' memory/emails.json"""


def assert_answered(arm, gold):
    (trial,) = arm["trials"]
    assert trial["status"] == "answered", trial["reason"]
    price = re.fullmatch(r"It was (.+)\u2028€\.", trial["answer"])
    assert price, trial["answer"]
    assert price[1] in gold.email.fields
    assert gold.email.id in trial["evidence_seen"]


def effort_for(case):
    return "medium" if case.model == GEMINI else "xhigh"  # Neither is any agent's default.


@pytest.fixture(scope="module")
def look(run, gold, tmp_path_factory):
    """Gives a case's run in which its agent prints an email and opens a photo. Each such run is made once."""
    prompt = tmp_path_factory.mktemp("prompt") / "prompt.txt"
    prompt.write_text(f"{LONG_TEXT} {{question}}", "utf-8")

    @cache
    def looking(case, has_long_prompt):
        flags = {"prompt": prompt, "context_window": 1_000_000} if has_long_prompt else {}
        return run(case, reader(print_email(gold), gold.path), memory="raw", effort=effort_for(case), **flags)

    return looking


@pytest.mark.parametrize("case", cases(EACH_PAIR, USUAL_PAIRS))
def test_tools_images_effort_and_tokens_reach_the_wire(look, gold, case):
    done = look(case, has_long_prompt=case in PROMPTED_BY_DETOUR)  # The next test reads those runs too.
    arm = done.arm
    provider = done.provider
    assert_answered(arm, gold)
    assert len(images(provider)) == 1
    assert gold.photo.id in arm["trials"][0]["evidence_seen"]
    assert arm["tokens"] == provider.billed
    assert arm["translated"] == ((case.agent, case.model) in TRANSLATED)
    assert len(provider.calls) == 2
    known = describe_model(case.model).speaking(case.protocol)
    for call in provider.calls:
        assert call.model == known.wire_name
        assert call.conversation.effort == effort_for(case)
        assert call.wire == known.protocols[0] or arm["translated"]
        assert {tool.name.lower() for tool in call.conversation.tools} <= LOCAL_TOOLS
        assert "spawn_agent" not in json.dumps(call.body)  # Code mode lists its tools in a description.


@pytest.mark.parametrize("case", cases([*PROMPTED_BY_DETOUR, *EACH_AGENT], PROMPTED_BY_DETOUR))
def test_a_long_and_awkward_prompt_arrives_as_it_is(look, case):
    messages = look(case, has_long_prompt=True).provider.calls[0].conversation.messages
    assert [message.role for message in messages if LONG_TEXT in message.text] == ["user"]


@pytest.fixture(scope="module")
def reference(demo_archive, tmp_path_factory):
    """What the offline model answers and sees through the built-in tool loop, by view and question."""
    ready_sandbox("docker")
    out = tmp_path_factory.mktemp("reference") / "run"
    flags = {"memory": "sgm,raw", "limit": 2, "judge": "none"}
    run_cli("run", data=demo_archive, out=out, agent="shell", model="offline/keyword", **flags)
    found = answers(report(out)["arms"])
    # A failed tool call gives "Unknown", so each view needs another answer for the comparison to mean anything.
    assert {view for (view, _), (answer, _) in found.items() if answer != "Unknown"} == {"sgm", "raw"}
    return found


def answers(arms):
    return {
        (arm["memory"], trial["question"]): (trial["answer"], trial["evidence_seen"])
        for arm in arms
        for trial in arm["trials"]
    }


@pytest.mark.parametrize("case", cases(EACH_AGENT, QUICK_AGENTS))
def test_demo_questions_get_the_answers_of_the_built_in_loop(run, reference, case):
    limit = 1 if case.agent == "openclaw" else 2  # It is slow to start.
    done = run(case, memory="sgm,raw", limit=limit, jobs=2)
    assert len(answers(done.arms)) == 2 * limit
    assert answers(done.arms).items() <= reference.items()
    assert sum(arm["tokens"]["total"] for arm in done.arms) == done.provider.billed["total"]


@pytest.fixture(scope="module", params=cases(EACH_AGENT, QUICK_AGENTS))
def searched(request, run, gold, tmp_path_factory):
    """A run on the indexed view with a text-only model, whose agent calls `sgm` and tries to open a photo."""
    case = request.param
    provider = case.model.partition("/")[0] if case.route == "login" else "deepseek"  # A login takes no other.
    case = replace(case, model=f"{provider}/{TEXT_ONLY}")
    files = tmp_path_factory.mktemp("files")
    shutil.copy(gold.photo.media, files)
    photo = f"/workspace/{gold.photo.media.name}"
    script = reader(f"test -s {photo} && sgm show {gold.email.id} | grep ^detail", photo)
    return run(case, script, memory="sgm-fs", files=files)


def test_the_indexed_views_command_is_on_the_path(searched, gold):
    assert_answered(searched.arm, gold)


def test_a_text_only_model_is_sent_no_image(searched):
    assert not describe_model(searched.case.model).vision
    assert len(searched.provider.calls) == 2
    assert images(searched.provider) == []


@pytest.fixture(scope="module", params=cases(EACH_AGENT, QUICK_AGENTS))
def failed(request, run, demo_archive):
    """A run of two trials: the provider refuses the first, and the second never stops working."""
    case = request.param
    refused_question = load_suite(demo_archive, "hard", None).tasks[0].question.text

    def script(received):
        messages = received.conversation.messages
        if any(refused_question in message.text for message in messages):
            return Error(400, RETIRED)
        return Message("assistant", calls=(shell_call(received.conversation.tools, f"sleep 2; echo {len(messages)}"),))

    seconds = {"openclaw": 16, "opencode": 12, "kimi-code": 8, "qwen-code": 8, "gemini-cli": 8}.get(case.agent, 3)
    while True:  # On a busy machine, time can run out before a tool has run.
        done = run(case, script, limit=2, jobs=2, timeout=seconds, expect=1)
        if any(map(tool_output, done.provider.calls)):
            return done.arm
        seconds *= 2
        assert seconds < 200


def test_a_provider_error_is_not_scored(failed):
    trial = failed["trials"][0]
    assert trial["status"] == "infra_error"
    assert trial["score"] is None
    assert failed["qs"] is None
    assert RETIRED in trial["reason"]


def test_a_trial_that_never_ends_is_a_timeout(failed):
    trial = failed["trials"][1]
    assert trial["status"] == "timeout"
    assert trial["score"] == 0


def test_the_documented_toml_agent_runs(run, gold, tmp_path):
    path = tmp_path / "pi-shell.toml"
    path.write_text(documented("toml"))
    require_agent(str(path))
    done = run(Case(str(path), VLLM), reader(print_email(gold)))
    assert_answered(done.arm, gold)
    assert [tool.name for tool in done.provider.calls[0].conversation.tools] == ["bash"]


@pytest.mark.opt_in
def test_another_version_of_codex_is_installed_and_run(run, gold):
    script = reader(print_email(gold), gold.path)
    done = run(Case("codex@0.130.0", "openai/unlisted"), script, memory="raw", effort="xhigh")
    first = done.provider.calls[0]
    assert_answered(done.arm, gold)
    assert done.arm["version"] == "0.130.0"
    assert "request_user_input" in str(first.body["tools"])  # The pinned version has no such tool.
    assert first.conversation.effort == "xhigh"
    assert len(images(done.provider)) == 1
