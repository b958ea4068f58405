"""Reading each provider's spent plan, and what one request does about it."""

import json
import time

import pytest

from harness.gateway.faults import Failure
from tests.support.gateway import open_rig
from tests.support.provider import plans

RESET = 1_790_000_000
ON_EXTRA_USAGE = plans.claude(RESET).headers | {"anthropic-ratelimit-unified-overage-status": "allowed"}


def failure_of(error):
    headers = {name: str(value) for name, value in error.headers.items()}
    return Failure(error.status, json.dumps(error.body), headers=headers)


def error(message, **fields):
    return json.dumps({"error": {"message": message, **fields}})


@pytest.mark.parametrize("form", plans.TIMED)
def test_the_reset_is_read_in_each_providers_form(form):
    failure = failure_of(form(RESET))
    assert failure.kind == "plan"
    assert failure.resets_at == RESET


@pytest.mark.parametrize(
    ("status", "text"),
    [
        (403, json.dumps(plans.kimi().body)),
        (429, error("You've reached your usage limit for this billing cycle.")),
        (429, json.dumps(plans.claude(RESET).body)),
        (200, '{"base_resp": {"status_code": 2056, "status_msg": "usage limit exceeded"}}'),
        (429, error("Token Plan usage limit reached: Upgrade your Token Plan or purchase Credits. (2067)")),
        (429, error("已达到 Token Plan 用量上限 (2067)")),
        (403, error("Your Token plan quota has been exhausted.", code="ModelArts.81022")),
        (429, error("hour allocated quota exceeded.", code="throttling")),
        (429, error("Usage limit reached. It resets at 2026-09-21 14:13:20")),  # In whose zone?
        (429, error("Your limit will reset at 2026-19-41 14:13:20", code="1308")),
        (429, error("", type="usage_limit_reached", resets_at="soon")),
    ],
)
def test_a_spent_plan_may_name_no_time(status, text):
    failure = Failure(status, text)
    assert failure.kind == "plan"
    assert failure.resets_at is None


@pytest.mark.parametrize(
    ("status", "text", "headers", "kind"),
    [
        (429, json.dumps(plans.claude(RESET).body), {"anthropic-ratelimit-unified-status": "allowed"}, "busy"),
        (529, error("Overloaded", type="overloaded_error"), ON_EXTRA_USAGE, "busy"),
        (429, error("Requests are too frequent.", code="AccountRateLimitExceeded"), {}, "busy"),
        (429, error("High concurrency usage of this API", code="1302"), {}, "busy"),
        (429, error("Usage limit reached. Try again in 20s."), {}, "busy"),
        (429, error("Too many requests", code="429", type="limitation"), {}, "busy"),
        (429, error("concurrency allocated quota exceeded.", code="throttling"), {}, "busy"),
        (429, error("Your per-minute quota is exhausted."), {}, "busy"),
        (429, error("Your current subscription plan does not yet include access to glm-9", code="1311"), {}, "quota"),
        (429, error("Usage credits are required for long context requests.", type="rate_limit_error"), {}, "quota"),
        (429, error("Upgrade to Plus to use Codex.", type="usage_not_included"), {}, "quota"),
        (400, error("Invalid content: you have reached your usage limit (2056)"), {}, "request"),
    ],
)
def test_other_limits_are_not_a_spent_plan(status, text, headers, kind):
    assert Failure(status, text, headers=headers).kind == kind


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("reply", "tries", "said"),
    [
        (plans.kimi, 1, "does not say until when"),
        (lambda: plans.glm_weekly(int(time.time()) + 7 * 3600), 1, "too long to wait"),
        (lambda: plans.chatgpt(int(time.time()) - 60), 3, "waiting has not helped"),
    ],
)
async def test_a_plan_that_is_not_worth_waiting_for_is_called_no_more(tmp_path, reply, tries, said):
    async with open_rig(tmp_path, "chat", lambda received: reply()) as rig:
        statuses = [(await rig.post())[0] for _ in range(2)]
    assert statuses == [402, 402]
    assert len(rig.provider.calls) == tries
    assert rig.account.fault.kind == "stopped"
    assert said in rig.account.fault.reason
