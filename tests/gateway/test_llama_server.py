"""Metering against a real server, checked by that server's own counters."""

import re
import shutil
import socket
import subprocess
from urllib.request import urlopen

import pytest

from harness.gateway.accounts import Account
from harness.gateway.ledger import Ledger, read_calls
from harness.gateway.models import describe_model
from harness.gateway.routes import Route
from harness.gateway.server import open_gateway
from tests.support.gateway import REQUESTS, Rig
from tests.support.runs import eventually

pytestmark = [pytest.mark.opt_in, pytest.mark.anyio]


def counters(url):
    try:
        text = urlopen(f"{url}/metrics").read().decode()
    except OSError:
        return None
    return [
        int(re.search(rf"\nllamacpp:{name}_total (\d+)", text)[1]) for name in ("prompt_tokens", "tokens_predicted")
    ]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not shutil.which("llama-server"):
        pytest.skip("needs llama-server on PATH (conda-forge: llama.cpp)")
    from tests.support.gguf_model import write_small_model

    write_small_model(model := tmp_path_factory.mktemp("model") / "m.gguf")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --offline --jinja --metrics -c 2048 -n 12 -np 1 -t 1"
    with subprocess.Popen(["llama-server", "-m", model, *flags.split()], stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: counters(f"http://127.0.0.1:{port}"), 120)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("translated", [False, True])
@pytest.mark.parametrize("wire", REQUESTS)
async def test_the_ledger_equals_the_servers_counters(server, tmp_path, wire, translated, stream):
    route = Route(describe_model("hosted_vllm/m" if translated else REQUESTS[wire][0]), "http", f"{server}/v1")
    ledger, before = Ledger(tmp_path / "ledger.jsonl", {}), counters(server)
    async with open_gateway(ledger, {}) as gateway, gateway.access(Account("answer", [route])) as client:
        status, _ = await Rig(wire, None, gateway, ledger, client).post(stream=stream)
    (call,) = read_calls(ledger.path)
    assert (status, call.state, call.estimated, call.usage.output > 0) == (200, "settled", False, True)
    # The server counts only the prompt tokens that it did not have cached.
    assert [call.usage.input, call.usage.output] == [
        new - old for new, old in zip(counters(server), before, strict=True)
    ]
