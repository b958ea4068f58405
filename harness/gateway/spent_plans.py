"""How each provider says that a subscription or a coding plan is used up, and when it starts again."""

import re
import time
from collections.abc import Mapping
from datetime import datetime

from harness.wire.messages import Json

# ChatGPT's, Volcano's, and Z.ai's for its five-hour, weekly and monthly windows.
SPENT_CODE = re.compile(r"usage_limit_reached|AccountQuotaExceeded|\b13(08|10|1[6-9]|2[01])\b")
MINIMAX_CODE = "(2056)"
SPENT_WORDS = re.compile(
    r"reached your .{0,30}usage limit|usage limit (has been |was |is )?(reached|exceeded)|limit exhausted"
    r"|exceeded the .{0,20}usage quota|exceed your account's rate limit|使用上限|用量上限"
    r"|quota (has been |is )?exhausted|(hour|week|month) allocated quota exceeded",
    re.I,
)
CLAUDE_STATUS = "anthropic-ratelimit-unified-status"
CLAUDE_EXTRA = "anthropic-ratelimit-unified-overage-status"
CLAUDE_RESET = "anthropic-ratelimit-unified-reset"
STAMP = r"(?P<time>\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<zone>Z|UTC|[+-]\d\d:?\d\d)?"
RESET = re.compile(rf"(?:resets? (?:at|on) |将在 ?){STAMP}", re.I)
ZAI_WORDS = re.compile("limit will reset at|限额将在", re.I)
BEIJING = "+08:00"


def has_spent_code(codes: str, message: str, headers: Mapping[str, str]) -> bool:
    return bool(SPENT_CODE.search(codes)) or message.endswith(MINIMAX_CODE) or _claude_rejects(headers)


def _claude_rejects(headers: Mapping[str, str]) -> bool:
    """A subscriber who pays for extra usage goes on with a spent plan, so an error of theirs has another cause."""
    return headers.get(CLAUDE_STATUS) == "rejected" and not headers.get(CLAUDE_EXTRA, "").startswith("allowed")


def has_spent_words(words: str, headers: Mapping[str, str]) -> bool:
    """Claude words a brief limit as it does a spent plan, so its header decides if it sends one."""
    return CLAUDE_STATUS not in headers and bool(SPENT_WORDS.search(words))


def reset_time(error: Json, headers: Mapping[str, str]) -> float | None:
    """Read when the plan starts again, in Unix seconds."""
    stated = _seconds(headers.get(CLAUDE_RESET)) or _seconds(error.get("resets_at"))
    if stated:
        return stated
    left = _seconds(error.get("resets_in_seconds"))
    if left is not None:
        return time.time() + left
    return _time_in_words(error)


def _seconds(value: object) -> float | None:
    return float(str(value)) if re.fullmatch(r"\d{1,10}(\.\d+)?", str(value)) else None


def _time_in_words(error: Json) -> float | None:
    """Z.ai names no zone, and means Beijing's. Anyone else's time without a zone is no time."""
    message = str(error.get("message"))
    stamp = RESET.search(message)
    if not stamp:
        return None
    is_zai = ZAI_WORDS.search(message) or str(error.get("code")).startswith("13")
    if not (stamp["zone"] or is_zai):
        return None
    zone = (stamp["zone"] or BEIJING).upper().replace("UTC", "Z")
    try:
        return datetime.fromisoformat(stamp["time"] + zone).timestamp()
    except ValueError:
        return None
