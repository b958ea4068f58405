import time
from email.utils import formatdate

import aiohttp
import anyio
import pytest

from harness.gateway.faults import Failure, retry_after
from tests.support.gateway import events, in_turn, open_rig
from tests.support.provider import HANG_UP, KEY, Error, Raw

pytestmark = pytest.mark.anyio
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error"}}
STARTED = {"type": "message_start", "message": {"usage": {"input_tokens": 900, "output_tokens": 1}}}


async def test_failures_before_the_first_byte_are_retried_and_each_has_a_row(tmp_path):
    script = in_turn(Error(429), Error(529), HANG_UP, Raw([], cut=True), Raw(events(OVERLOADED)))
    async with open_rig(tmp_path, "messages", script) as rig:
        status, body = await rig.post(stream=True)
    assert (status, b"overloaded" in body, rig.account.fault) == (200, False, None)
    assert [call.state for call in rig.calls] == ["refused"] * 2 + ["unsettled"] * 3 + ["settled"]
    assert [call.retried for call in rig.calls] == [True] * 5 + [False]
    assert len(rig.account.transcript.steps) == 2


async def test_retry_after_is_obeyed_and_given_back_to_the_trial(tmp_path):
    async with open_rig(tmp_path, "chat", in_turn(Error(429, headers={"Retry-After": "0.4"}))) as rig:
        rig.account.scope = anyio.CancelScope(deadline=100)
        await rig.post()
    refused, settled = rig.calls
    assert settled.time - refused.time >= 0.4
    assert rig.account.scope.deadline >= 100.4


def test_retry_after_may_be_a_date_or_rubbish():
    assert 50 < retry_after({"Retry-After": formatdate(time.time() + 60, usegmt=True)}) <= 60
    assert retry_after({"Retry-After": "soon"}) == retry_after({}) == 0


async def test_a_lasting_outage_is_an_infrastructure_error(tmp_path):
    async with open_rig(tmp_path, "chat", lambda received: Error(503)) as rig:
        status, _ = await rig.post()
    assert (status, rig.account.fault.kind, len(rig.calls), rig.gateway.stop_reason) == (402, "infra_error", 7, None)


@pytest.mark.parametrize("reply", [Raw(events(STARTED), cut=True), Raw(events(STARTED, OVERLOADED), pause=0.2)])
async def test_a_stream_that_breaks_is_not_sent_again_and_keeps_its_known_usage(tmp_path, reply):
    async with open_rig(tmp_path, "messages", in_turn(reply)) as rig:
        with pytest.raises(aiohttp.ClientPayloadError):
            await rig.post(stream=True)
    (call,) = rig.calls
    assert (rig.account.fault.kind, call.state, call.usage.input) == ("infra_error", "unsettled", 900)


@pytest.mark.parametrize(
    ("error", "tries"), [(Error(401, f"Incorrect key {KEY}"), 3), (Error(429, "insufficient_quota"), 1)]
)
async def test_a_bad_key_or_spent_quota_stops_everything(tmp_path, error, tries):
    async with open_rig(tmp_path, "chat", lambda received: error) as rig:
        replies = [await rig.post(), await rig.post()]
    assert ([status for status, _ in replies], len(rig.provider.calls)) == ([402, 402], tries)
    assert f"HTTP {error.status}" in rig.gateway.stop_reason
    assert KEY not in f"{rig.gateway.stop_reason}{replies}"


async def test_an_agent_may_recover_from_a_full_context(tmp_path):
    async with open_rig(tmp_path, "chat", in_turn(Error(400, "context_length_exceeded"))) as rig:
        status, body = await rig.post()
        assert (status, b"context_length" in body, rig.account.fault.kind) == (400, True, "over_limit")
        await rig.post()
    assert rig.account.fault is None


@pytest.mark.parametrize(
    ("status", "text", "kind"),
    [
        (400, "prompt is too long: 250000 tokens > 200000 maximum", "size"),
        (400, "This model's maximum context length is 8192 tokens", "size"),
        (400, "Too many images in request: 600", "size"),
        (400, "image exceeds 5 MB maximum", "size"),
        (413, "", "size"),
        (400, "Your credit balance is too low", "quota"),
        (429, "You exceeded your current quota, please check your plan", "quota"),
        (429, "You exceeded your current quota. GenerateRequestsPerMinutePerProject", "transient"),
        (429, "This request would exceed your rate limit of 30,000 input tokens per minute", "transient"),
        (429, "Request too large for gpt-5.5 on tokens per min (TPM): Limit 30000, Requested 90000", "size"),
        (200, '{"type": "tokens", "code": "rate_limit_exceeded"}', "transient"),
        (400, "Unsupported parameter: temperature", "request"),
    ],
)
def test_failures_are_told_apart(status, text, kind):
    assert Failure(status, text).kind == kind
