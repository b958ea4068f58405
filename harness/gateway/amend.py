"""Corrections to a request that litellm has translated, before the provider gets it."""

from typing import Any

from harness.wire.codec import encode
from harness.wire.messages import Json


def amend(wire: str, body: Json, effort: str | None) -> None:
    """`effort` is what the caller asked for. litellm lowers or drops it for a model that it does not know."""
    if wire == "chat":
        body["messages"] = _alternating(body["messages"])
        if effort:
            body["reasoning_effort"] = effort
    elif wire == "responses" and effort:
        body["reasoning"] = (body.get("reasoning") or {}) | {"effort": effort}
    elif wire == "messages":
        _cache_prefix(body)
        if effort and "budget_tokens" not in (body.get("thinking") or {}):  # Older models take only a budget.
            body["output_config"] = (body.get("output_config") or {}) | {"effort": effort}


def _alternating(messages: list[Json]) -> list[Json]:
    """Strict chat templates take one system message, first, and no two user messages in a row."""
    merged: list[Json] = []
    for message in messages:
        role = message["role"]
        if role in ("system", "developer"):
            role = "user" if merged and merged[-1]["role"] != "system" else "system"
        if merged and merged[-1]["role"] == role and role in ("system", "user"):
            merged[-1]["content"] = _parts(merged[-1]["content"]) + _parts(message["content"])
        else:
            merged.append(message | {"role": role})
    return merged


def _cache_prefix(body: Json) -> None:
    """OpenAI caches without being asked, so its agents never ask. Anthropic would bill every turn in full."""
    if body.get("tools") and b'"cache_control":' not in encode(body):
        last = body["messages"][-1]
        last["content"] = _parts(last["content"])
        last["content"][-1]["cache_control"] = {"type": "ephemeral"}


def _parts(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())
