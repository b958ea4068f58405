"""What a provider's failure means, and how long it asks us to wait."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Literal

from harness.gateway import spent_plans
from harness.wire.errors import bare_error, stated_error
from harness.wire.messages import Json

FailureKind = Literal["plan", "quota", "key", "certificate", "size", "content", "busy", "transient", "request"]

LONGEST_WAIT = 900.0  # A longer one is a pause, as for a spent plan.
PER_MINUTE_WAIT = 10.0  # For a limit by the minute that names no wait.

# The four-digit codes are Z.ai's, whose messages are in Chinese at its mainland address.
QUOTA_CODE = re.compile(
    r"insufficient_(user_)?(quota|credits|balance|funds)|billing_(hard_limit|not_active|error)"
    r"|exceeded_current_quota|budget_exceeded|arrearage|usage_not_included|\b(1113|1309|1311|1314|1315)\b",
    re.I,
)
NO_MONEY = re.compile(
    r"spend(ing)? cap|(credits?|balance|funds|budget) (is |are |has been |have been )?"
    r"(depleted|exhausted|insufficient|exceeded|used up)|(out of|used all( available)?) credits"
    r"|insufficient (account )?(balance|funds|credits)|余额不足|欠费|额度(不足|已用)"
    r"|(extra usage is|usage credits are) required",
    re.I,
)
BLOCKED_CODE = re.compile(r"(account|access|organization|consumer)_(deactivated|terminated|suspended)|\b1112\b", re.I)
BLOCKED = re.compile(
    r"((your|this|the) )?(api )?(account|resource|organi[sz]ation|project|workspace|subscription|consumer|key|access)"
    r"( \S+){0,3}? (has been|is|was) (\w+ly )?"
    r"(blocked|suspended|deactivated|disabled|banned|terminated|locked|revoked|restricted|denied access)"
    r"|您?的?[账帐][户号].{0,20}(锁定|封禁|冻结|停用)",
    re.I,
)
NAMES_THE_TEXT = re.compile(r"\b(input|prompt|message|output|response|completion|request)s?\b|content_filter", re.I)
QUOTA_OPENING = re.compile(
    r"your credit balance is too low|insufficient[_ ](quota|credits|balance)|you exceeded your current quota"
    r"|you have reached your .{0,30}(spend|usage|spending) limit",
    re.I,
)
QUOTA_WORDS = re.compile(r"insufficient[_ ](quota|credits|balance)|credit balance|(spend|usage|spending) limit", re.I)
SIZE = re.compile(
    r"context[_ ](length|window|size)|(prompt|input|request|payload|message)s? (is )?too[_ ](long|large)"
    r"|request_too_large|too many (images|tokens|total)|too much media|at most \d+ image|string_above_max_length"
    r"|(image|token|input|payload|request)s?\b.{0,60}exceed|exceed.{0,60}(image|token|size)|maximum.{0,40}images"
    r"|prompt exceeds|maximum prompt length|reduce the length of|range of input length|^\S* 1261 |(prompt|输入) ?超长",
    re.I,
)
CONTENT = re.compile(
    r"content[_ ](filter|policy|management policy|exists risk|moderation)|usage polic|policy[_ ]?violation"
    r"|(cyber|bio)_policy|invalid_prompt|was flagged|prohibited_content|data_?inspection_?failed"
    r"|(unsafe|sensitive|inappropriate) content|considered high risk|new_sensitive|不安全或敏感内容",
    re.I,
)
BUSY = re.compile("rate.?limit|overloaded|too many requests|resource_exhausted|slow_down", re.I)
RATE_LIMIT = re.compile(r"rate.?limit|per[ -]?(min|hour|day)|\b[IO]?TP[MHD]\b", re.I)
BAD_KEY = re.compile(
    "API key not valid|API key expired|invalid_api_key|authentication_error|OAuth token .{0,12}(revoked|expired)"
)
QUOTATION = re.compile(r"""(?<!\w)(['"`])[^'"`\s]*\s.*?(\1(?!\w)|$)""", re.DOTALL)
WAIT = re.compile(r"(?:(?:try again|retry) (?:in|after) |retryDelay\W+)((?:[\d.]+ ?[a-z]+ ?)+)", re.I)
ESCAPE = re.compile(r"\\u([1-9a-c][0-9a-f]{3}|ff[0-9a-f]{2})", re.I)  # How JSON may write Chinese.
DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|s|m|h)", re.I)
SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Failure:
    """One request that gave no usable reply."""

    status: int | None  # None when the connection failed or fell silent, 200 for an error inside a reply.
    text: str
    retry_after: float = 0.0
    silent: bool = False
    untrusted: bool = False  # The server's certificate was refused.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)  # Named in lower case.

    @cached_property
    def error(self) -> Json:
        """The provider's error object, which litellm and proxies may have wrapped in their own."""
        error: Json = {"message": self.text}
        while True:
            inner = _embedded_error(str(error.get("message")))
            if inner is None:
                return error
            error = inner

    @cached_property
    def kind(self) -> FailureKind:
        if self.status is None:
            return "certificate" if self.untrusted else "transient"
        codes = self._codes
        message = self._message
        said = self._words
        status = self._status
        # OpenAI says 429 to a request that alone is over the limit per minute, so that no wait helps.
        if status == 413 or message.startswith("Request too large"):
            return "size"
        if self._is_spent_plan(status):
            return "plan"
        if status == 402 or QUOTA_CODE.search(codes) or self._is_spent_quota(status, message):
            return "quota"
        if status == 401 or BAD_KEY.search(said) or self.is_blocked:
            return "key"
        if status in (429, 529) or (BUSY.search(said) and (status == 200 or status >= 500)):
            return "busy"
        if status < 500 and CONTENT.search(said):
            return "content"
        if status in (200, 400, 422) and SIZE.search(said):
            return "size"
        if status == 200:
            return "request" if "invalid_request" in codes else "transient"
        return "transient" if status in (408, 409) or status >= 500 else "request"

    @property
    def is_blocked(self) -> bool:
        """Whether the provider has shut the account out, whatever it is asked."""
        if BLOCKED_CODE.search(self._codes):
            return True
        if self._status not in (403, 423, 429):  # Such an error may quote the request, so only its opening counts.
            return self._status < 500 and bool(BLOCKED.match(self._message))
        cites_a_policy = self._status == 403 and CONTENT.search(self._words)
        return bool(BLOCKED.search(self._words) or (cites_a_policy and not NAMES_THE_TEXT.search(self._words)))

    @property
    def fix(self) -> str:
        """What the user must do about a failure that stops the run."""
        if self.kind == "quota":
            return "Its quota or credit is exhausted, or its plan does not cover this: add more."
        return "The account is blocked: ask the provider to open it." if self.is_blocked else "Check its API key."

    @property
    def is_rate_limit(self) -> bool:
        """Whether a request was refused for its size by the account's rate limit, and not by the model's window."""
        if self.kind != "size":
            return False
        return self.status == 429 or bool(RATE_LIMIT.search(self._words))

    @cached_property
    def wait(self) -> float:
        """Seconds that the provider asks for, in a header or in its message."""
        if self.status in (None, 400, 422):
            return 0.0
        spans = (DURATION.findall(span) for span in WAIT.findall(self.text))
        named = (sum(float(amount) * SECONDS[unit.lower()] for amount, unit in span) for span in spans)
        by_the_minute = re.search(r"per[ -]?min", self.text, re.I)
        return max(self.retry_after, *named, 0) or (PER_MINUTE_WAIT if by_the_minute else 0.0)

    @cached_property
    def resets_at(self) -> float | None:
        """When a spent plan starts again, in Unix seconds, if the provider says."""
        stated = spent_plans.reset_time(self.error, self.headers)
        if stated is None and self.wait:
            return time.time() + self.wait
        return stated

    @property
    def _codes(self) -> str:
        return " ".join(str(self.error.get(name) or "") for name in ("type", "code", "status"))

    @property
    def _message(self) -> str:
        return str(self.error.get("message") or "").strip()

    @cached_property
    def _words(self) -> str:
        """What the provider itself says. Some servers quote the request, and an archive's words must not decide."""
        return f"{self._codes} {QUOTATION.sub('', self._message[:2000])[:300]}"

    @property
    def _status(self) -> int:
        """The HTTP status, or the one that an error under status 200 names."""
        if self.status != 200:
            return self.status or 0
        code = str(self.error.get("code"))
        return int(code) if re.fullmatch(r"[45]\d\d", code) else 200

    def _is_spent_plan(self, status: int) -> bool:
        if status in (400, 401, 422):  # The first and last may quote the request.
            return False
        if spent_plans.has_spent_code(self._codes, self._message, self.headers):
            return True
        if status not in (200, 402, 403, 429) or QUOTA_CODE.search(self._codes) or NO_MONEY.search(self._words):
            return False
        if status == 429 and self.wait and spent_plans.reset_time(self.error, self.headers) is None:
            return self.wait > LONGEST_WAIT
        return spent_plans.has_spent_words(self._words, self.headers)

    def _is_spent_quota(self, status: int, message: str) -> bool:
        if status == 429 and "PerDay" in self.text:
            return True
        if status in (200, 403, 429) and NO_MONEY.search(self._words):
            return True
        # Gemini words a limit by the minute as OpenAI words an empty account, but it names a wait.
        return not self.wait and bool(QUOTA_OPENING.match(message) or (status == 429 and QUOTA_WORDS.search(message)))

    def __str__(self) -> str:
        readable = ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), self.text[:4000])
        text = " ".join(readable.split())[:400]
        return text if self.status in (None, 200) else f"HTTP {self.status}: {text}"


def retry_after(headers: Mapping[str, str]) -> float:
    """Read a wait in seconds from any form of the header."""
    lowered = {name.lower(): value for name, value in headers.items()}
    value, scale = (
        (lowered["retry-after-ms"], 0.001) if "retry-after-ms" in lowered else (lowered.get("retry-after"), 1)
    )
    if value and re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value) * scale
    try:
        return parsedate_to_datetime(value or "").timestamp() - time.time()
    except ValueError:
        return 0.0


def _embedded_error(text: str) -> Json | None:
    start = re.match(r"\s*\[?\s*(litellm\.[^{]{0,200})?(?=\{)", text)
    try:
        body = json.JSONDecoder().raw_decode(text, start.end())[0] if start else None
    except (ValueError, RecursionError):
        return None
    if not body:
        return None
    return stated_error(body) or bare_error(body) or dict(body)
