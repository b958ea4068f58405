"""Arms and documented examples for the agents' tests."""

import json
import os
import re
import uuid
from types import SimpleNamespace

import pytest

from harness import plugins
from harness.gateway.models import ModelInfo
from harness.suites.views import SGM
from harness.systems.agents import CliAgent, is_installed
from harness.systems.base import Options, Setup
from harness.wire.messages import ToolCall
from tests.support.needs import ROOT, require
from tests.support.sandboxing import ready_sandbox

BUILT_IN = tuple(plugins.BUILT_IN["agents"])
ISOLATED = SimpleNamespace(isolated=True)
CLAUDE = "anthropic/claude-opus-4-7"
GPT = "openai/gpt-5.5"
VLLM = "hosted_vllm/x"
ROUTED = "openrouter/a/b:free"
CODE_MODE = "openai/gpt-5.6-sol"
GEMINI = "gemini/gemini-3.8-flash"
POLYGLOTS = ("opencode", "pi", "openclaw", "kimi-code", "qwen-code")  # They speak Chat, Responses and Messages.
HOME_MODEL = {"codex": GPT, "claude-code": CLAUDE, "gemini-cli": GEMINI, **dict.fromkeys(POLYGLOTS, VLLM)}
NATIVE = [
    ("codex", GPT),
    ("codex", CODE_MODE),
    ("claude-code", CLAUDE),
    ("gemini-cli", GEMINI),
    *((agent, model) for agent in POLYGLOTS for model in (CLAUDE, GPT, ROUTED)),
]
TRANSLATED = [("codex", VLLM), ("codex", CLAUDE), ("claude-code", VLLM), ("claude-code", GPT)]
TRANSLATED += [("gemini-cli", model) for model in (CLAUDE, GPT, ROUTED)]


def pairs(among, usual):
    """Run a test on each agent and model. Those that are not `usual` are opt-in, to keep the suite short."""
    marked = [pytest.param(*pair, marks=() if pair in usual else pytest.mark.opt_in) for pair in among]
    return pytest.mark.parametrize(("agent", "model"), marked)


def agents_but(slow):
    """Run a test on each built-in agent. The `slow` ones are opt-in."""
    marked = [pytest.param(name, marks=[pytest.mark.opt_in] if name in slow else []) for name in BUILT_IN]
    return pytest.mark.parametrize("agent", marked)


def require_agent(agent):
    if os.environ.get("ATM_TEST_QUICK"):
        pytest.skip("it drives a real agent: make test-all runs it")
    installed = is_installed(agent, ready_sandbox("docker").architecture())
    require(installed, f"{agent} is not installed: atm-harness doctor --install {agent}")


def image_call(tools, path):
    """A call that opens the image, in whichever tool is on offer."""
    call_id = f"call_{uuid.uuid4().hex[:24]}"
    offered = {tool.name.lower(): tool for tool in tools}
    for kind in ("readmediafile", "read", "read_file", "view_image"):
        tool = offered.get(kind)
        if tool:
            argument = next(name for name in tool.parameters["properties"] if "path" in name.lower())
            return ToolCall(call_id, tool.name, json.dumps({argument: path}))
    return ToolCall(call_id, "exec", f"image(await tools.view_image({json.dumps({'path': path})}))")


def model_info(protocols=("chat",), vision=True):
    return ModelInfo("vendor/x", "x", protocols, 123_456, 7_654, vision, reasoning=True)


def make_setup(name, version=None, *, model=None, effort=None, sandbox=ISOLATED):
    return Setup(name, version, model or model_info(), effort, "sgm", "Be brief.", sandbox, view=SGM)


def make_agent(*args, **kwargs):
    return CliAgent(make_setup(*args, **kwargs), Options())


def documented(language):
    """The first example in that language in docs/agents.md."""
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs/agents.md").read_text(), re.DOTALL)[1]
