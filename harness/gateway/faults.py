"""What a provider's failure means."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal

QUOTA = re.compile(
    r"insufficient[_ ](quota|credits|balance)|credit balance|billing_(hard_limit|not_active|error)"
    r"|(spend|usage|spending) limit|PerDay|exceeded your current quota(?!.*PerMinute)",
    re.IGNORECASE | re.DOTALL,
)
SIZE = re.compile(
    r"context[_ ](length|window|size)|(prompt|input|request|payload|message)s? (is )?too[_ ](long|large)"
    r"|request_too_large|too many (images|tokens|total)|too much media|at most \d+ image|string_above_max_length"
    r"|(image|token|input|payload|request)s?\b.{0,60}exceed|exceed.{0,60}(image|token|size)|maximum.{0,40}images",
    re.IGNORECASE,
)
BUSY = re.compile("rate.?limit|overloaded", re.IGNORECASE)
BAD_KEY = re.compile("API_KEY_INVALID|API key not valid")


@dataclass(frozen=True)
class Failure:
    status: int | None  # None when the connection failed, 200 for an error inside a reply.
    text: str
    retry_after: float = 0.0

    @property
    def kind(self) -> Literal["quota", "key", "size", "transient", "request"]:
        if self.status is None:
            return "transient"
        if self.status == 402 or QUOTA.search(self.text):
            return "quota"
        if self.status == 401 or BAD_KEY.search(self.text):
            return "key"
        # OpenAI says 429 to a request that alone is over the limit per minute, so that no wait helps.
        if self.status == 413 or "Request too large" in self.text:
            return "size"
        if self.status in (200, 400, 422) and SIZE.search(self.text) and not BUSY.search(self.text):
            return "size"
        return "transient" if self.status in (200, 408, 409, 429) or self.status >= 500 else "request"

    def __str__(self) -> str:
        text = " ".join(self.text.split())[:400]
        return text if self.status in (None, 200) else f"HTTP {self.status}: {text}"


def retry_after(headers: Mapping[str, str]) -> float:
    """Seconds, from either form of the header."""
    value = headers.get("Retry-After", "")
    try:
        return float(value)
    except ValueError:
        try:
            return parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return 0.0
