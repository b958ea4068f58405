"""What each provider sends when a plan is spent, as its users report it. Each takes the reset in Unix seconds."""

import time
from datetime import UTC, datetime, timedelta, timezone

from tests.support.provider.replies import Error

BEIJING = timezone(timedelta(hours=8))


def in_beijing(reset):
    return f"{datetime.fromtimestamp(reset, BEIJING):%Y-%m-%d %H:%M:%S}"


def chatgpt(reset):
    said = {"type": "usage_limit_reached", "message": "The usage limit has been reached", "plan_type": "plus"}
    return Error(429, body={"error": said | {"resets_at": reset, "resets_in_seconds": round(reset - time.time())}})


def claude(reset):
    message = "This request would exceed your account's rate limit. Please try again later."
    headers = {"anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-reset": reset}
    return Error(
        429, headers=headers, body={"type": "error", "error": {"type": "rate_limit_error", "message": message}}
    )


def volcano(reset):
    message = f"You have exceeded the 5-hour usage quota. It will reset at {in_beijing(reset)} +0800 CST."
    return Error(429, body={"error": {"code": "AccountQuotaExceeded", "message": message, "type": "TooManyRequests"}})


def glm(reset):
    message = f"Usage limit reached for 5 hour. Your limit will reset at {in_beijing(reset)}"
    return Error(429, body={"error": {"code": "1308", "message": message}})


def glm_in_messages(reset):
    message = f"[1308][Usage limit reached for 5 hour. Your limit will reset at {in_beijing(reset)}][2026092518180740]"
    return Error(429, body={"type": "error", "error": {"type": "rate_limit_error", "code": "1308", "message": message}})


def glm_weekly(reset):
    message = f"Weekly/Monthly Limit Exhausted. Your limit will reset at {in_beijing(reset)}"
    return Error(429, body={"error": {"code": "1310", "message": message}})


def glm_in_china(reset):
    message = f"已达到 5 小时的使用上限。您的限额将在 {in_beijing(reset)} 重置。"
    return Error(429, body={"error": {"code": "1308", "message": message}})


def minimax(reset):
    stamp = f"{datetime.fromtimestamp(reset, UTC):%Y-%m-%dT%H:%M:%SZ}"
    message = f"usage limit exceeded, 5-hour usage limit reached (1500/1500 used), resets at {stamp} (2056)"
    return Error(429, body={"type": "error", "error": {"type": "rate_limit_error", "message": message}})


def kimi():
    """It names no time."""
    message = (
        "You've reached your weekly (7-day) usage limit. Your quota will reset when the current 7-day window ends."
    )
    return Error(403, body={"error": {"message": message, "type": "access_terminated_error"}})


TIMED = (chatgpt, claude, volcano, glm, glm_in_messages, glm_weekly, glm_in_china, minimax)


class Plan:
    """A script that serves so many calls, and then refuses every call until its reset."""

    def __init__(self, form, script, calls, seconds):
        self.form = form
        self.script = script
        self.calls_left = calls
        self.seconds = seconds
        self.reset = None
        self.refused = 0

    def __call__(self, received):
        self.calls_left -= 1
        if self.calls_left < 0 and self.reset is None:
            self.reset = int(time.time() + self.seconds)
        if self.reset and time.time() < self.reset:
            self.refused += 1
            return self.form(self.reset)
        return self.script(received)
