"""Whole runs on a real model behind a real llama-server, with no --context-window."""

import json

import pytest

from harness.store.folder import RunFolder
from tests.support.cli import report, run_cli
from tests.support.llama import TOOLS_TEMPLATE, counters, llama_server, model_file

pytestmark = pytest.mark.opt_in

MODEL = "hosted_vllm/smollm2"
WINDOW = 8192
LARGE_WINDOW = ("--ctx-size", 32_768, "--parallel", 1, "--override-kv", "llama.context_length=int:32768")
# It shows the tools but no way to call one, so the server keeps to the grammar that it was started with.
PLAIN_TEMPLATE = """\
{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}
{% for message in messages %}{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}{% endfor %}
{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""
# A model of 135M parameters cannot follow an agent's long instructions. This shows it an example in their place.
EXAMPLE_TEMPLATE = """\
{%- for tool in tools or [] if tool and tool.function.name in ['Bash', 'exec_command'] %}
{%- for topic, price in [['lamp', 35], ['sofa', 906]] %}
{{- '<|im_start|>user\\nHow many pounds did I pay for the ' + topic + '?<|im_end|>\\n<|im_start|>assistant\\n' }}
{{- '<tool_call>\\n{"name": "' + tool.function.name + '", "arguments": {"' + tool.function.parameters.required[0] }}
{{- '": "grep -o You.paid.*[.] memory/emails.json"}}\\n</tool_call><|im_end|>\\n' }}
{{- '<|im_start|>user\\nResult: You paid ' ~ price ~ ' pounds for the ' + topic + '.<|im_end|>\\n' }}
{{- '<|im_start|>assistant\\n' ~ price ~ '<|im_end|>\\n' }}
{%- endfor %}
{%- endfor %}
{%- for message in messages %}
{%- if message.role == 'user' and 'piano' in message.content %}
{{- '<|im_start|>user\\nHow many pounds did I pay for the piano?<|im_end|>\\n' }}
{%- elif message.role == 'user' and message.content | length < 100 %}
{{- '<|im_start|>user\\n' + message.content + '<|im_end|>\\n' }}
{%- elif message.role == 'assistant' %}
{{- '<|im_start|>assistant\\n' + (message.content or '') }}
{%- for call in message.tool_calls or [] %}
{{- '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' }}{{- call.function.arguments | tojson }}
{{- '}\\n</tool_call>' }}
{%- endfor %}
{{- '<|im_end|>\\n' }}
{%- elif message.role == 'tool' %}
{{- '<|im_start|>user\\nResult: ' + message.content.split('Output:')[-1] | trim + '<|im_end|>\\n' }}
{%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{- '<|im_start|>assistant\\n' }}{%- endif %}
"""
RECEIPT = "You paid 4172 pounds for the piano."
# The model is too small to plan a search, so the question says how.
QUESTION = "Call the bash function with the command `cat memory/emails.json`. How many pounds did I pay for the piano?"


@pytest.fixture(scope="module")
def server_with_tools(tmp_path_factory):
    model = model_file(tmp_path_factory, "1.7B")
    template = model.with_suffix(".jinja")
    template.write_text(TOOLS_TEMPLATE)
    with llama_server(model, "--ctx-size", WINDOW, "--parallel", 1, "--chat-template-file", template) as url:
        yield url


@pytest.fixture(scope="module")
def server_without_tools(tmp_path_factory):
    with llama_server(model_file(tmp_path_factory, "1.7B"), "--ctx-size", WINDOW, "--parallel", 1) as url:
        yield url


def write_archive(folder):
    mail = {
        "id": "email202401010001",
        "timestamp": "2024-01-01 10:00:00",
        "short_summary": "Receipt",
        "detail": RECEIPT,
    }
    question = {"id": "q", "question": QUESTION, "answer": "4172", "qtype": "number", "evidence_ids": [mail["id"]]}
    for name, rows in {"raw_memory/email/emails.json": [mail], "atm-bench/atm-bench-hard.json": [question]}.items():
        path = folder / name
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(rows))


def run_on(url, agent, tmp_path, expect=0, protocol=None):
    """Ask the one question, and check the ledger against the server's own counters."""
    write_archive(tmp_path / "data")
    folder = RunFolder(tmp_path / "run")
    input_before, output_before = counters(url)
    flags = {"data": tmp_path / "data", "out": folder.path, "agent": agent, "model": MODEL, "base_url": f"{url}/v1"}
    flags["protocol"] = protocol
    run_cli("run", **flags, judge="none", sandbox="bubblewrap", timeout=3000, idle_timeout=3000, expect=expect)
    input_after, output_after = counters(url)
    calls = list(folder.calls())
    assert not any(call.estimated for call in calls)
    assert sum(call.usage.input for call in calls) == input_after - input_before
    assert sum(call.usage.output for call in calls) == output_after - output_before
    return folder


def test_oracle_is_metered_as_the_server_counts(server_with_tools, tmp_path):
    folder = run_on(server_with_tools, "oracle", tmp_path)
    (arm,) = report(folder.path)["arms"]
    assert arm["statuses"] == {"answered": 1}
    assert arm["trials"][0]["evidence_seen"] == ["email202401010001"]
    assert arm["qs"] is not None


@pytest.mark.parametrize("agent", ["shell", "pi"])
def test_the_result_of_a_real_tool_call_reaches_the_model(server_with_tools, tmp_path, agent):
    folder = run_on(server_with_tools, agent, tmp_path)
    (record,) = folder.manifest().arms
    assert record.abilities["model"].context_window == WINDOW
    (trial,) = folder.standing_trials()
    assert trial.tool_results >= 1
    assert trial.seen == ("email202401010001",)
    assert "4172" in trial.answer  # Only the tool's result holds it.
    assert report(folder.path)["arms"][0]["qs"] is not None


def test_a_template_without_tools_leaves_the_arm_unscored(server_without_tools, tmp_path):
    folder = run_on(server_without_tools, "shell", tmp_path, expect=1)
    (trial,) = folder.standing_trials()
    assert trial.tool_results == 0
    assert report(folder.path)["arms"][0]["qs"] is None


@pytest.fixture(scope="module")
def small_server(tmp_path_factory):
    """One layer of the smallest model, with a window that holds an agent's prompt, and held to a short reply."""
    model = model_file(tmp_path_factory, "135M", layers=1)
    template = model.with_suffix(".jinja")
    template.write_text(PLAIN_TEMPLATE)
    with llama_server(model, *LARGE_WINDOW, "--chat-template-file", template, "--grammar", 'root ::= "done"') as url:
        yield url


@pytest.mark.parametrize(("agent", "protocol"), [("claude-code", "messages"), ("codex", "responses")])
def test_an_agent_speaks_its_own_protocol_to_the_server(small_server, tmp_path, agent, protocol):
    """The server takes the agent's own request, and the agent its reply. With no tool called, there is no score."""
    folder = run_on(small_server, agent, tmp_path, expect=1, protocol=protocol)
    assert {call.wire for call in folder.calls()} == {protocol}
    assert not any(call.translated for call in folder.calls())
    assert [trial.answer for trial in folder.standing_trials()] == ["done"]
    assert folder.manifest().arms[0].abilities["model"].context_window == 32_768


@pytest.fixture(scope="module")
def server_with_example(tmp_path_factory):
    model = model_file(tmp_path_factory, "135M")
    template = model.with_suffix(".jinja")
    template.write_text(EXAMPLE_TEMPLATE)
    with llama_server(model, *LARGE_WINDOW, "--chat-template-file", template) as url:
        yield url


@pytest.mark.parametrize(("agent", "protocol"), [("claude-code", "messages"), ("codex", "responses")])
def test_an_agent_gets_through_a_tool_call_in_its_own_protocol(server_with_example, tmp_path, agent, protocol):
    folder = run_on(server_with_example, agent, tmp_path, protocol=protocol)
    (trial,) = folder.standing_trials()
    first, second = (call for call in folder.calls() if call.purpose == "answer")
    assert {call.wire for call in folder.calls()} == {protocol}
    assert not any(call.translated for call in folder.calls())
    assert trial.tool_results == 1
    assert "4172" in trial.answer  # Only the tool's result holds it.
    assert second.usage.cache_read >= first.usage.prompt
    assert report(folder.path)["arms"][0]["qs"] == 1
