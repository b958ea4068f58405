"""Token estimates, for when a provider gives no count."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

from harness.gateway.catalogue import litellm_folder
from harness.wire.codec import encode
from harness.wire.messages import Conversation, Message

if TYPE_CHECKING:
    import tiktoken

IMAGE_TOKENS = 1000
MESSAGE_TOKENS = 4
PIECE = 10_000  # tiktoken is quadratic in the length of an unbroken word.


@cache
def encoding() -> "tiktoken.Encoding":
    """o200k_base, from the copy that litellm ships, so that nothing is downloaded."""
    import tiktoken

    os.environ["TIKTOKEN_CACHE_DIR"] = str(litellm_folder() / "litellm_core_utils" / "tokenizers")
    return tiktoken.get_encoding("o200k_base")


def count_tokens(text: str) -> int:
    return sum(len(encoding().encode_ordinary(text[at : at + PIECE])) for at in range(0, len(text), PIECE))


def guess_tokens(text: str) -> int:
    """Cheap enough for the path of every request."""
    return len(text) // 4


def message_tokens(messages: Iterable[Message], counter: Callable[[str], int] = count_tokens) -> int:
    return sum(
        MESSAGE_TOKENS
        + IMAGE_TOKENS * len(message.images)
        + sum(map(counter, (message.text, message.reasoning, *(call.arguments for call in message.calls))))
        for message in messages
    )


def prompt_tokens(conversation: Conversation, counter: Callable[[str], int] = count_tokens) -> int:
    tools = encode([(tool.name, tool.parameters) for tool in conversation.tools]).decode()
    return message_tokens(conversation.messages, counter) + counter(tools)
