"""The wire protocols, read into one form."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.wire import anthropic, chat, gemini, responses
from harness.wire.messages import Conversation, Json
from harness.wire.reply import ReplyReader


@dataclass(frozen=True)
class Wire:
    name: str
    path: str  # Under a provider's versioned root.
    read_request: Callable[[Json], Conversation]  # Raises RefusedError for a hosted tool.
    reader: Callable[[], ReplyReader]


MESSAGES = Wire("messages", "messages", anthropic.read_request, anthropic.Reader)
RESPONSES = Wire("responses", "responses", responses.read_request, responses.Reader)
COMPACTION = Wire("responses", "responses/compact", responses.read_request, responses.Reader)
CHAT = Wire("chat", "chat/completions", chat.read_request, chat.Reader)
EMBEDDINGS = Wire("embeddings", "embeddings", chat.read_embeddings_request, chat.Reader)
GEMINI = Wire("gemini", "models/{model}:generateContent", gemini.read_request, gemini.Reader)
GEMINI_STREAM = Wire("gemini", "models/{model}:streamGenerateContent?alt=sse", gemini.read_request, gemini.Reader)

CLIENT_WIRES = (MESSAGES, RESPONSES, COMPACTION, CHAT, EMBEDDINGS)
