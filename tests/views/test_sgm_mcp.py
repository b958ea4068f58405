import json
import re
import subprocess
import sys

import jsonschema
import pytest

from harness.suites import load_suite
from harness.wire.messages import Message, ToolCall
from sgm_fs import Archive, clean_record, write_indexed_view
from tests.support.agents import require_agent
from tests.support.archives import files_under, run_sgm, write_archive
from tests.support.cli import report, run_cli
from tests.support.provider import Provider, says

META = "io.modelcontextprotocol/"
PER_REQUEST = {"_meta": {f"{META}protocolVersion": "2026-07-28", f"{META}clientCapabilities": {}}}
HOST = [sys.executable, "-c", "import sys, sgm_fs.host; sys.exit(sgm_fs.host.main())"]
RECEIPT = "20190430_181500"


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mcp") / "view"
    write_indexed_view(map(clean_record, Archive(write_archive(folder.parent)).rows()), folder)
    return folder


def request(method, number=1, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def call(name, **arguments):
    return request("tools/call", name=name, arguments=arguments)


def exchange(view, *messages, command=None):
    lines = b"".join((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n" for line in messages)
    command = command or [sys.executable, "-S", view / "bin/sgm", "mcp"]
    done = subprocess.run(command, input=lines, capture_output=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize(("asked", "agreed"), [("2024-11-05",) * 2, ("2025-06-18",) * 2, ("1999", "2025-11-25")])
def test_a_client_with_a_handshake(view, asked, agreed):
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    hello, pong = exchange(view, request("initialize", 0, protocolVersion=asked), notification, request("ping", "a"))
    assert hello["id"] == 0
    assert hello["result"]["protocolVersion"] == agreed
    assert hello["result"]["capabilities"] == {"tools": {}}
    assert pong == {"jsonrpc": "2.0", "id": "a", "result": {}}


def test_a_client_without_a_handshake(view):
    future = {"_meta": PER_REQUEST["_meta"] | {f"{META}protocolVersion": "2099-01-01"}}
    about, listed, called, refused = exchange(
        view,
        request("server/discover", **PER_REQUEST),
        request("tools/list", **PER_REQUEST),
        request("tools/call", name="count", **PER_REQUEST),
        request("tools/list", **future),
    )
    assert about["result"]["supportedVersions"] == ["2026-07-28"]
    assert {reply["result"]["resultType"] for reply in (about, listed, called)} == {"complete"}
    assert {"ttlMs", "cacheScope"} <= listed["result"].keys() - called["result"].keys()
    assert refused["error"]["code"] == -32022
    assert refused["error"]["data"]["requested"] == "2099-01-01"


def test_every_tool_prints_what_its_command_does_and_writes_nothing(view):
    calls = {
        "search": ({"words": '"paper receipt" -5', "not": ["boats"]}, ['"paper receipt" -5', "--not", "boats"]),
        "show": ({"ids": [RECEIPT], "fields": ["time"]}, [RECEIPT, "--fields", "time"]),
        "links": ({"id": RECEIPT}, [RECEIPT]),
        "around": ({"id": RECEIPT, "hours": 0.8}, [RECEIPT, "--hours", "0.8"]),
        "events": ({"words": "hotel"}, ["hotel"]),
        "trips": ({}, []),
        "timeline": ({"from": "2019-05", "limit": 0}, ["--from", "2019-05", "-n", "0"]),
        "count": ({"by": "month", "all": True}, ["--by", "month", "--all"]),
    }
    before = files_under(view)
    listed, *replies = exchange(view, request("tools/list"), *(call(name, **calls[name][0]) for name in calls))
    for tool, (name, (arguments, words)), reply in zip(listed["result"]["tools"], calls.items(), replies, strict=True):
        jsonschema.validate(arguments, tool["inputSchema"])
        assert tool["name"] == name
        assert tool["annotations"]["readOnlyHint"] is True
        assert reply["result"]["isError"] is False
        assert reply["result"]["content"][0]["text"] + "\n" == run_sgm(view, name, *words)
    assert files_under(view) == before


def test_a_bad_argument_is_told_to_the_model(view):
    faults = {
        "not a date": call("search", date="2019-02-30"),
        "takes no memory": call("search", memory="elsewhere"),
        "needs ids": call("show"),
        "no item has the id absent": call("show", ids="absent"),
        "true or false": call("search", all="yes"),
        "text or a number": call("search", words=[{}]),
        "not a whole number": call("search", limit=-1),
    }
    for message, reply in zip(faults, exchange(view, *faults.values()), strict=True):
        assert reply["result"]["isError"] is True
        assert message in reply["result"]["content"][0]["text"]


def test_it_outlives_bad_messages(view):
    bad = [b"{", b"\xff", b"[" * 100_000, [], 7, request("nope"), call("delete"), request("tools/call", name=[])]
    *errors, batch = exchange(view, *bad, b"", [request("ping"), {"jsonrpc": "2.0", "method": "notifications/x"}])
    assert [reply["error"]["code"] for reply in errors] == [-32700] * 3 + [-32600] * 2 + [-32601] + [-32602] * 2
    assert batch == [{"jsonrpc": "2.0", "id": 1, "result": {}}]


def test_on_the_host_it_serves_an_archive_and_refuses_an_empty_folder_at_once(tmp_path):
    refused = subprocess.run([*HOST, "mcp", "--memory", tmp_path], input="", capture_output=True, text=True)
    assert refused.returncode == 2
    assert "neither an sgm-fs view nor an archive" in refused.stderr
    (reply,) = exchange(None, call("search", words="烤鸭"), command=[*HOST, "mcp", "--memory", write_archive(tmp_path)])
    assert "我们在北京吃了烤鸭" in reply["result"]["content"][0]["text"]


def use_tool(received, name, arguments):
    """As a model would: from JavaScript in code mode, and otherwise as a function in the namespace of the server."""
    if "exec" in [tool.name for tool in received.conversation.tools]:
        script = f"text(await tools.mcp__sgm__{name}({json.dumps(arguments)}))"
        return Message("assistant", calls=(ToolCall(f"call_{name}", "exec", script),))
    return Message("assistant", calls=(ToolCall(f"call_{name}", name, json.dumps(arguments)),))


def follow_the_reservation(received):
    """Searches for the question, follows the first email's links, and answers with the evening's photos."""
    said = received.conversation.messages
    results = [message.text.replace("\\n", "\n") for message in said if message.role == "tool"]
    if not results:
        question = re.search(r"<question>\n(.*)\n", "\n".join(message.text for message in said))[1]
        return use_tool(received, "search", {"words": question, "modality": ["email"], "limit": 1})
    mail = re.search(r"email\d{12}", results[0])
    if len(results) == 1 and mail:
        return use_tool(received, "links", {"id": mail[0]})
    return says(", ".join(re.findall(r"^(\d{8}_(?:19|20)\d{4}) ", results[-1], re.MULTILINE)) or results[-1])


@pytest.mark.parametrize("model", ["openai/gpt-5.5", "openai/gpt-5.6-sol"])
def test_real_codex_answers_through_it_in_docker_and_its_evidence_is_traced(demo_archive, tmp_path, model):
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"sgm": {"command": "sgm", "args": ["mcp"]}}}))
    require_agent("codex")
    task = next(task for task in load_suite(demo_archive, "hard", None).tasks if "during dinner" in task.question.text)
    row = {"id": "q", "question": task.question.text, "answer": task.gold, "evidence_ids": task.evidence}
    (tmp_path / "questions.json").write_text(json.dumps([row]))
    with Provider(follow_the_reservation) as provider:
        flags = {"agent": "codex", "model": model, "base_url": provider.base_url(model), "memory": "sgm-fs"}
        flags |= {"questions": tmp_path / "questions.json", "judge": "none", "sandbox": "docker"}
        run_cli("run", data=demo_archive, out=tmp_path / "run", mcp=tmp_path / "mcp.json", **flags)
    (trial,) = report(tmp_path / "run")["arms"][0]["trials"]
    assert trial["status"] == "answered"
    assert trial["answer"] == task.gold
    assert trial["score"] == 1
    assert sorted(trial["evidence_seen"]) == sorted(task.evidence)
    assert len(provider.calls) == 3
